"""One use of a chat command."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Person, Room
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.errors import PanelistError, did_you_mean
from panelist.core.team import Agent, Team


class Mistake(PanelistError):
    """Told to the person alone, with the valid choices. Nothing changes."""


@dataclass(frozen=True, slots=True)
class Call:
    store: Store
    rosters: Rosters
    adapter: Adapter
    wake: Wake
    background: BackgroundCalls
    room: Room
    person: Person
    team: Team
    state: RoomState
    argument: str
    fields: Mapping[str, str] | None
    """The values of a submitted form."""

    @property
    def is_admin(self) -> bool:
        local = self.adapter.local
        return local or self.team.access.is_admin(self.person)

    def need_admin(self, to: str) -> None:
        if not self.is_admin:
            raise Mistake(f"Only an admin can {to}. The owner lists them in access.admins.")

    def agent(self, name: str) -> Agent:
        if agent := self.team.find(name):
            return agent
        names = self.team.names
        raise Mistake(
            f"There is no agent {quoted(name)}.{did_you_mean(name, names)} "
            f"The agents are {', '.join(names)}."
        )

    async def configure(self, **changes: Any) -> None:
        await self.store.rooms.configure(self.room, changes)


def quoted(text: str) -> str:
    """Someone's words, short and inert, to repeat in a reply."""
    return f"`{' '.join(text.replace('`', ' ').split())[:60] or ' '}`"
