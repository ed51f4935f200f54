"""Starts a room's discussions and consults, and ends a discussion that fails unexpectedly."""

import asyncio
import logging
from collections import defaultdict
from dataclasses import dataclass, field

from panelist.core.adapter import Adapter
from panelist.core.discussion.discussion import STOPPED, Discussion
from panelist.core.discussion.side_work import SideWork
from panelist.core.events import DiscussionStarted, Listeners
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.payers import Payer, current_payer
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.store_retries import until_stored
from panelist.core.store.rooms import Fenced
from panelist.core.store.tasks import Task
from panelist.core.support import log_context
from panelist.core.support.errors import StoreError, describe_error
from panelist.core.turn.round import RoundLoader
from panelist.core.turn.writer import TurnWriter

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Discussions:
    lease: RoomLease
    feed: OutboxFeed
    adapter: Adapter
    rosters: Rosters
    listeners: Listeners
    rounds: RoundLoader
    writer: TurnWriter
    side_work: SideWork
    _locks: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    async def run(self, task: Task) -> None:
        """Return once the task is done. Call it in an asyncio task of its own."""
        self.listeners.emit(DiscussionStarted(task.room, task.id))

        async def attempt() -> None:
            current = await self.lease.store.tasks.get(task.id)
            if current and current.state != "done":
                await self._run(current)

        await until_stored(attempt, self.listeners)

    async def _run(self, task: Task) -> None:
        discussion = await self._enter(task)
        if task.stopped:
            await discussion.end(STOPPED)
            return
        try:
            await discussion.run()
        except (StoreError, Fenced):
            raise
        except Exception as error:  # a fault of ours must not block the room for ever
            log.exception("The discussion failed")
            notice = f"The discussion failed ({describe_error(error)})."
            async with self.lease.write():
                await self.lease.store.tasks.stop(task)
                await discussion.end("it failed", notice)

    async def write_consult(self, turn_id: str) -> None:
        """Write a consult if it is still planned. Call it in an asyncio task of its own."""
        store = self.lease.store
        turn = await store.turns.get(turn_id)
        if turn is None or turn.state != "planned":
            return
        if task := await store.tasks.get(turn.task):
            discussion = await self._enter(task)
            round_ = await discussion.load_round(await store.rooms.get(task.room), turn.cutoff)
            await discussion.write_turn(round_, turn, resumed=True)

    async def _enter(self, task: Task) -> Discussion:
        """Mark the current asyncio task as working for this one, and return its discussion."""
        log_context.task.set(task.id)
        # A local chat has no budgets, and a lingering context would keep it from being freed.
        if not self.adapter.local:
            current_payer.set(Payer(task, self.lease.store, self.rosters, self.listeners))
        return Discussion(
            lease=self.lease,
            feed=self.feed,
            adapter=self.adapter,
            listeners=self.listeners,
            rounds=self.rounds,
            writer=self.writer,
            side_work=self.side_work,
            locks=self._locks,
            team=await self.rosters.team_for(task),
            task=task,
        )
