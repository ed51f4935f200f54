"""A small model often writes a tool call without its tags, and llama.cpp takes that for text."""

import json

from panelist.core.models.types import Completion, ModelRequest, RequestedCall


def read_bare_call(completion: Completion, request: ModelRequest) -> None:
    """Turn a reply into a call if it opens with the JSON of a call to a tool that was offered.

    Whatever follows is dropped, because the model wrote it without the tool's result.
    """
    if completion.calls or request.tool_choice == "none":
        return
    try:
        opening, _ = json.JSONDecoder(strict=False).raw_decode(completion.text.lstrip())
    except (ValueError, RecursionError):
        return
    match opening:
        case {"name": str(name), "arguments": dict(arguments)}:
            if any(tool.name == name for tool in request.tools):
                written = json.dumps(arguments, ensure_ascii=False)
                completion.calls.append(RequestedCall(name=name, arguments=written))
                completion.text, completion.cut_short = "", False
