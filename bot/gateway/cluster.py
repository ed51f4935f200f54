"""Many processes on one Postgres. The only module that knows Procrastinate.

There is one kind of job, "drain this room", with the room as its lock and its platform as its
queue. A job carries no state: running it twice, or for an idle room, does no harm. What must
never happen is a room with work and no job.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.events import ErrorOccurred
from panelist.core.store import Store
from panelist.core.store.drivers.database import Database
from panelist.core.store.drivers.postgres import NEEDS_EXTRA, Pool, Postgres
from panelist.core.support.concurrency import backoff, cancel
from panelist.core.support.errors import ConfigError, StoreError
from panelist.core.team import Team

try:
    from procrastinate import App, BaseRetryStrategy, PsycopgConnector, RetryDecision
    from procrastinate.exceptions import ConnectorException
    from procrastinate.jobs import Job, Status
    from procrastinate.manager import JobManager
    from procrastinate.schema import SchemaManager
except ImportError:
    raise ConfigError(NEEDS_EXTRA) from None

ROOMS_AT_ONCE = 100
"""For each platform, in one process."""
HEARTBEAT_SECONDS = 2
STALLED_SECONDS = 10
QUEUE_CONNECTIONS = 3
# A new job wakes the workers, but the next job of a room whose last one ends does not.
_POLL_SECONDS = 0.25
_WAIT_SECONDS = 2
_DRAIN = "drain"
_RAISED_BY_FUNCTION = "P0001"

_log = logging.getLogger(__name__)


@asynccontextmanager
async def clustered_engine(
    team: Team, database: str, grace: float, worked: Mapping[str, asyncio.Event]
) -> AsyncIterator[Engine]:
    """An engine whose rooms are drained by whichever worker is free.

    This process works for each platform in `worked`, from when its event is set. At the end,
    discussions get `grace` seconds, and other workers take up what is left.
    """
    async with AsyncExitStack() as stack:
        store = await Store.open(database)
        stack.push_async_callback(store.close)
        assert isinstance(store.db, Postgres)
        await migrate_queue(store.db)
        # A pool of its own, so that heartbeats never wait behind the rooms' queries.
        pool = Pool(store.db.options, QUEUE_CONNECTIONS, _WAIT_SECONDS)
        await pool.open()
        stack.push_async_callback(pool.close, 1)
        connector = PsycopgConnector()
        await connector.open_async(pool)
        node = _Node(store, store.db, team, connector, works=bool(worked))
        stack.push_async_callback(node.close, grace)
        node.start(worked)
        yield node.engine


async def migrate_queue(db: Database) -> None:
    """Create Procrastinate's tables, or apply its newer migrations, of which it keeps no record."""
    files = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    while True:
        async with db.transaction("schema"):
            await db.query("CREATE TABLE IF NOT EXISTS queue_version (migration TEXT NOT NULL)")
            applied = [name for (name,) in await db.query("SELECT migration FROM queue_version")]
            if not applied:
                script, name = SchemaManager.get_schema(), files[-1].name
            elif newer := [file for file in files if file.name > max(applied)]:
                script, name = newer[0].read_text("utf-8"), newer[0].name
            else:
                return
            await db.query(script)
            await db.query("INSERT INTO queue_version VALUES (:name)", name=name)


class _Unfinished(Exception):
    """The room still has work, so its job must run again."""


class _Always(BaseRetryStrategy):
    def get_retry_decision(self, *, exception: BaseException, job: Job) -> RetryDecision:
        failed = isinstance(exception, Exception) and not isinstance(exception, _Unfinished)
        pause = backoff(job.attempts) if failed else 0
        return RetryDecision(retry_in={"milliseconds": int(pause * 1000)})


class _Jobs(JobManager):
    """One worker's way to the queue."""

    def __init__(self, connector: PsycopgConnector, closing: asyncio.Event) -> None:
        super().__init__(connector)
        self._closing = closing
        self._failure: ConnectorException | None = None

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        """Procrastinate's own graceful stop ends the heartbeat first, and others would take over
        the rooms that we are finishing. So the worker runs on, and finds no more jobs."""
        if self._failure:
            raise self._failure
        return None if self._closing.is_set() else await super().fetch_job(queues, worker_id)

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        with self._letting_go():
            await super().finish_job(job, status, delete_job)

    async def retry_job(self, job: Job, *args: Any, **kwargs: Any) -> None:
        with self._letting_go():
            await super().retry_job(job, *args, **kwargs)

    @contextmanager
    def _letting_go(self) -> Iterator[None]:
        """A job that is gone was replaced by a sweep. After any other failure it would keep its
        room locked for as long as this worker lives, so the worker must end."""
        try:
            yield
        except ConnectorException as error:
            if getattr(error.__cause__, "sqlstate", None) != _RAISED_BY_FUNCTION:
                self._failure = error


class _Node:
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
        self._loops = [asyncio.create_task(self._work(*platform)) for platform in worked.items()]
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
        app.job_manager = _Jobs(self._connector, self._closing)

        @app.task(name=_DRAIN, retry=_Always())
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
        """A failure goes back through the queue. Trying again here would claim the room anew,
        although a pause may have passed it to another worker."""
        store, task = self.engine.store, asyncio.current_task()
        assert task
        self._drains.add(task)
        task.add_done_callback(self._drains.discard)
        try:
            await self.engine.drain(room)
            unfinished = await store.tasks.next_in(room) or await store.turns.pending(room)
        except Exception as error:
            expected = isinstance(error, StoreError)
            _log.error("The room will be tried again: %s", error, exc_info=not expected)
            for listener in self.engine.listeners:
                listener(ErrorOccurred("store"))
            raise
        if unfinished:
            raise _Unfinished

    async def _work(self, platform: str, opened: asyncio.Event) -> None:
        """A worker ends at its first failed query. Its rooms go back to the queue."""
        await opened.wait()
        while not self._closing.is_set():
            try:
                await self._new_app().run_worker_async(
                    queues=[platform],
                    concurrency=ROOMS_AT_ONCE,
                    fetch_job_polling_interval=_POLL_SECONDS,
                    abort_job_polling_interval=3600,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    # Only tidies the list of workers. A paused one needs its entry when it wakes.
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

        Each gets a new job, and the old one is deleted. Were it retried, a paused worker that
        woke would finish it under its successor: Procrastinate never checks a job's owner.
        """
        jobs = self._queue.job_manager
        while not self._closing.is_set():
            await asyncio.sleep(HEARTBEAT_SECONDS / 2)
            try:
                for job in await jobs.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
                    _log.warning("taking %s from a worker that has gone silent", job.lock)
                    # Not in the room's transaction, whose lock that worker may still hold.
                    await jobs.defer_job_async(job.evolve(id=None, scheduled_at=None, attempts=0))
                    await jobs.finish_job(job, Status.ABORTED, delete_job=True)
            except ConnectorException as error:
                _log.debug("the sweep failed: %s", self._cause(error))

    def _cause(self, error: Exception) -> str:
        try:
            with self._db.failures():
                raise error.__cause__ or error
        except Exception as plain:
            return str(plain)
