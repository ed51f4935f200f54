"""Shares the rooms among several processes on one Postgres, through Procrastinate's job queue.

There is one kind of job, "drain this room". Its lock is the room, and its queue is the room's
platform. A job carries no state, so running it twice, or for an idle room, does no harm. A room
that has work must always have a job.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

from panelist.bot.gateway.schedules import add_schedule_jobs
from panelist.bot.gateway.tracing import tracing
from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.events import ErrorOccurred
from panelist.core.store import Store
from panelist.core.store.drivers.postgres import NEEDS_EXTRA, Pool, Postgres
from panelist.core.store.maintenance.queue_schema import migrate_queue
from panelist.core.support.concurrency import backoff, cancel
from panelist.core.support.errors import ConfigError, StoreError
from panelist.core.team import Team

try:
    from procrastinate import App, BaseRetryStrategy, PsycopgConnector, RetryDecision
    from procrastinate.exceptions import ConnectorException
    from procrastinate.jobs import Job, Status
    from procrastinate.manager import JobManager
except ImportError:
    raise ConfigError(NEEDS_EXTRA) from None

ROOMS_AT_ONCE = 100
"""How many rooms of each platform one process runs at the same time."""
HEARTBEAT_SECONDS = 2
STALLED_SECONDS = 10
QUEUE_CONNECTIONS = 3
# Workers are notified of a new job, but not when a waiting job's room becomes free.
_POLL_SECONDS = 0.25
_WAIT_SECONDS = 2
_DRAIN = "drain"
_RAISED_BY_FUNCTION = "P0001"

_log = logging.getLogger(__name__)


@asynccontextmanager
async def clustered_engine(
    team: Team, database: str, grace: float, worked: Mapping[str, asyncio.Event]
) -> AsyncIterator[Engine]:
    """Yield an engine whose rooms are drained by whichever worker is free.

    This process takes the jobs of each platform in `worked`, once that platform's event is set. On
    exit, running discussions get `grace` seconds, and other workers take up what is left.
    """
    async with AsyncExitStack() as stack:
        store = await Store.open(database)
        stack.push_async_callback(store.close)
        assert isinstance(store.db, Postgres)
        await migrate_queue(store.db)
        # The queue has its own pool, so that heartbeats never wait behind the rooms' queries.
        pool = Pool(store.db.options, QUEUE_CONNECTIONS, _WAIT_SECONDS)
        await pool.open()
        stack.push_async_callback(pool.close, 1)
        connector = PsycopgConnector()
        await connector.open_async(pool)
        node = _ClusterMember(store, store.db, team, connector, works=bool(worked))
        await stack.enter_async_context(tracing(node.engine.listeners))
        stack.push_async_callback(node.close, grace)
        node.start(worked)
        yield node.engine


class _Unfinished(Exception):
    """The room still has work, so its job must run again."""


class _AlwaysRetry(BaseRetryStrategy):
    def get_retry_decision(self, *, exception: BaseException, job: Job) -> RetryDecision:
        failed = isinstance(exception, Exception) and not isinstance(exception, _Unfinished)
        pause = backoff(job.attempts) if failed else 0
        return RetryDecision(retry_in={"milliseconds": int(pause * 1000)})


class _JobManager(JobManager):
    """One worker's access to the queue. It takes no new job once the process is stopping."""

    def __init__(self, connector: PsycopgConnector, closing: asyncio.Event) -> None:
        super().__init__(connector)
        self._closing = closing
        self._failure: ConnectorException | None = None

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        """Find no job while stopping, so that the worker can keep running.

        Procrastinate's own graceful stop ends the heartbeat first. Other workers would then take
        over the rooms that this one is still finishing.
        """
        if self._failure:
            raise self._failure
        return None if self._closing.is_set() else await super().fetch_job(queues, worker_id)

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        with self._releasing_job():
            await super().finish_job(job, status, delete_job)

    async def retry_job(self, job: Job, *args: Any, **kwargs: Any) -> None:
        with self._releasing_job():
            await super().retry_job(job, *args, **kwargs)

    @contextmanager
    def _releasing_job(self) -> Iterator[None]:
        """Handle a failure to finish or retry a job.

        If the job is gone, a sweep replaced it, and all is well. After any other failure the job
        would lock its room for as long as this worker lives, so the next fetch ends the worker.
        """
        try:
            yield
        except ConnectorException as error:
            if getattr(error.__cause__, "sqlstate", None) != _RAISED_BY_FUNCTION:
                self._failure = error


