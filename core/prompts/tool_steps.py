"""Shows a model its tool calls: those of this turn whole, and those of earlier turns shortened."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from types import MappingProxyType
from typing import Any

from panelist.core.models.types import ChatTurn
from panelist.core.prompts.sizes import IMAGE_TOKENS, shorten, tokens
from panelist.core.prompts.transcript import cue, defuse
from panelist.core.store.tool_calls import PastResult, ToolCall

_FEWEST_RESULT_TOKENS = 100
_PAST_RESULT_TOKENS = 500
_PAST_TURN_TOKENS = 1200
_PAST_ARGUMENT_TOKENS = 60


def step_messages(
    calls: Sequence[ToolCall],
    budget: int,
    pictures: Mapping[str, Sequence[str]] = MappingProxyType({}),
) -> list[ChatTurn]:
    """Return each step's calls, then their results, then the `pictures` of those calls.

    Each step may use three quarters of what the earlier steps have left of `budget`. So a later
    step never changes an earlier one, which would void a provider's cache and signatures.
    """
    messages: list[ChatTurn] = []
    for _, group in groupby(calls, key=lambda call: call.step):
        step = list(group)
        messages.append(_request_message(step))
        results = _fitted([call.result for call in step], budget * 3 // 4)
        for call, result in zip(step, results, strict=True):
            budget -= tokens(result)
            content = defuse(result)
            messages.append({"role": "tool", "tool_call_id": call.model_id, "content": content})
        if urls := [url for call in step for url in pictures.get(call.id, ())]:
            budget -= IMAGE_TOKENS * len(urls)
            messages.append(_pictures_message(urls))
    return messages


def _request_message(step: Sequence[ToolCall]) -> ChatTurn:
    first, requested = step[0], [_as_requested(call) for call in step]
    message: ChatTurn = {"role": "assistant", "content": first.said or None}
    message["tool_calls"] = requested
    if first.reasoning:
        message["reasoning"] = json.loads(first.reasoning)
    return message


def _pictures_message(urls: Sequence[str]) -> ChatTurn:
    """Most providers take only text in a tool's result, so its pictures follow as a message."""
    label = {"type": "text", "text": cue("These are the pictures that the tools returned.")}
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [label, *images]}


def _fitted(texts: Sequence[str], budget: int, most_each: int | None = None) -> list[str]:
    """Share the budget evenly, and let the long texts have what the short ones do not need."""
    fitted = list(texts)
    shortest_first = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for done, index in enumerate(shortest_first):
        share = budget // (len(texts) - done)
        share = max(_FEWEST_RESULT_TOKENS, min(share, most_each or share))
        fitted[index] = shorten(texts[index], share)
        budget -= tokens(fitted[index])
    return fitted


def past_results_text(results: Sequence[PastResult]) -> str:
    """Return the results of one earlier turn, each after the call that gave it."""
    results = results[-(_PAST_TURN_TOKENS // _FEWEST_RESULT_TOKENS) :]
    texts = _fitted([past.result for past in results], _PAST_TURN_TOKENS, _PAST_RESULT_TOKENS)
    return "\n".join(
        f"{past.name}({shorten(past.arguments, _PAST_ARGUMENT_TOKENS)}) gave: {text}"
        for past, text in zip(results, texts, strict=True)
    )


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
