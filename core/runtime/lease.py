"""One process's hold on one room, for as long as the room is busy."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.services import Services
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import Signal
from panelist.core.support.errors import PanelistError


class Claim:
    def __init__(self, services: Services, room: Room) -> None:
        self.services = services
        self.store = services.store
        self.room = room
        self.adapter = services.adapters[room.platform]
        self.epoch = 0
        self.changed = Signal()
        """Something outside the runner may have changed: a new task, a stop, an approval."""
        self.outbox = Signal()
        """The sender has something new to look at."""
        self.drafts: dict[str, Callable[[], str]] = {}
        """For each turn being written, its text so far."""
        self.consults: dict[str, asyncio.Task[None]] = {}
        """They belong to the room, not to a discussion, which a background one may outlast."""
        self.folding = asyncio.Lock()
        """Held while the room's summary is renewed."""
        self.model_slots = asyncio.Semaphore(max(1, services.rosters.team.limits.model_calls // 2))

    @asynccontextmanager
    async def write(self, *, durable: bool = False) -> AsyncIterator[None]:
        """A transaction that raises `Fenced` once another process has claimed the room."""
        async with self.store.db.transaction(self.room.top.key, durable=durable):
            if self.store.db.shared:
                await self.store.rooms.check_claim(self.room, self.epoch)
            yield

    async def still_open(self, turn: Turn) -> None:
        """In a write: after a stop or an erasure that the runner has yet to notice, the turn must
        store and run nothing more."""
        stored = await self.store.turns.get(turn.id)
        if stored is None or stored.state != "planned":
            raise PanelistError("it was stopped")

    async def notice(self, task: Task | None, text: str, buttons: tuple[Button, ...] = ()) -> None:
        async with self.write():
            await add_notice(self.store, self.room, text, task, buttons)
            self.store.db.after_commit(self.outbox.fire)
