"""One process's right to write to one room, for as long as the room is busy."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import Signal
from panelist.core.support.errors import PanelistError


class RoomLease:
    """On SQLite there is only one process, so the lease cannot be lost and is never checked."""

    def __init__(self, store: Store, room: Room) -> None:
        self.store = store
        self.room = room
        self.changed = Signal()
        """Fires when something outside the runner may have changed: a task, a stop, an approval."""
        self._epoch = 0

    async def acquire(self) -> None:
        """Take the room from any other process that still holds it."""
        if self.store.db.shared:
            self._epoch = await self.store.rooms.claim(self.room)

    async def check(self) -> None:
        """Raise `Fenced` if another process has taken the room."""
        if self.store.db.shared:
            await self.store.rooms.check_claim(self.room, self._epoch)

    @asynccontextmanager
    async def write(self, *, durable: bool = False) -> AsyncIterator[None]:
        """Open a transaction, or raise `Fenced` if another process has taken the room."""
        async with self.store.db.transaction(self.room.top.key, durable=durable):
            await self.check()
            yield

    async def require_planned(self, turn: Turn) -> None:
        """Raise if the turn was stopped or erased. Call it inside `write`.

        The runner may not have noticed yet, but such a turn must store and run nothing more.
        """
        stored = await self.store.turns.get(turn.id)
        if stored is None or stored.state != "planned":
            raise PanelistError("it was stopped")
