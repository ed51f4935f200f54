"""`drain`: run one room until it has nothing left to discuss or to post."""

import asyncio
import logging
from collections.abc import Coroutine
from functools import partial
from typing import Any

from panelist.core.chat.messages import Room
from panelist.core.discussion.discussion import STOPPED, Discussion
from panelist.core.events import DiscussionEnded
from panelist.core.outbox.delivery import CALL_SECONDS
from panelist.core.outbox.sender import Sender
from panelist.core.runtime.lease import Claim
from panelist.core.runtime.services import Services
from panelist.core.store.rooms import Fenced
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.support import log_context
from panelist.core.support.concurrency import Signal, cancel
from panelist.core.support.errors import StoreError, describe_error
from panelist.core.support.owner_code import Payer, payer
from panelist.core.turn.history import Memory
from panelist.core.turn.writer import Writer

log = logging.getLogger(__name__)

# How soon a runner notices what another process did, such as a stop.
_POLL_SECONDS = 0.25


class Runner:
    def __init__(self, services: Services, room: Room) -> None:
        self._claim = Claim(services, room)
        self._services = services
        self._store = services.store
        self._progress = Signal()
        self._sender = Sender(self._claim, self._progress.fire, self._start_consult)
        self._children: set[asyncio.Task[None]] = set()
        self._current: tuple[Task, asyncio.Task[None]] | None = None
        self._fold: asyncio.Task[None] | None = None
        self._unposted: list[Task] = []
        self._look_again = True
        self._failure: BaseException | None = None
        self.listening = True
        """False once it has decided to return, so that a later wake-up needs a new runner."""

    def poke(self) -> None:
        """Something in the room has changed."""
        self._look_again = True
        self._claim.changed.fire()
        self._claim.outbox.fire()
        self._progress.fire()

    async def drain(self) -> None:
        claim = self._claim
        log_context.room.set(claim.room.key)
        try:
            if self._store.db.shared:
                claim.epoch = await self._store.rooms.claim(claim.room)
                self._spawn(self._poll())
            sending = self._spawn(self._sender.run())
            try:
                await self._run()
            except Fenced:
                # A post that was on its way must come back, so that the sender can withdraw it.
                self.listening = False
                await cancel(self._children - {sending})
                if self._sender.posting:
                    await asyncio.wait([sending], timeout=2 * CALL_SECONDS)
                raise
        finally:
            self.listening = False
            await cancel(self._children)

    async def _run(self) -> None:
        try:
            while not await self._step():
                pass
        except StoreError:
            # Postgres ends the transaction of a paused process, which may have lost the room.
            if self._store.db.shared:
                await self._store.rooms.check_claim(self._claim.room, self._claim.epoch)
            raise

    async def _step(self) -> bool:
        """Do what is due, or wait for a change. True when the room is idle."""
        progress = self._progress.watch()
        if self._failure:
            raise self._failure
        if self._current and self._current[1].done():
            self._unposted.append(self._current[0])
            self._current, self._look_again = None, True
            self._claim.outbox.fire()
        if self._look_again:
            self._look_again = False
            await (self._watch_for_stop(*self._current) if self._current else self._start_next())
        await self._announce_posted()
        if progress.is_set():
            return False
        busy = self._current or self._unposted or self._claim.consults or self._folding
        if not busy and self._sender.done_with():
            await self._release_threads()
            return not progress.is_set()
        await progress.wait()
        return False

    async def _start_next(self) -> None:
        room = self._claim.room
        await self._services.holds.wait(room.platform)
        if not self._services.closing and (task := await self._store.tasks.next_in(room)):
            self._current = task, self._spawn(self._discuss(task))

    async def _watch_for_stop(self, task: Task, running: asyncio.Task[None]) -> None:
        stored = await self._store.tasks.get(task.id)
        if stored and stored.stopped and not task.stopped:
            await cancel([running, *self._claim.consults.values()])
            self._current = stored, self._spawn(self._discuss(stored))

    async def _discuss(self, task: Task) -> None:
        log_context.task.set(task.id)
        discussion = await self._discussion(task)
        if task.stopped:
            return await discussion.end(STOPPED)
        try:
            await discussion.run()
        except (StoreError, Fenced):
            raise
        except Exception as error:  # a fault of ours must not hold up the room for ever
            log.exception("The discussion failed")
            async with self._claim.write():
                await self._store.tasks.stop(task)
                await discussion.end(
                    "it failed", f"The discussion failed ({describe_error(error)})."
                )

    async def _discussion(self, task: Task) -> Discussion:
        if not self._claim.adapter.local:  # a context that lingers would keep a dropped chat alive
            payer.set(Payer(self._claim, task))
        team = await self._services.rosters.team_in(task.room)
        return Discussion(self._claim, task, team, self._start_consult, self._start_fold)

    def _start_fold(self, memory: Memory) -> None:
        if memory.due and not self._folding:
            self._fold = self._spawn(memory.fold(*memory.due))

    @property
    def _folding(self) -> bool:
        return self._fold in self._children

    def _start_consult(self, turn: Turn) -> asyncio.Task[None]:
        consults = self._claim.consults
        if turn.id not in consults:
            consults[turn.id] = self._spawn(self._consult(turn.id))
            consults[turn.id].add_done_callback(lambda _: consults.pop(turn.id))
        return consults[turn.id]

    async def _consult(self, turn_id: str) -> None:
        turn = await self._store.turns.get(turn_id)
        if turn and turn.state == "planned" and (task := await self._store.tasks.get(turn.task)):
            log_context.task.set(task.id)
            state = await self._store.rooms.get(task.room)
            scene = await (await self._discussion(task)).scene(state, turn.cutoff)
            await Writer(scene, turn).write(resumed=True)

    async def _announce_posted(self) -> None:
        adapter = self._claim.adapter
        while self._unposted and self._sender.done_with(self._unposted[0].id):
            task = self._unposted.pop(0)
            self._services.errands.send(
                task.id, partial(adapter.idle, task.reply_room, task.message)
            )
            self._services.emit(DiscussionEnded(task.room, task.id))
            if task.reply_room != task.room:
                await self._release_threads()

    async def _release_threads(self) -> None:
        """Wake the threads whose tasks may have been waiting for this channel's discussion."""
        room = self._claim.room
        if not room.thread and not self._claim.adapter.local:
            queued = [
                task for task in await self._store.tasks.open_in(room) if task.state == "queued"
            ]
            for thread in {task.room for task in queued} - {room}:
                await self._services.wake(thread)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._store.rooms.check_claim(self._claim.room, self._claim.epoch)
            self.poke()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        child = asyncio.create_task(work)
        self._children.add(child)
        child.add_done_callback(self._reap)
        return child

    def _reap(self, child: asyncio.Task[None]) -> None:
        self._children.discard(child)
        if not child.cancelled() and (error := child.exception()):
            self._failure = self._failure or error
        self._progress.fire()
