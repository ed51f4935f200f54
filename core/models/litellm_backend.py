"""The back end that reaches a provider through litellm."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from panelist.core.models import failures, internals, library, openai_rules
from panelist.core.models.chunks import ChunkReader, reported_charge
from panelist.core.models.failures import ModelFailure
from panelist.core.models.table import Row
from panelist.core.models.types import Usage

_NO_CONNECTION = re.compile(r"cannot connect|connection refused|ConnectError", re.IGNORECASE)
_RENAMED = re.compile(r"(openai|azure)/(?!responses/)(.+)")
_NOT_IN_BODY = ("extra_headers", "extra_body", "api_version", "timeout")
_TRANSPORT_MODULES = ("httpx", "httpcore", "aiohttp")


@dataclass(frozen=True, slots=True)
class LitellmBackend:
    name: str
    """The model as the owner wrote it."""
    arguments: dict[str, Any] = field(repr=False)
    """litellm's keywords for the model, its address and its key."""
    row: Row | None = None
    params: dict[str, Any] = field(default_factory=dict)
    openai_style: bool = False
    """The provider takes a chat-completions body, so it may be given any parameter."""

    async def stream(self, body: dict[str, Any], seconds: float, reader: ChunkReader) -> None:
        keywords = self._keywords(body, seconds)
        try:
            await self._call(keywords, reader)
        except ModelFailure as failure:
            # litellm chooses the Responses API by the model's name, which a deployment hides.
            renamed = _RENAMED.fullmatch(keywords["model"])
            if not (renamed and failure.kind == "request" and "/v1/responses" in failure.detail):
                raise
            await self._call(keywords | {"model": renamed.expand(r"\1/responses/\2")}, reader)

    async def _call(self, keywords: dict[str, Any], reader: ChunkReader) -> None:
        litellm = await library.load()
        try:
            chunks = await litellm.acompletion(**keywords)
            try:
                await _read(litellm, chunks, reader)
            finally:
                if usage := reader.completion.usage:
                    charge = reported_charge(internals.upstream_usage(chunks))
                    reader.completion.usage = replace(usage, dollars=charge)
                with suppress(Exception):
                    await chunks.aclose()
        except Exception as error:
            raise failure_from(error, self.name) from None

    def price(self, usage: Usage) -> float | None:
        model = self.arguments.get("base_model", self.name)
        return library.price(model, self.row, usage) if self.row else None

    def _keywords(self, body: dict[str, Any], seconds: float) -> dict[str, Any]:
        if self.row and "base_model" in self.arguments and self.openai_style:
            # litellm goes by the deployment's name, which says nothing of the model behind it.
            body = openai_rules.adapt(body, self.row, openai_rules.is_openai_model(self.row))
        # litellm would drop a parameter that it does not know the model to take.
        allowed = [name for name in self.params if name not in _NOT_IN_BODY]
        if self.openai_style and "reasoning_effort" in body and self._unknown_to_litellm():
            allowed.append("reasoning_effort")
        return {
            **self.arguments,
            **body,
            # litellm changes the messages that it is given.
            "messages": [dict(message) for message in body["messages"]],
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_retries": 0,
            "timeout": seconds + 5,
            "drop_params": True,
            "allowed_openai_params": allowed,
            **self.params,
        }

    def _unknown_to_litellm(self) -> bool:
        renamed = "base_model" in self.arguments or self.name.startswith("openrouter/")
        return self.row is None or (renamed and bool(self.row.get("supports_reasoning")))


async def _read(litellm: Any, chunks: Any, reader: ChunkReader) -> None:
    async for chunk in chunks:
        reader.add(chunk)
        reader.show()
        if reader.ran_over and not reader.finished:
            break
        # The usage comes last, once the provider has finished. Reading on would make litellm
        # build, copy and price the whole reply again, for callbacks that are seldom there.
        if internals.has_sent_usage(chunks) and not internals.has_callbacks(litellm):
            break


def failure_from(error: Exception, model: str) -> ModelFailure:
    """Find what the provider really answered, beneath litellm's own errors."""
    chain = internals.error_chain(error)
    first = internals.first_error(error)
    status = getattr(first, "status_code", None)
    message = getattr(first, "message", first)
    words = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    if isinstance(body := getattr(first, "body", None), dict):
        words = json.dumps(body, ensure_ascii=False, default=str)
    transport = [e for e in chain if type(e).__module__.startswith(_TRANSPORT_MODULES)]
    if transport and not any(hasattr(e, "response") for e in transport):
        text = " ".join(f"{type(e).__name__}: {e}" for e in transport)
        if _NO_CONNECTION.search(text):
            return failures.unreachable(model, text)
        return failures.broke_off(model, text)
    if not isinstance(status, int):
        cause = f"the call to {model} failed ({type(error).__name__})"
        return ModelFailure(cause, "passing", detail=words)
    if "unexpected response from Ollama" in words:  # litellm makes a 400 of an error in its stream
        status = 502
    failure = failures.refusal(model, status, words, internals.response_headers(error))
    # For a stream that ends early, litellm makes up the status 500.
    if failure.kind == "server" and type(first).__name__ == "APIConnectionError":
        return failures.broke_off(model, words)
    return failure