class _ClusterMember:
    """This process's part in the cluster."""

    def __init__(
        self, store: Store, db: Postgres, team: Team, connector: PsycopgConnector, *, works: bool
    ) -> None:
        self.engine = Engine(store, team, wake=self._wake, drains=works)
        self._db = db
        self._connector = connector
        self._closing = asyncio.Event()
        self._queue = self._new_app()
        self._loops: list[asyncio.Task[None]] = []
        self._drains: set[asyncio.Task[Any]] = set()

    def start(self, worked: Mapping[str, asyncio.Event]) -> None:
        self._loops = [
            asyncio.create_task(self._work(platform, opened, list(worked)))
            for platform, opened in worked.items()
        ]
        if worked:
            self._loops.append(asyncio.create_task(self._sweep()))

    async def close(self, grace: float) -> None:
        self._closing.set()
        self.engine.wind_down()
        try:
            if self._drains:
                await asyncio.wait(self._drains, timeout=grace)
        finally:
            await cancel(self._loops)
            await self.engine.close(grace=min(grace, 1))

    def _new_app(self) -> App:
        app = App(connector=self._connector)
        app.job_manager = _JobManager(self._connector, self._closing)

        @app.task(name=_DRAIN, retry=_AlwaysRetry())
        async def drain(room: str) -> None:
            await self._drain(Room.parse(room))

        return app

    async def _wake(self, room: Room) -> None:
        async with self._db.transaction(room.top.key):
            job = self._queue.configure_task(
                _DRAIN, lock=room.key, queue=room.platform, connection=self._db.connection
            )
            with self._db.failures():
                try:
                    await job.defer_async(room=room.key)
                except ConnectorException as error:
                    raise error.__cause__ or error from None

    async def _drain(self, room: Room) -> None:
        """Run a room's work. After a failure the job goes back to the queue.

        A retry here would claim the room again, although it may have passed to another worker while
        this process was paused.
        """
        store = self.engine.store
        task = asyncio.current_task()
        assert task
        self._drains.add(task)
        task.add_done_callback(self._drains.discard)
        try:
            await self.engine.drain(room)
            unfinished = await store.tasks.next_in(room) or await store.turns.pending(room)
        except Exception as error:
            expected = isinstance(error, StoreError)
            _log.error("The room will be tried again: %s", error, exc_info=not expected)
            self.engine.listeners.emit(ErrorOccurred("store"))
            raise
        if unfinished:
            raise _Unfinished

    async def _work(self, platform: str, opened: asyncio.Event, platforms: list[str]) -> None:
        """Keep a worker running. A failed query ends it, and returns its rooms to the queue."""
        await opened.wait()
        while not self._closing.is_set():
            try:
                app = self._new_app()
                add_schedule_jobs(app, self.engine.scheduler, platform, platforms)
                await app.run_worker_async(
                    queues=[platform],
                    concurrency=ROOMS_AT_ONCE,
                    fetch_job_polling_interval=_POLL_SECONDS,
                    abort_job_polling_interval=3600,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    # This only prunes the list of workers. A paused worker still needs its entry.
                    stalled_worker_timeout=86_400,
                    shutdown_graceful_timeout=0,
                    delete_jobs="successful",
                    install_signal_handlers=False,
                )
            except Exception as error:
                _log.warning("the %s worker will start again: %s", platform, self._cause(error))
            if not self._closing.is_set():
                await asyncio.sleep(1)

    async def _sweep(self) -> None:
        """Give the rooms of silent workers to others.

        Each room gets a new job, and the old job is deleted. Procrastinate never checks who owns a
        job, so if it were retried, a paused worker could wake and finish it while another runs it.
        """
        jobs = self._queue.job_manager
        while not self._closing.is_set():
            await asyncio.sleep(HEARTBEAT_SECONDS / 2)
            try:
                for job in await jobs.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
                    taken = job.lock or job.task_name
                    _log.warning("taking %s from a worker that has gone silent", taken)
                    # This avoids the room's transaction, whose lock that worker may still hold.
                    await jobs.defer_job_async(job.evolve(id=None, scheduled_at=None, attempts=0))
                    await jobs.finish_job(job, Status.ABORTED, delete_job=True)
            except ConnectorException as error:
                _log.debug("the sweep failed: %s", self._cause(error))

    def _cause(self, error: Exception) -> str:
        """Describe a failure of the queue, without the password."""
        try:
            with self._db.failures():
                raise error.__cause__ or error
        except Exception as plain:
            return str(plain)
