"""The back end that reaches a provider through litellm."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from panelist.core.models import internals, library
from panelist.core.models.failures import classify
from panelist.core.models.types import Completion, OnText, RequestedCall, Traits, Usage


@dataclass(frozen=True, slots=True)
class LitellmBackend:
    name: str
    """The model as the owner wrote it."""
    arguments: dict[str, Any] = field(repr=False)
    """litellm's keywords for the model, its address and its key."""

    async def stream(
        self, body: dict[str, Any], seconds: float, completion: Completion, on_text: OnText
    ) -> None:
        litellm = await library.load()
        try:
            chunks = await litellm.acompletion(
                **self.arguments,
                **body,
                stream=True,
                stream_options={"include_usage": True},
                max_retries=0,
                timeout=seconds + 5,
                drop_params=True,
            )
            try:
                await _read(litellm, chunks, completion, on_text)
            finally:
                with suppress(Exception):
                    await chunks.aclose()
        except Exception as error:
            raise classify(error, self.name) from None

    def price(self, traits: Traits, usage: Usage) -> float | None:
        return library.price(self.name, traits, usage)


async def _read(litellm: Any, chunks: Any, completion: Completion, on_text: OnText) -> None:
    calls: dict[int, RequestedCall] = {}
    async for chunk in chunks:
        if counts := getattr(chunk, "usage", None):
            completion.usage = _usage(counts)
        for choice in chunk.choices[:1]:
            if choice.finish_reason == "length":
                completion.cut_short = True
            if choice.delta.content:
                completion.text += choice.delta.content
                on_text(completion.text)
            for piece in choice.delta.tool_calls or ():
                call = calls.get(piece.index)
                # Some providers number every call 0 and tell them apart by id.
                if call is None or (piece.id and call.id and piece.id != call.id):
                    call = calls[piece.index] = RequestedCall()
                    completion.calls.append(call)
                call.id = piece.id or call.id
                call.name = piece.function.name or call.name
                call.arguments += piece.function.arguments or ""
        # The usage comes last, once the provider has finished. Reading on would make litellm
        # build, copy and price the whole reply again, for callbacks that are seldom there.
        if internals.has_sent_usage(chunks) and not internals.has_callbacks(litellm):
            break


def _usage(counts: Any) -> Usage:
    prompt, reply = counts.prompt_tokens_details, counts.completion_tokens_details
    return Usage(
        prompt_tokens=counts.prompt_tokens or 0,
        reply_tokens=counts.completion_tokens or 0,
        cache_read_tokens=getattr(prompt, "cached_tokens", 0) or 0,
        cache_write_tokens=getattr(counts, "cache_creation_input_tokens", 0) or 0,
        reasoning_tokens=getattr(reply, "reasoning_tokens", 0) or 0,
    )
