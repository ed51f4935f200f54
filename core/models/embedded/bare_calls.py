"""A small model often writes a tool call without its tags, and llama.cpp takes that for text."""

import json

from panelist.core.models.types import Completion, ModelRequest, RequestedCall


def read_bare_call(completion: Completion, request: ModelRequest) -> None:
    """Turn a reply into a call if tools were offered and it opens with the JSON of a call.

    Whatever follows is dropped, because the model wrote it without the tool's result. A wrong
    name is left for the tool loop, which tells the model so.
    """
    if completion.calls or not request.tools or request.tool_choice == "none":
        return
    try:
        opening, _ = json.JSONDecoder(strict=False).raw_decode(completion.text.lstrip())
    except (ValueError, RecursionError):
        return
    match opening:
        case {"name": str(name), "arguments": dict(arguments)}:
            written = json.dumps(arguments, ensure_ascii=False)
            completion.calls.append(RequestedCall(name=name, arguments=written))
            completion.text, completion.cut_short = "", False
