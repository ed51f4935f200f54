"""What a command's handler is given, and how it refuses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Person, Room
from panelist.core.inbox.enqueue import TaskQueue
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.errors import PanelistError, did_you_mean
from panelist.core.team import Agent, Team

_LONGEST_QUOTE = 60


class CommandError(PanelistError):
    """A handler raises this before it changes anything. Only the person who asked sees it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CommandContext:
    """One use of a command: who gave it, where, and what it may act on."""

    room: Room
    person: Person
    argument: str
    """The text after the command's name."""
    typed: bool
    """Whether it came as a message. On Discord, the whole room then sees even a private reply."""
    fields: Mapping[str, str] | None
    """The values of a submitted form."""
    file: object
    """What the command's `file_reader` made of the attached file, or None."""
    problems: list[str]
    """Why the app cannot work in this room, for a command that `checks_access`."""
    team: Team
    """The team that answers in this room, on the room's model."""
    workspace_team: Team
    """Every agent of the workspace."""
    state: RoomState

    store: Store
    rosters: Rosters
    adapter: Adapter
    queue: TaskQueue
    wake: Wake
    background: BackgroundCalls

    def agent(self, name: str, team: Team | None = None) -> Agent:
        """Return an agent of the room, or of another `team`, or refuse with the valid names."""
        team = team or self.team
        if agent := team.find(name):
            return agent
        names = team.names
        raise CommandError(
            f"There is no agent {quoted(name)}.{did_you_mean(name, names)} "
            f"The agents are {', '.join(names)}."
        )

    async def configure(self, **changes: Any) -> None:
        """Change the settings of this room."""
        await self.store.rooms.configure(self.room, changes)


def quoted(text: str) -> str:
    """Shorten a person's words and mark them as code, so that a reply can safely repeat them."""
    one_line = " ".join(text.replace("`", " ").split())
    shown = one_line if len(one_line) <= _LONGEST_QUOTE else f"{one_line[:_LONGEST_QUOTE]}…"
    return f"`{shown or ' '}`"
