"""Runs one room until it has nothing left to discuss or to post."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from panelist.core.discussion.discussions import Discussions
from panelist.core.discussion.room_work import RoomWork
from panelist.core.discussion.side_work import SideWork
from panelist.core.events import DiscussionEnded, Listeners
from panelist.core.outbox.delivery import CALL_SECONDS
from panelist.core.outbox.outbox import Outbox
from panelist.core.runtime.activity import ActivitySigns
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.task_order import tasks_ahead
from panelist.core.runtime.waking import Wake
from panelist.core.store.rooms import Fenced
from panelist.core.store.tasks import Task
from panelist.core.support import log_context
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import StoreError

# A runner notices within this time what another process did, such as a stop.
_POLL_SECONDS = 0.25


class _Running(NamedTuple):
    task: Task
    work: asyncio.Task[None]


@dataclass(slots=True, kw_only=True)
class Runner:
    lease: RoomLease
    feed: OutboxFeed
    work: RoomWork
    side_work: SideWork
    discussions: Discussions
    outbox: Outbox
    signs: ActivitySigns
    listeners: Listeners
    holds: CatchUpHolds
    wake: Wake
    has_threads: bool
    most_at_once: int
    is_closing: Callable[[], bool]
    listening: bool = True
    """It turns false once the runner has decided to return. A later wake-up needs a new one."""
    _running: dict[str, _Running] = field(default_factory=dict)
    _look_again: bool = True
    _hold: asyncio.Task[None] | None = None

    def notify(self) -> None:
        """Tell the runner that something in the room has changed."""
        self.lease.changed.fire()
        self.feed.changed.fire()
        self.look_again()

    def look_again(self) -> None:
        """Have the runner check which tasks may start."""
        self._look_again = True
        self.work.progress.fire()

    async def drain(self) -> None:
        log_context.room.set(self.lease.room.key)
        try:
            await self.lease.acquire()
            if self.lease.store.db.shared:
                self.work.start(self._poll())
            await self._resume_consults()
            self.work.start(self.outbox.run())
            try:
                await self._run_until_idle()
            except Fenced:
                # A post that is on its way must come back, so that its sender can withdraw it.
                self.listening = False
                under_way = self.outbox.posts_under_way()
                await self.work.cancel(sparing=under_way)
                if under_way:
                    await asyncio.wait(under_way, timeout=2 * CALL_SECONDS)
                raise
        finally:
            self.listening = False
            await self.work.cancel()

    async def _resume_consults(self) -> None:
        for turn in await self.lease.store.turns.pending(self.lease.room):
            if turn.kind == "consult" and turn.state == "planned":
                self.side_work.start_consult(turn)

    async def _run_until_idle(self) -> None:
        try:
            while not await self._step():
                pass
        except StoreError:
            # Postgres ends the transaction of a paused process, which may have lost the room.
            await self.lease.check()
            raise

    async def _step(self) -> bool:
        """Do what is due, or wait for a change. Return True when the room is idle."""
        progress = self.work.progress.watch()
        if self.work.failure:
            raise self.work.failure
        self._collect_ended()
        if self._look_again:
            self._look_again = False
            await self._look()
        await self._announce_posted()
        if progress.is_set():
            return False
        busy = self._running or self.side_work.busy or self.work.is_running(self._hold)
        if not busy and self.outbox.idle:
            await self._wake_threads()
            return not progress.is_set()
        await progress.wait()
        return False

    def _collect_ended(self) -> None:
        for task, work in list(self._running.values()):
            if not self.work.is_running(work):
                del self._running[task.id]
                self.outbox.task_ended(task)
                self._look_again = True

    async def _look(self) -> None:
        """End the tasks that were stopped, and start those that need not wait."""
        room, tasks = self.lease.room, self.lease.store.tasks
        open_tasks = await tasks.open_in_room(room)
        for task in open_tasks:
            if task.stopped:
                await self._end_stopped(task)
        idle = [task for task in open_tasks if task.id not in self._running]
        if not idle or self.is_closing() or self._held():
            return
        # The channel's runner has the thread until it has posted its discussion there.
        if room.thread and await tasks.channel_is_posting_in(room):
            return
        # A local chat has one reader, whose messages are always answered in order.
        may_overtake = self.has_threads and len(open_tasks) > 1
        waiting = await tasks.waiting_for_person(room) if may_overtake else set()
        for task in idle:
            has_room = len(self._running.keys() - waiting) < self.most_at_once
            if task.state == "running" or (has_room and not tasks_ahead(task, open_tasks, waiting)):
                self._start(task)

    def _held(self) -> bool:
        """Whether the platform is catching up. The runner looks again when that is over."""
        platform = self.lease.room.platform
        if not self.holds.is_held(platform):
            return False
        if not self.work.is_running(self._hold):
            self._hold = self.work.start(self.holds.wait(platform))
            self._hold.add_done_callback(lambda _: self.look_again())
        return True

    def _start(self, task: Task) -> None:
        self._running[task.id] = _Running(task, self.work.start(self.discussions.run(task)))

    async def _end_stopped(self, task: Task) -> None:
        running = self._running.get(task.id)
        if running and running.task.stopped:
            return
        if running:
            await cancel([running.work, *self.side_work.consults_of(task)])
        self._start(task)  # this only records that the task has ended

    async def _announce_posted(self) -> None:
        posted = self.outbox.take_posted()
        for task in posted:
            self.signs.end(task)
            self.listeners.emit(DiscussionEnded(task.room, task.id))
        if any(task.reply_room != task.room for task in posted):
            await self._wake_threads()

    async def _wake_threads(self) -> None:
        """Wake the threads whose tasks may have been waiting for this channel's discussions."""
        if not self.has_threads:
            return
        room = self.lease.room
        tasks = await self.lease.store.tasks.open_in(room)
        for thread in {task.room for task in tasks} - {room}:
            await self.wake(thread)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self.lease.check()
            self.notify()
