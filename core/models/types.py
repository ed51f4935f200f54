"""What goes to a model and what comes back, in terms that belong to no back end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

ChatTurn = dict[str, Any]
"""One message in the chat-completions format."""

OnText = Callable[[str], None]
"""Called as a reply grows, with all of its text so far."""

# The window assumed for an unknown model. An overflow error teaches the real figure.
UNKNOWN_WINDOW = 16_384


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]

    @property
    def declaration(self) -> dict[str, Any]:
        """The tool in the chat-completions format."""
        details = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**details, "parameters": self.parameters}}


@dataclass(frozen=True, slots=True)
class ModelRequest:
    messages: Sequence[ChatTurn]
    tools: Sequence[ToolSpec] = ()
    tool_choice: str | dict[str, Any] | None = None
    schema: dict[str, Any] | None = None
    """A JSON schema for the reply. It is sent only to a model that can follow one."""
    max_tokens: int | None = None
    """None means the agent's limit or, if it sets none, the model's default."""


@dataclass(frozen=True, slots=True)
class Traits:
    """What a model can do, and what it costs."""

    provider: str = "openai"
    window: int = UNKNOWN_WINDOW
    max_tokens: int = 2048
    """The default length limit of a reply."""
    longest_reply: int | None = None
    """The most tokens that the provider lets the model write, if that is known."""
    thinks: bool = False
    """The model reasons before it answers, even if it is not asked to."""
    vision: bool = False
    tools: bool = True
    schemas: bool = False
    cache_markers: bool = False
    """The provider caches a prompt only up to a marker."""
    prices: tuple[float, float] | None = None
    """Dollars for each prompt token and each reply token."""
    small: bool = False
    """The model gets a short prompt and a short history."""
    temperature: float | None = None
    """The temperature for an agent that sets none."""
    guessed: bool = True
    """Nothing is known of the model, so these values are assumptions."""
    window_stated: bool = False
    """The owner has set the window, so it is no guess."""


@dataclass(slots=True)
class RequestedCall:
    """A tool call that the model asked for. `arguments` is the JSON text as the model wrote it."""

    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens of one call."""

    prompt_tokens: int
    reply_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """Both cache counts are part of `prompt_tokens`."""
    reasoning_tokens: int = 0
    """These are part of `reply_tokens`."""
    dollars: float | None = None
    """The charge, if the provider reported one."""


@dataclass(slots=True)
class Completion:
    """A reply. It is filled in as the stream arrives, so that a failed call can be paid for."""

    text: str = ""
    calls: list[RequestedCall] = field(default_factory=list)
    usage: Usage | None = None
    """None if the provider reported no counts."""
    cut_short: bool = False
    """The reply ended before the model had finished."""
    filtered: bool = False
    """It was the provider's content filter that ended it."""
    abandoned: bool = False
    """The provider gave up on the reply, for a fault of its own."""
    reasoning: dict[str, Any] = field(default_factory=dict)
    """What the model thought, as JSON data. Store it with the tool calls, and send it back under
    the key `reasoning` of the assistant message that holds them."""
    sources: list[str] = field(default_factory=list)
    """The addresses that the provider cited beside the text."""
    sent: dict[str, Any] = field(default_factory=dict)
    """The request as it was last given to the back end, in the chat-completions format."""
    characters: int = 0
    """The length of all that the model wrote: text, reasoning and the arguments of calls. It is
    scaled so that any script has about four characters to a token."""
