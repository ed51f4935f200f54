"""Turns a recording into text with a transcription model, through litellm."""

import os
from dataclasses import dataclass, field
from typing import Any

from panelist.core.models import library
from panelist.core.models.backends import own_key
from panelist.core.models.choice import Target
from panelist.core.models.chunks import ChunkReader
from panelist.core.models.failures import ModelFailure
from panelist.core.models.litellm_backend import failure_from
from panelist.core.models.routes import Route
from panelist.core.models.table import Row, price_from
from panelist.core.models.types import ModelRequest, Traits, Usage

# A recording is counted in tokens, so that the token budgets cover a model with no price.
_TOKENS_PER_SECOND = 10
# A voice clip takes at least this much, so the length that is reserved is seldom too short.
_BYTES_PER_SECOND = 2000
_MOST_TEXT_TOKENS = 2000


async def transcription_route(
    target: Target, data: bytes, name: str
) -> tuple[Route, ModelRequest, int]:
    """Return a route that answers with the recording's words, a request, and its size in tokens."""
    await library.load()
    found = library.look_up(target.model)
    if found is None:
        raise ModelFailure(
            f"litellm knows no transcription_model {target.model}; write it as provider/model"
        )
    provider, row = found
    arguments: dict[str, Any] = {"model": target.model, "file": (name, data)}
    if key := own_key(target):
        arguments["api_key"] = key
    if target.api_base:
        arguments["api_base"] = target.api_base
        if provider == "openai" and not os.environ.get("OPENAI_API_KEY"):
            arguments.setdefault("api_key", "none")
    backend = _TranscriptionBackend(target.model, arguments, row or {})
    rate = backend.price(Usage(1, 0))
    traits = Traits(provider, prices=(rate, 0) if rate else None)
    request = ModelRequest([{"role": "user", "content": name}], max_tokens=_MOST_TEXT_TOKENS)
    size = (len(data) // _BYTES_PER_SECOND + 1) * _TOKENS_PER_SECOND
    return Route(target.model, traits, backend), request, size


@dataclass(frozen=True, slots=True)
class _TranscriptionBackend:
    name: str
    arguments: dict[str, Any] = field(repr=False)
    row: Row

    async def stream(self, body: dict[str, Any], seconds: float, reader: ChunkReader) -> None:
        litellm = await library.load()
        try:
            result = await litellm.atranscription(
                **self.arguments, max_retries=0, timeout=seconds + 5
            )
        except Exception as error:
            raise failure_from(error, self.name) from None
        reader.completion.text = result.text or ""
        reader.completion.usage = _usage(result)

    def price(self, usage: Usage) -> float | None:
        if per_second := self.row.get("input_cost_per_second"):
            return float(per_second) * usage.prompt_tokens / _TOKENS_PER_SECOND
        return price_from(self.row, usage)


def _usage(result: Any) -> Usage | None:
    counts = getattr(result, "usage", None)
    if read := getattr(counts, "input_tokens", None):
        return Usage(read, getattr(counts, "output_tokens", 0))
    seconds = getattr(counts, "seconds", None) or getattr(result, "duration", None)
    return Usage(round(seconds * _TOKENS_PER_SECOND), 0) if seconds else None
