"""The interface between a route and the code that talks to a provider."""

from typing import Any, Protocol

from panelist.core.models.types import Completion, OnText, Traits, Usage


class Backend(Protocol):
    """Calls one model at one address."""

    async def stream(
        self, body: dict[str, Any], seconds: float, completion: Completion, on_text: OnText
    ) -> None:
        """Send a chat-completions body once, and fill in `completion` as the reply arrives.

        The caller cancels the call after `seconds`. Every error is raised as a `ModelFailure`.
        """

    def price(self, traits: Traits, usage: Usage) -> float | None:
        """Return the call's cost in dollars, or None if the model's price is unknown."""
