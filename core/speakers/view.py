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
    """The unmuted agents that people may address, or that an earlier speaker may call."""
    turns: Sequence[Turn]
    """The replies, whatever became of them. Consults and notices are left out."""
    remaining: int
    """How many more turns the discussion may have."""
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
        """Call one of the owner's functions. The manager's time limit applies."""
        async with asyncio.timeout(self.team.manager.timeout):
            return await call(function, *args, **kwargs)

    def waiting(self) -> list[str]:
        """Return the addressed agents that have yet to speak in this pass, or in the next one."""
        count = len(self.addressed)
        turns_each = {name: self.spoken.count(name) for name in self.addressed}
        passes_done = min(turns_each.values(), default=0)
        if passes_done >= (self.team.max_loops if count > 1 else 1):
            return []
        waiting = [name for name in self.addressed if turns_each[name] == passes_done]
        pass_just_ended = passes_done > 0 and len(waiting) == count
        if pass_just_ended and all(turn.state != "written" for turn in self.turns[-count:]):
            return []  # nobody had anything to say in that pass
        return waiting


State = dict[str, Any]
"""A JSON object that is kept for each room and mode."""


@dataclass(frozen=True, slots=True)
class Choice:
    """Several agents speak in parallel. If there are none, the discussion ends."""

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
