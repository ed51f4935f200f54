"""The Postgres driver: a pool of connections, and an advisory lock for each transaction."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Self
from weakref import WeakValueDictionary

from panelist.core.store.drivers.database import Database, Row
from panelist.core.support.errors import ConfigError, StoreError
from panelist.core.support.secrets import protect, redact

NEEDS_EXTRA = "Postgres needs an optional extra; install it with: pip install 'panelist[postgres]'"

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import TransactionStatus
    from psycopg_pool import AsyncConnectionPool, PoolTimeout
except ImportError:
    raise ConfigError(NEEDS_EXTRA) from None

Connection = psycopg.AsyncConnection[Any]

CONNECTIONS = 10
# No transaction makes a network call, so one that is idle this long belongs to a process that is
# paused or cut off. The server ends its session well before others give up waiting for its locks.
IDLE_SECONDS = 8
_LOCK_SECONDS = 20
_WAIT_SECONDS = 10
_RENEWAL_SECONDS = 0.5
# The URL may override these. They detect a server that vanished without closing its sockets.
_DEFAULTS = {
    "application_name": "panelist",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_PLACEHOLDER = re.compile(r"'[^']*'|::|:(\w+)")


class Pool(AsyncConnectionPool[Connection]):
    """A pool of connections in autocommit mode, which hold no lock between two statements."""

    def __init__(self, options: dict[str, Any], size: int, wait: float) -> None:
        super().__init__(
            kwargs=options,
            min_size=1,
            max_size=size,
            open=False,
            timeout=wait,
            configure=_configure,
            # The pool's pauses grow until it gives up. The next query then starts from a short one.
            reconnect_timeout=2,
        )
        self._next_renewal = 0.0

    async def getconn(self, timeout: float | None = None) -> Connection:
        """Return a connection that the server has not closed. The check needs no round trip."""
        while True:
            connection = await self._wait_for_connection(timeout)
            try:
                # The first read gets the server's last message. The second finds the socket closed.
                connection.pgconn.consume_input()
                connection.pgconn.consume_input()
            except psycopg.OperationalError:
                pass
            else:
                if not self._is_due_for_renewal(connection):
                    return connection
            await connection.close()
            await self.putconn(connection)

    def _is_due_for_renewal(self, connection: Connection) -> bool:
        """A session that began while the database was read-only, as when full, stays so."""
        read_only = connection.info.parameter_status("default_transaction_read_only") == "on"
        if not read_only or time.monotonic() < self._next_renewal:
            return False
        self._next_renewal = time.monotonic() + _RENEWAL_SECONDS
        return True

    async def _wait_for_connection(self, seconds: float | None) -> Connection:
        """On Python 3.11, the pool drops a cancellation that comes just as its wait ends.

        A loop that was cancelled would then run on, and whoever cancelled it would wait for ever.
        """
        task = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            connection = await super().getconn(seconds)
        except PoolTimeout:
            if task.cancelling() > cancellations:
                raise asyncio.CancelledError from None
            raise
        if task.cancelling() > cancellations:
            await self.putconn(connection)
            raise asyncio.CancelledError
        return connection


@dataclass(slots=True)
class _Transaction:
    connection: Connection
    locks: set[str]
    after_commit: list[Callable[[], None]] = field(default_factory=list)


class Postgres(Database):
    """Makes every commit durable, because other processes may act on it at once."""

    dialect = "postgres"
    shared = True

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self._pool = Pool(options, CONNECTIONS, _WAIT_SECONDS)
        self._open: dict[asyncio.Task[Any] | None, _Transaction] = {}
        # This process's tasks wait for a lock here, in order and without using a connection each.
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @classmethod
    async def connect(cls, url: str) -> Self:
        db = cls(_options(url))
        with db.failures():
            # A direct connection reports why it failed. The pool would only report a timeout.
            await (await Connection.connect(**db.options)).close()
            await db._pool.open()
        return db

    @property
    def connection(self) -> Connection:
        """The connection of the calling task's transaction."""
        return self._open[asyncio.current_task()].connection

    async def query(self, sql: str, /, **values: Any) -> Sequence[Row]:
        if current := self._open.get(asyncio.current_task()):
            return await self._run(current.connection, sql, values)
        async with self._borrowed_connection() as connection:
            return await self._run(connection, sql, values)

    @asynccontextmanager
    async def transaction(self, lock: str, *, durable: bool = False) -> AsyncIterator[None]:
        if current := self._open.get(asyncio.current_task()):
            if lock not in current.locks:
                await self.query(_lock_statement(lock))
                current.locks.add(lock)
            yield
            return
        begin = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
                    SET LOCAL idle_in_transaction_session_timeout = '{IDLE_SECONDS}s';
                    SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'; {_lock_statement(lock)}"""
        async with (
            self._queues.setdefault(lock, asyncio.Lock()),
            self._in_transaction(begin, {lock}),
        ):
            yield

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[None]:
        async with self._in_transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", set()):
            yield

    def after_commit(self, action: Callable[[], None]) -> None:
        if current := self._open.get(asyncio.current_task()):
            current.after_commit.append(action)
        else:
            action()

    async def close(self) -> None:
        await self._pool.close(timeout=1)

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Raise psycopg's errors as a `StoreError`, without the password or a row's values."""
        try:
            yield
        except PoolTimeout:
            raise self._failure("no connection could be had in time", "") from None
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
            raise self._failure(cause, error.sqlstate or "") from None
        except UnicodeError:
            raise StoreError("the database cannot store text that is not valid Unicode") from None

    @asynccontextmanager
    async def _in_transaction(self, begin: str, locks: set[str]) -> AsyncIterator[None]:
        task = asyncio.current_task()
        actions: list[Callable[[], None]] = []
        try:
            async with self._borrowed_connection() as connection:
                current = self._open[task] = _Transaction(connection, locks)
                await self._run(connection, begin, {})
                yield
                # After a failure that the caller swallowed, COMMIT would roll back in silence.
                if connection.info.transaction_status == TransactionStatus.INERROR:
                    raise self._failure("a statement of the transaction failed", "")
                try:
                    await self._run(connection, "COMMIT", {})
                except asyncio.CancelledError:  # The commit may have succeeded.
                    actions = current.after_commit
                    raise
                actions = current.after_commit
        finally:
            self._open.pop(task, None)
            for action in actions:
                action()

    @asynccontextmanager
    async def _borrowed_connection(self) -> AsyncIterator[Connection]:
        with self.failures():
            connection = await self._pool.getconn()
        try:
            yield connection
        finally:
            try:
                if connection.info.transaction_status != TransactionStatus.IDLE:
                    with suppress(psycopg.Error):
                        await connection.rollback()
            finally:
                if connection.info.transaction_status != TransactionStatus.IDLE:
                    await connection.close()
                await self._pool.putconn(connection)

    async def _run(self, connection: Connection, sql: str, values: dict[str, Any]) -> list[Row]:
        with self.failures():
            if values:
                cursor = await connection.execute(_with_psycopg_placeholders(sql), values)
            else:  # This may be several statements, which cannot be prepared.
                cursor = await connection.execute(sql.encode(), prepare=False)
            return await cursor.fetchall() if cursor.rownumber is not None else []

    def _failure(self, cause: str, sqlstate: str) -> StoreError:
        if self.on_failure:
            self.on_failure()
        fixes = {
            "53100": "free some disk space on the server",
            "55P03": "look for a stuck session in pg_stat_activity",
            "42501": "make this user the owner of the database",
            "42P07": "it holds another program's tables, so name an empty database",
            "25006": "free some disk space on the server, or name the primary and not a replica",
        }
        fix = fixes.get(sqlstate, "check the server, and the URL's address, database and user")
        if password := self.options.get("password"):
            cause = cause.replace(password, "[secret]")
        return StoreError(f"Postgres failed ({redact(cause)}): {fix}")


async def _configure(connection: Connection) -> None:
    """Turn on autocommit, and have the server check that this client is still connected.

    psycopg closes the connection when it fails to cancel a statement. Without the check, the server
    would run that statement to its end and keep its locks until then.
    """
    await connection.set_autocommit(True)
    # Servers before version 14, and those on Windows, do not have this check.
    with suppress(psycopg.errors.UndefinedObject, psycopg.errors.InvalidParameterValue):
        await connection.execute("SET client_connection_check_interval = '1s'")


def _options(url: str) -> dict[str, Any]:
    """Parse the URL into connection options, and keep its password out of every error.

    libpq's own error quotes a URL that it cannot read. If a password holds an @ or a /, libpq takes
    the rest of the password for the server's name, and would report that name.
    """
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        given = None
    if given is None or any("@" in str(given.get(key)) for key in ("host", "port", "dbname")):
        raise ConfigError(
            "the Postgres URL cannot be read; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @, /, % or space in the password as %40, %2F, %25 or %20"
        )
    protect(str(given.get("password", "")))
    return {**_DEFAULTS, **given, "client_encoding": "utf8"}


def _lock_statement(lock: str) -> str:
    number = int.from_bytes(blake2b(lock.encode(), digest_size=8).digest()) >> 1
    return f"SELECT pg_advisory_xact_lock({number})"


@lru_cache(maxsize=256)
def _with_psycopg_placeholders(sql: str) -> bytes:
    """Turn each `:name` into `%(name)s`. Quoted text and `::` casts stay as they are."""

    def convert(match: re.Match[str]) -> str:
        return f"%({match[1]})s" if match[1] else match[0]

    return _PLACEHOLDER.sub(convert, sql.replace("%", "%%")).encode()
