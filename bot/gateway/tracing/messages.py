"""Puts a model call's messages in the form that OpenTelemetry's GenAI conventions give them."""

from collections.abc import Sequence
from typing import Any

from panelist.core.models.types import ChatTurn, Completion

Part = dict[str, Any]


def finish_reason(completion: Completion) -> str:
    if completion.filtered:
        return "content_filter"
    if completion.cut_short:
        return "length"
    return "tool_call" if completion.calls else "stop"


def input_messages(messages: Sequence[ChatTurn]) -> list[dict[str, Any]]:
    return [{"role": message["role"], "parts": _parts(message)} for message in messages]


def output_messages(completion: Completion) -> list[dict[str, Any]]:
    parts = [_text(completion.text)] if completion.text else []
    parts += [_tool_call(call.id, call.name, call.arguments) for call in completion.calls]
    return [{"role": "assistant", "parts": parts, "finish_reason": finish_reason(completion)}]


def _parts(message: ChatTurn) -> list[Part]:
    content = message.get("content") or []
    if message["role"] == "tool":
        return [{"type": "tool_call_response", "id": message["tool_call_id"], "response": content}]
    if isinstance(content, str):
        parts = [_text(content)]
    else:
        # Only the type of a picture is kept, because its bytes would swamp the span.
        parts = [
            _text(item["text"]) if "text" in item else {"type": item["type"]} for item in content
        ]
    for call in message.get("tool_calls", ()):
        function = call["function"]
        parts.append(_tool_call(call["id"], function["name"], function["arguments"]))
    return parts


def _text(text: str) -> Part:
    return {"type": "text", "content": text}


def _tool_call(call_id: str, name: str, arguments: str) -> Part:
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
