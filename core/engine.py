"""The engine: one store, one team, any number of adapters, and a runner for each busy room."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from panelist.core.adapter import Adapter, Finding
from panelist.core.chat.messages import Message, Room
from panelist.core.discussion.runner import Runner
from panelist.core.events import DiscussionEnded, Event, Listeners
from panelist.core.files.shared import FileLibrary, read_team_files
from panelist.core.inbox.decision_dates import DecisionDates
from panelist.core.inbox.receiving import Receiver
from panelist.core.inbox.schedules.scheduler import Scheduler
from panelist.core.models.routes import Models
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.budget_warning import BudgetWarning
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.checks import check_team, prepare_models
from panelist.core.runtime.local_queue import LocalQueue
from panelist.core.runtime.model_slots import ModelSlots
from panelist.core.runtime.payers import Sponsor
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake, stop_tasks
from panelist.core.store import Store
from panelist.core.store.rooms import Fenced
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import cancel, wait
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import protect_environment
from panelist.core.team import Team
from panelist.core.tools.checks import check_tools
from panelist.core.tools.mcp import McpServers
from panelist.core.turn.preview import Preview
from panelist.core.wiring import RunnerFactory

log = logging.getLogger(__name__)

# Tasks left from the last run wait this long for the platform to connect and begin catching up.
_CONNECT_HOLD_SECONDS = 5


class Engine:
    def __init__(
        self,
        store: Store,
        team: Team,
        *,
        wake: Wake | None = None,
        drains: bool = True,
        models: Models | None = None,
        sponsor: Callable[[], Sponsor | None] = lambda: None,
    ) -> None:
        """By default, rooms are drained in this process.

        `wake` hands that to a job queue instead. It is called inside the transaction that made
        the work, and a worker then calls `drain`. An engine that never `drains` loads no model,
        tool or shared file. Several engines may share one `models`. `sponsor` is asked before
        each round whether someone else pays for its model calls.
        """
        protect_environment()
        self.store = store
        self.models = models or Models()
        self.listeners = Listeners()
        self._drains = drains
        self._wake = wake or self._wake_here
        self._rosters = Rosters(store, team)
        self._adapters: dict[str, Adapter] = {}
        self._background = BackgroundCalls()
        self._holds = CatchUpHolds()
        self._model_slots = ModelSlots(team.limits.model_calls)
        self._mcp = McpServers()
        self._files = FileLibrary(store)
        self._queue = LocalQueue(self.drain, self.listeners)
        self._runners: dict[Room, Runner] = {}
        self.inbox = Receiver(
            store,
            self._rosters,
            self._adapters,
            self._wake,
            self._background,
            self._holds,
            self.listeners,
        )
        self._decision_dates = DecisionDates(store, self._rosters, self.inbox.queue, self._wake)
        self._watching_dates: asyncio.Task[None] | None = None
        self.scheduler = Scheduler(
            store, self._rosters, self._adapters, self.inbox.queue, self._wake
        )
        self.listeners.append(BudgetWarning(store, self._rosters, self._adapters, self._background))
        self._runner_factory = RunnerFactory(
            store=store,
            rosters=self._rosters,
            adapters=self._adapters,
            wake=self._wake,
            background=self._background,
            holds=self._holds,
            listeners=self.listeners,
            models=self.models,
            model_slots=self._model_slots,
            mcp=self._mcp,
            shared_files=lambda: self._files.current,
            sponsor=sponsor,
            is_closing=lambda: self._queue.closing,
        )

    @property
    def team(self) -> Team:
        return self._rosters.team

    async def prepare(self) -> None:
        """Check the tools, index the shared files and get the models ready."""
        await self._prepare_for(self.team)

    async def set_team(self, team: Team) -> None:
        """Switch teams, or raise and keep the old one. Running discussions keep the old team."""
        await self._prepare_for(team)
        self._model_slots.resize(team.limits.model_calls)
        self._rosters.team = team
        for adapter in self._adapters.values():
            self._background.send("team", adapter.team_changed)

    async def _prepare_for(self, team: Team) -> None:
        if not self._drains:
            return
        await check_tools(self._mcp, team)
        files = await read_team_files(team)
        await prepare_models(self.models, team)
        await self._files.use(files)

    async def check(self) -> list[Finding]:
        return await check_team(self.models, self._mcp, self.team)

    async def attach(self, adapter: Adapter, *, resume: bool = True) -> None:
        """Open an adapter, in place of any other for its platform, and resume its busy rooms."""
        platform = adapter.platform
        await self.inbox.start(platform)
        await adapter.open(self.inbox)
        self._adapters[platform] = adapter
        if not resume:
            return
        self._watch_dates()
        if rooms := await self.store.tasks.busy_rooms(platform):
            if not adapter.local:
                self._holds.hold(platform, _CONNECT_HOLD_SECONDS)
            for room in rooms:
                await self._wake(room)

    def _watch_dates(self) -> None:
        if self._watching_dates is None:
            watching = self._decision_dates.watch(self._adapters.keys())
            self._watching_dates = asyncio.create_task(watching)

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
        """Whether another process ended the task, or a runner that failed before it said so."""
        task = await self.store.tasks.get(task_id)
        if task is None or task.state != "done":
            return task is None
        turns = await self.store.turns.of(task_id)
        return all(turn.delivery != "pending" or turn.caller for turn in turns)

    async def prompt_for(self, agent: str, room: Room) -> Preview:
        """Return the request that the agent would get in the room. No model is called."""
        await self._files.use(await read_team_files(self.team))
        return await self._runner_factory.prompt_for(agent, room)

    async def queue_depth(self) -> int:
        return await self.store.tasks.count_open()

    async def stop_channel(self, room: Room) -> None:
        """Stop every open task of the room's channel and its threads."""
        async with self.store.db.transaction(room.top.key):
            await stop_tasks(self.store, self._wake, await self.store.tasks.open_in(room))

    async def drain(self, room: Room) -> None:
        """Run the room until it is idle, or until another process takes it over."""
        runner = self._runners[room] = self._runner_factory.runner_for(room)
        try:
            await runner.drain()
        except Fenced:
            log.warning("Another process has taken this room over")
        finally:
            if self._runners.get(room) is runner:
                del self._runners[room]

    def wind_down(self) -> None:
        """Start no more discussions. Each `drain` returns once its current one is posted."""
        self._queue.closing = True
        self._holds.release_all()

    async def close(self, grace: float = 20) -> None:
        """Give running discussions that long to end. What is left resumes at the next start."""
        self.wind_down()
        try:
            await cancel(filter(None, [self._watching_dates]))
            await self._queue.finish(grace)
        finally:
            await self._background.finish(min(grace, 2))
            await asyncio.gather(self._mcp.close(), self.models.close(), self._files.close())

    async def _wake_here(self, room: Room) -> None:
        self.store.db.after_commit(lambda: self._notify_or_start_runner(room))

    def _notify_or_start_runner(self, room: Room) -> None:
        runner = self._runners.get(room)
        if runner and runner.listening:
            runner.notify()
        elif room.platform in self._adapters:
            self._queue.add(room)
