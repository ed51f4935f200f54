"""The engine: one store, one team, any number of adapters, and a runner for each busy room."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from panelist.core.adapter import Adapter, Finding
from panelist.core.chat.messages import Message, Room
from panelist.core.discussion.runner import Runner
from panelist.core.events import DiscussionEnded, ErrorOccurred, Event
from panelist.core.files.shared import load_shared_files
from panelist.core.inbox.receiving import Receiver
from panelist.core.runtime.checks import check_team, check_tools, prepare_models
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.services import Services
from panelist.core.store import Store
from panelist.core.store.rooms import Fenced
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import backoff, cancel, wait
from panelist.core.support.errors import PanelistError, StoreError
from panelist.core.support.secrets import protect_environment
from panelist.core.team import Team

log = logging.getLogger(__name__)

# Time for a platform to connect and begin catching up, before tasks left from the last run start.
_CONNECT_HOLD_SECONDS = 5


class Engine:
    def __init__(
        self,
        store: Store,
        team: Team,
        *,
        wake: Callable[[Room], Awaitable[None]] | None = None,
        drains: bool = True,
    ) -> None:
        """By default rooms are drained in this process. `wake` hands that to a job queue instead:
        it is called inside the transaction that made the work, and a worker then calls `drain`.
        An engine that never `drains` loads no model, tool or shared file."""
        protect_environment()
        self.store = store
        self._drains = drains
        slots = asyncio.Semaphore(team.limits.model_calls)
        self._services = Services(store, Rosters(store, team), wake or self._wake_here, slots)
        services = self._services
        self.inbox = Receiver(
            store,
            services.rosters,
            services.adapters,
            services.wake,
            services.errands,
            services.holds,
            services.listeners,
        )
        self.listeners = self._services.listeners
        self.models = self._services.models
        self._runners: dict[Room, Runner] = {}
        self._draining: dict[Room, asyncio.Task[None]] = {}
        self._woken: set[Room] = set()

    @property
    def team(self) -> Team:
        return self._services.rosters.team

    async def prepare(self) -> None:
        """Check the tools, index the shared files and get the models ready."""
        await self._take_on(self.team)

    async def set_team(self, team: Team) -> None:
        """Switch teams, or raise and keep the old one. Running discussions end with the old."""
        services = self._services
        await self._take_on(team)
        if team.limits.model_calls != self.team.limits.model_calls:
            services.model_slots = asyncio.Semaphore(team.limits.model_calls)
        services.rosters.team = team
        for adapter in services.adapters.values():
            services.errands.send("team", adapter.team_changed)

    async def _take_on(self, team: Team) -> None:
        if not self._drains:
            return
        await check_tools(self._services, team)
        files = await load_shared_files(self.store, team.shared_files)
        await prepare_models(self._services, team)
        self._services.files = files

    async def check(self) -> list[Finding]:
        return await check_team(self._services)

    async def attach(self, adapter: Adapter, *, resume: bool = True) -> None:
        """Open an adapter, in place of any other for its platform, and take up its busy rooms."""
        platform = adapter.platform
        await self.inbox.start(platform)
        await adapter.open(self.inbox)
        self._services.adapters[platform] = adapter
        if resume and (rooms := await self.store.tasks.busy_rooms(platform)):
            if not adapter.local:
                self.inbox.hold(platform, _CONNECT_HOLD_SECONDS)
            for room in rooms:
                await self._services.wake(room)

    async def ask(self, message: Message, addressed: Sequence[str] | None = None) -> list[Turn]:
        """Receive a message, wait until its discussion is posted, and return the turns.

        `addressed` overrides its mentions; empty, it is the whole team. A command gives no turns.
        """
        ended: set[str] = set()
        news = asyncio.Event()

        def listen(event: Event) -> None:
            if isinstance(event, DiscussionEnded) and event.room == message.room:
                ended.add(event.task)
                news.set()

        self.listeners.append(listen)
        try:
            receipt = await self.inbox.receive(message, addressed=addressed)
            if receipt.outcome == "refused":
                raise PanelistError(receipt.reason)
            while receipt.task and receipt.task not in ended:
                news.clear()
                if not await wait(news, 1) and await self._ended_elsewhere(receipt.task):
                    break
        finally:
            self.listeners.remove(listen)
        return await self.store.turns.of(receipt.task) if receipt.task else []

    async def _ended_elsewhere(self, task_id: str) -> bool:
        """By another process, or by a runner that failed before it could say so."""
        task = await self.store.tasks.get(task_id)
        if task is None or task.state != "done":
            return task is None
        turns = await self.store.turns.of(task_id)
        return all(turn.delivery != "pending" or turn.caller for turn in turns)

    async def queue_depth(self) -> int:
        return await self.store.tasks.count_open()

    async def drain(self, room: Room) -> None:
        """Run the room until it is idle, or until another process takes it over."""
        runner = self._runners[room] = Runner(self._services, room)
        try:
            await runner.drain()
        except Fenced:
            log.warning("Another process has taken this room over")
        finally:
            if self._runners.get(room) is runner:
                del self._runners[room]

    def wind_down(self) -> None:
        """Start no more discussions. Each `drain` returns once its current one is posted."""
        self._services.closing = True
        self._services.holds.release_all()

    async def close(self, grace: float = 20) -> None:
        """Give running discussions that long to end. What is left resumes at the next start."""
        self.wind_down()
        try:
            if self._draining:
                await asyncio.wait(self._draining.values(), timeout=grace)
        finally:
            await cancel(self._draining.values())
            await self._services.errands.finish(min(grace, 2))
            await asyncio.gather(self._services.mcp.close(), self.models.close())

    async def _wake_here(self, room: Room) -> None:
        self.store.db.after_commit(lambda: self._rouse(room))

    def _rouse(self, room: Room) -> None:
        if (runner := self._runners.get(room)) and runner.listening:
            runner.poke()
        elif room.platform in self._services.adapters and not self._services.closing:
            self._woken.add(room)
            if room not in self._draining:
                self._draining[room] = asyncio.create_task(self._keep_draining(room))

    async def _keep_draining(self, room: Room) -> None:
        """Nothing is awaited between the last look at `_woken` and letting go of the room."""
        failures = 0
        try:
            while room in self._woken and not self._services.closing:
                self._woken.remove(room)
                try:
                    await self.drain(room)
                    failures = 0
                except Exception as error:
                    expected = isinstance(error, StoreError)
                    log.error("The room will be tried again: %s", error, exc_info=not expected)
                    self._services.emit(ErrorOccurred("store"))
                    self._woken.add(room)
                    await asyncio.sleep(backoff(failures))
                    failures += 1
        finally:
            del self._draining[room]
