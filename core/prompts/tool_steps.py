"""Shows a model the tool calls that it has made in this turn, with their results."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from panelist.core.models.types import ChatTurn
from panelist.core.prompts.transcript import defuse, shorten
from panelist.core.store.tool_calls import ToolCall


def step_messages(calls: Sequence[ToolCall], budget: int) -> list[ChatTurn]:
    """Results are shortened to fit `budget` tokens, and always follow their calls."""
    share = budget // max(1, len(calls))
    messages: list[ChatTurn] = []
    for _, group in groupby(calls, key=lambda call: call.step):
        step = list(group)
        requested = [_as_requested(call) for call in step]
        said = step[0].said or None
        messages.append({"role": "assistant", "content": said, "tool_calls": requested})
        for call in step:
            result = defuse(shorten(call.result, share))
            messages.append({"role": "tool", "tool_call_id": call.model_id, "content": result})
    return messages


def count_steps(calls: Sequence[ToolCall]) -> int:
    """A step is the calls that the model asked for in one answer."""
    return calls[-1].step + 1 if calls else 0


def parse_arguments(call: ToolCall) -> dict[str, Any] | None:
    """Return the call's arguments, or None if they are not one JSON object.

    Broken JSON is not repaired: a tool must not act on a guess at its arguments.
    """
    try:
        arguments = json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _as_requested(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": json.dumps(parse_arguments(call) or {})}
    return {"id": call.model_id, "type": "function", "function": function}
