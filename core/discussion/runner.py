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
from panelist.core.outbox.sender import Sender
from panelist.core.runtime.activity import ActivitySigns
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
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
    sender: Sender
    signs: ActivitySigns
    listeners: Listeners
    holds: CatchUpHolds
    wake: Wake
    has_threads: bool
    is_closing: Callable[[], bool]
    listening: bool = True
    """It turns false once the runner has decided to return. A later wake-up needs a new one."""
    _current: _Running | None = None
    _unposted: list[Task] = field(default_factory=list)
    _look_again: bool = True

    def notify(self) -> None:
        """Tell the runner that something in the room has changed."""
        self._look_again = True
        self.lease.changed.fire()
        self.feed.changed.fire()
        self.work.progress.fire()

    async def drain(self) -> None:
        log_context.room.set(self.lease.room.key)
        try:
            await self.lease.acquire()
            if self.lease.store.db.shared:
                self.work.start(self._poll())
            await self._resume_consults()
            sending = self.work.start(self.sender.run())
            try:
                await self._run_until_idle()
            except Fenced:
                # A post that is on its way must come back, so that the sender can withdraw it.
                self.listening = False
                await self.work.cancel(sparing=sending)
                if self.sender.posting:
                    await asyncio.wait([sending], timeout=2 * CALL_SECONDS)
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
        if self._current and not self.work.is_running(self._current.work):
            self._unposted.append(self._current.task)
            self._current = None
            self._look_again = True
            self.feed.changed.fire()
        if self._look_again:
            self._look_again = False
            if self._current:
                await self._cancel_if_stopped(self._current)
            else:
                await self._start_next()
        await self._announce_posted()
        if progress.is_set():
            return False
        busy = self._current or self._unposted or self.side_work.busy
        if not busy and self.sender.done_with():
            await self._wake_threads()
            return not progress.is_set()
        await progress.wait()
        return False

    async def _start_next(self) -> None:
        room = self.lease.room
        if not self.is_closing():
            await self.holds.wait(room.platform)
        if not self.is_closing() and (task := await self.lease.store.tasks.next_in(room)):
            self._start(task)

    def _start(self, task: Task) -> None:
        self._current = _Running(task, self.work.start(self.discussions.run(task)))

    async def _cancel_if_stopped(self, running: _Running) -> None:
        stored = await self.lease.store.tasks.get(running.task.id)
        if stored and stored.stopped and not running.task.stopped:
            await cancel([running.work, *self.side_work.consults.values()])
            self._start(stored)  # this only records that the task has ended

    async def _announce_posted(self) -> None:
        while self._unposted and self.sender.done_with(self._unposted[0].id):
            task = self._unposted.pop(0)
            self.signs.end(task)
            self.listeners.emit(DiscussionEnded(task.room, task.id))
            if task.reply_room != task.room:
                await self._wake_threads()

    async def _wake_threads(self) -> None:
        """Wake the threads whose tasks may have been waiting for this channel's discussion."""
        if not self.has_threads:
            return
        room = self.lease.room
        tasks = await self.lease.store.tasks.open_in(room)
        for thread in {task.room for task in tasks if task.state == "queued"} - {room}:
            await self.wake(thread)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self.lease.check()
            self.notify()
