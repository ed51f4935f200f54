"""The interface between a route and the code that talks to a provider."""

from typing import Any, Protocol

from panelist.core.models.chunks import ChunkReader
from panelist.core.models.types import Usage


class Backend(Protocol):
    """Calls one model at one address."""

    async def stream(self, body: dict[str, Any], seconds: float, reader: ChunkReader) -> None:
        """Send a chat-completions body once, and give `reader` each chunk of the reply.

        Stop reading when `reader.ran_over`. Raise every error as a `ModelFailure`. The caller
        cancels the call after `seconds`.
        """

    def price(self, usage: Usage) -> float | None:
        """Return the cost in dollars by litellm's table, or None if that has no price."""
