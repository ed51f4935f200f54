"""Everything that one model call of a turn depends on. `core/turn/inputs.py` gathers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from panelist.core.files.shared import SharedFiles
from panelist.core.models.types import ToolSpec, Traits
from panelist.core.store.history import Entry
from panelist.core.store.notes import Note
from panelist.core.store.tasks import Task
from panelist.core.store.tool_calls import ToolCall
from panelist.core.store.turns import Turn
from panelist.core.team import Agent, Team


@dataclass(frozen=True, slots=True, kw_only=True)
class SpeakingOrder:
    """Where a turn stands in its discussion."""

    standing: str
    """`alone`, `first`, `middle`, `last`, or `open` if the mode has not decided who follows."""
    spoken: frozenset[str]
    """The other agents that have replied to this task."""
    may_be_next: frozenset[str]
    hands_over: bool
    """Whether an @mention in this turn gives that teammate the next one."""

    @property
    def may_pass(self) -> bool:
        """An agent may stay silent only once the asker has an answer from another."""
        return bool(self.spoken) and self.standing != "alone"


@dataclass(frozen=True, slots=True, kw_only=True)
class PromptInputs:
    agent: Agent
    team: Team
    task: Task
    turn: Turn
    order: SpeakingOrder
    traits: Traits
    budget: int
    """The most tokens that the prompt may have."""
    teammates: Sequence[Agent]
    """The other agents that are not muted in this room."""
    briefs: Sequence[str]
    """The standing instructions of the team and of the room."""
    room_settings: Mapping[str, Any]
    notes: Sequence[Note] = ()
    files: SharedFiles
    passages: str = ""
    """What a search of the shared files found, for a model that cannot search them itself."""
    entries: Sequence[Entry] = ()
    summary: str = ""
    """The rolling summary of what came before `entries`."""
    overtaken: bool = False
    """Whether something other than this discussion's turns was said after the task."""
    earlier_consults: Sequence[Turn] = ()
    """For a consult: what the same caller asked this agent before."""
    pictures: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Data URLs, by message id."""
    unseen_pictures: bool = False
    """Whether this model cannot see, or a picture can no longer be fetched."""
    tools: Sequence[ToolSpec] = ()
    missing_tools: Sequence[str] = ()
    """The reasons why some of the agent's tools are unavailable."""
    tool_instructions: Sequence[str] = ()
    earlier_results: Mapping[str, str] = field(default_factory=dict)
    """What tools returned in earlier turns, by turn id."""
    calls: Sequence[ToolCall] = ()
    """The tool calls of this turn so far, with their results."""
    call_pictures: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The data URLs of the pictures that those calls returned, by call id."""

    @property
    def task_entry(self) -> Entry | None:
        return next((entry for entry in self.entries if entry.id == self.task.message), None)
