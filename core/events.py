"""What the engine tells its listeners: the Python API's streams, the command line, the metrics."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from panelist.core.chat.messages import Room
from panelist.core.models.types import Completion, ModelRequest, Usage

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class DiscussionStarted:
    """A runner has taken up a task, for the first time or again after a restart."""

    room: Room
    task: str


@dataclass(frozen=True, slots=True)
class TurnStarted:
    room: Room
    task: str
    turn: str
    agent: str
    caller: str
    """The agent that is consulting this one; empty for a turn that the room sees."""


@dataclass(frozen=True, slots=True)
class TurnGrew:
    room: Room
    task: str
    turn: str
    text: Callable[[], str]
    """The reply so far, as it may be shown. Call it only if needed: it cleans the whole text."""


@dataclass(frozen=True, slots=True)
class FirstWord:
    """The first text of a discussion has arrived."""

    room: Room
    task: str
    seconds: float
    """Since the task was stored."""


@dataclass(frozen=True, slots=True)
class ToolStarted:
    room: Room
    task: str
    turn: str
    call: str
    name: str
    arguments: str
    """JSON."""


@dataclass(frozen=True, slots=True)
class ToolEnded:
    room: Room
    task: str
    turn: str
    call: str
    name: str
    result: str


@dataclass(frozen=True, slots=True)
class TurnEnded:
    room: Room
    task: str
    turn: str
    agent: str
    caller: str
    state: str
    """written, passed, failed or stopped."""
    text: str
    """The reply; for a failed turn, the notice."""


@dataclass(frozen=True, slots=True)
class Spent:
    """A model call ended."""

    model: str
    prompt_tokens: int
    reply_tokens: int
    dollars: float | None
    """None when the price is unknown."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelCalled:
    """One attempt to call a model has ended, well or badly."""

    room: Room
    task: str
    turn: str
    """Empty for a call that is not a turn, such as the manager's."""
    agent: str
    model: str
    provider: str
    started_at: int
    ended_at: int
    """Both times are microseconds since 1970."""
    request: ModelRequest
    completion: Completion
    usage: Usage
    """The provider's counts, with our estimate for any that it left out."""
    dollars: float | None
    """None when the price is unknown."""
    error: str = ""
    """The kind of the failure, or `cancelled`. It is empty for a call that succeeded."""


@dataclass(frozen=True, slots=True)
class DiscussionEnded:
    """Every turn of the task is stored, and posted or refused."""

    room: Room
    task: str


@dataclass(frozen=True, slots=True)
class ErrorOccurred:
    source: str
    """A platform's name, `model`, `tool` or `store`."""
    rate_limited: bool = False


Event = (
    DiscussionStarted
    | TurnStarted
    | TurnGrew
    | FirstWord
    | ToolStarted
    | ToolEnded
    | TurnEnded
    | Spent
    | ModelCalled
    | DiscussionEnded
    | ErrorOccurred
)
Listener = Callable[[Event], None]
"""A listener is called on the engine's event loop, so it must not block."""


class Listeners(list[Listener]):
    """Everything that hears an engine's events."""

    def emit(self, event: Event) -> None:
        for listener in tuple(self):
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed")
