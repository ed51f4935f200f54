"""What a speaker function is given, and what it returns."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from panelist.core.chat.decisions import Decision
from panelist.core.chat.options import TaskOptions
from panelist.core.store.decisions import Vote
from panelist.core.store.history import Entry
from panelist.core.store.turns import Turn
from panelist.core.support.owner_code import call
from panelist.core.team import Agent, Team


@dataclass(frozen=True, slots=True)
class ChatMessage:
    """One message, as the owner's own functions see it."""

    role: Literal["user", "assistant"]
    name: str
    text: str

    @classmethod
    def of(cls, entry: Entry) -> "ChatMessage":
        return cls("assistant" if entry.by_agent else "user", entry.name, entry.text)


@dataclass(frozen=True, slots=True)
class View:
    """One discussion so far."""

    team: Team
    task_text: Callable[[], Awaitable[str]]
    addressed: Sequence[str]
    whole_team: bool
    reachable: Sequence[str]
    """Who may speak now: the entry agents, and those that an edge leads to. Nobody muted."""
    turns: Sequence[Turn]
    """The replies, whatever became of them. Consults and notices are left out."""
    remaining: int
    """Turns left under the cap."""
    options: TaskOptions
    history: Callable[[], Awaitable[list[Entry]]]
    """The room's latest messages."""
    ask_manager: Callable[[str, str, dict[str, Any]], Awaitable[str]]
    """Given a system prompt, a closing cue and a JSON schema, what the manager's model says."""
    ask_agent: Callable[[Agent, str, dict[str, Any] | None], Awaitable[str]]
    """Given an agent, a question and a JSON schema, what it answers outside the conversation."""
    decision: Callable[[], Awaitable[Decision | None]]
    """In `decide` mode: the record so far."""
    votes: Callable[[], Awaitable[list[Vote]]] | None
    """In `decide` mode: the people's votes. It is None where nobody can vote."""

    @property
    def spoken(self) -> list[str]:
        return [turn.agent for turn in self.turns]

    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call one of the owner's functions. It has as long as the manager has."""
        async with asyncio.timeout(self.team.manager.timeout):
            return await call(function, *args, **kwargs)

    def waiting(self) -> list[str]:
        """The addressed agents yet to speak in this pass, or in the next if one is due."""
        count = len(self.addressed)
        spoken = self.spoken
        turns_each = {name: spoken.count(name) for name in self.addressed}
        done = min(turns_each.values(), default=0)
        if done >= (self.team.max_loops if count > 1 else 1):
            return []
        waiting = [name for name in self.addressed if turns_each[name] == done]
        fruitless = done and all(turn.state != "written" for turn in self.turns[-count:])
        return [] if fruitless and len(waiting) == count else waiting


State = dict[str, Any]
"""JSON, kept for each room and mode."""


@dataclass(frozen=True, slots=True)
class Choice:
    """No agents ends the discussion; several speak in parallel."""

    agents: Sequence[str] = ()
    reason: str = ""
    state: State | None = None
    """The new state, if it changed."""
    instruction: str = ""
    closing: str = ""
    """The manager's last word, posted under its own name."""
    notice: str = ""
    """If the discussion ends: what the app tells the room."""
    decision: Decision | None = None
    """In `decide` mode: the new record, which is stored with this choice."""


SpeakerFunction = Callable[[View, State], Awaitable[Choice]]

EVERYONE_SPOKE = Choice(reason="everyone addressed has spoken")
