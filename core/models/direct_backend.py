"""The back end that calls a chat-completions server itself, without importing litellm."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json

from panelist.core.models import failures, openai_rules
from panelist.core.models.chunks import ChunkReader
from panelist.core.models.connections import Connections
from panelist.core.models.failures import ModelFailure
from panelist.core.models.table import Row, price_from
from panelist.core.models.types import Usage
from panelist.core.support.errors import describe_error

if TYPE_CHECKING:
    from aiohttp import ClientResponse

_LONGEST_EVENT_BYTES = 8 * 2**20
_LONGEST_ERROR_BYTES = 64 * 2**10
_END_OF_BODY_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class DirectBackend:
    name: str
    """The model as the owner wrote it."""
    model: str
    """The model as the server knows it."""
    api_base: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    connections: Connections
    row: Row | None = None
    openai_model: bool = False
    """The row describes one of OpenAI's own models, which refuse some common parameters."""
    params: dict[str, Any] = field(default_factory=dict)

    async def stream(self, body: dict[str, Any], seconds: float, reader: ChunkReader) -> None:
        import aiohttp  # a chat of plain functions never needs it

        if self.row:
            body = openai_rules.adapt(body, self.row, self.openai_model)
        options = {"stream": True, "stream_options": {"include_usage": True}}
        data = to_json({"model": self.model, **body, **options, **self.params})
        try:
            async with await self.connections.post(self.api_base, self.headers, data) as response:
                if response.status != 200:
                    text = (await _read(response, _LONGEST_ERROR_BYTES)).decode(errors="replace")
                    raise failures.refusal(self.name, response.status, text, response.headers)
                await self._read_stream(response, reader)
        except aiohttp.ClientConnectorError as error:
            raise failures.unreachable(self.name, describe_error(error)) from None
        except aiohttp.ClientHttpProxyError as error:
            raise failures.unreachable(self.name, f"the proxy answered {error.status}") from None
        except ValueError:  # an address that does not parse, or a line break in a header
            raise ModelFailure(f"the api_base or the API key of {self.name} is malformed") from None
        except aiohttp.ClientError as error:
            raise failures.broke_off(self.name, describe_error(error)) from None

    def price(self, usage: Usage) -> float | None:
        return price_from(self.row, usage) if self.row else None

    async def _read_stream(self, response: "ClientResponse", reader: ChunkReader) -> None:
        unread = b""
        other_lines = bytearray()
        async for received in response.content.iter_any():
            *lines, unread = (unread + received).split(b"\n")
            done = self._read_lines(lines, other_lines, reader)
            reader.show()
            if reader.ran_over and not done:
                return
            if done:
                await _finish(response)
                return
            if len(unread) + len(other_lines) > _LONGEST_EVENT_BYTES:
                raise self._not_chat_completions("an event is larger than 8 MB")
        if not self._read_lines([unread], other_lines, reader) and not reader.finished:
            if not other_lines.strip():
                raise failures.broke_off(self.name, "the stream ended before the reply did")
            # The server ignored `stream` and sent one JSON object, or is no model server at all.
            self._read_event(bytes(other_lines), reader)
            if not reader.finished and not reader.completion.characters:
                raise self._not_chat_completions(other_lines[:500].decode(errors="replace"))
        reader.show()

    def _read_lines(self, lines: list[bytes], other_lines: bytearray, reader: ChunkReader) -> bool:
        """Read server-sent events. Return whether the stream's last one was among them."""
        for line in lines:
            if line.startswith(b"data:"):
                data = line[5:].strip()
                if data == b"[DONE]":
                    return True
                if data:
                    self._read_event(data, reader)
                if reader.ran_over and not reader.finished:
                    break
            elif line and not line.startswith((b":", b"event:", b"id:", b"retry:", b"\r")):
                other_lines += line
        return False

    def _read_event(self, data: bytes, reader: ChunkReader) -> None:
        try:
            chunk = _parse(data)
            error = chunk.get("error")
            reader.add(chunk)
        except (ValueError, TypeError, AttributeError, KeyError):
            if data.startswith(b"{") and not data.endswith(b"}"):
                raise failures.broke_off(self.name, "the stream ended inside an event") from None
            raise self._not_chat_completions(data[:500].decode(errors="replace")) from None
        if error:
            reader.show()
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 500
            raise failures.refusal(self.name, status, json.dumps(error, ensure_ascii=False), {})

    def _not_chat_completions(self, detail: str) -> ModelFailure:
        cause = f"the server of {self.name} did not answer as a model server; check its api_base"
        return ModelFailure(cause, detail=detail)


def _parse(data: bytes) -> Any:
    try:
        return from_json(data)
    except ValueError:
        # The quick parser refuses half of a surrogate pair, which a chunk may end with.
        return json.loads(data)


async def _read(response: "ClientResponse", limit: int) -> bytes:
    try:
        return await response.content.readexactly(limit)
    except asyncio.IncompleteReadError as shorter:
        return shorter.partial


async def _finish(response: "ClientResponse") -> None:
    """Wait a moment for the end of the body. Without it the connection cannot be used again."""
    if not response.content.is_eof():
        with suppress(Exception):
            async with asyncio.timeout(_END_OF_BODY_SECONDS):
                await response.content.wait_eof()
