"""The Postgres driver: a pool of connections, and an advisory lock for each transaction."""

import asyncio
import re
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
# No transaction spans a network call, so one that idles this long is a paused or cut-off process.
# The server then ends its session, well before those who wait for its locks give up.
IDLE_SECONDS = 8
_LOCK_SECONDS = 20
_WAIT_SECONDS = 10
# The URL may override these. They notice a server that vanished without closing its sockets.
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
    """Connections in autocommit, so that nothing is held between two statements."""

    def __init__(self, options: dict[str, Any], size: int, wait: float) -> None:
        super().__init__(
            kwargs=options,
            min_size=1,
            max_size=size,
            open=False,
            timeout=wait,
            configure=_configure,
            # Giving up early keeps the pauses between attempts short: the next query starts anew.
            reconnect_timeout=2,
        )

    async def getconn(self, timeout: float | None = None) -> Connection:
        """Skips connections that the server has closed, which costs no round trip to see."""
        while True:
            connection = await super().getconn(timeout)
            try:
                # The first read takes the server's goodbye, and the second finds the end.
                connection.pgconn.consume_input()
                connection.pgconn.consume_input()
            except psycopg.OperationalError:
                await connection.close()
                await self.putconn(connection)
            else:
                return connection


@dataclass(slots=True)
class _Transaction:
    connection: Connection
    locks: set[str]
    after_commit: list[Callable[[], None]] = field(default_factory=list)


class Postgres(Database):
    """Every commit is durable: other processes may act on it at once."""

    dialect = "postgres"
    shared = True

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self._pool = Pool(options, CONNECTIONS, _WAIT_SECONDS)
        self._open: dict[asyncio.Task[Any] | None, _Transaction] = {}
        # Our own tasks queue here, in order and without taking up a connection each.
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @classmethod
    async def connect(cls, url: str) -> Self:
        db = cls(_options(url))
        with db.failures():
            # The pool would only say that it timed out, and never why.
            await (await Connection.connect(**db.options)).close()
            await db._pool.open()
        return db

    @property
    def connection(self) -> Connection:
        """That of the calling task's transaction."""
        return self._open[asyncio.current_task()].connection

    async def query(self, sql: str, /, **values: Any) -> Sequence[Row]:
        if current := self._open.get(asyncio.current_task()):
            return await self._run(current.connection, sql, values)
        async with self._borrowed() as connection:
            return await self._run(connection, sql, values)

    @asynccontextmanager
    async def transaction(self, lock: str, *, durable: bool = False) -> AsyncIterator[None]:
        if current := self._open.get(asyncio.current_task()):
            if lock not in current.locks:
                await self.query(_locking(lock))
                current.locks.add(lock)
            yield
            return
        begin = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
                    SET LOCAL idle_in_transaction_session_timeout = '{IDLE_SECONDS}s';
                    SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'; {_locking(lock)}"""
        async with self._queues.setdefault(lock, asyncio.Lock()), self._begun(begin, {lock}):
            yield

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[None]:
        """The calling task reads the database as of one moment, and holds up nobody."""
        async with self._begun("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", set()):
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
        """Turns psycopg's errors into a `StoreError`, without the password or a row's values."""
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
    async def _begun(self, begin: str, locks: set[str]) -> AsyncIterator[None]:
        task = asyncio.current_task()
        actions: list[Callable[[], None]] = []
        try:
            async with self._borrowed() as connection:
                current = self._open[task] = _Transaction(connection, locks)
                await self._run(connection, begin, {})
                yield
                # After a failure that the caller swallowed, COMMIT would roll back in silence.
                if connection.info.transaction_status == TransactionStatus.INERROR:
                    raise self._failure("a statement of the transaction failed", "")
                try:
                    await self._run(connection, "COMMIT", {})
                except asyncio.CancelledError:  # it may have gone through
                    actions = current.after_commit
                    raise
                actions = current.after_commit
        finally:
            self._open.pop(task, None)
            for action in actions:
                action()

    @asynccontextmanager
    async def _borrowed(self) -> AsyncIterator[Connection]:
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
                cursor = await connection.execute(_converted(sql), values)
            else:  # may be several statements, which cannot be prepared
                cursor = await connection.execute(sql.encode(), prepare=False)
            return await cursor.fetchall() if cursor.rownumber is not None else []

    def _failure(self, cause: str, sqlstate: str) -> StoreError:
        fixes = {
            "53100": "free some disk space on the server",
            "55P03": "look for a stuck session in pg_stat_activity",
            "42501": "make this user the owner of the database",
            "42P07": "it holds another program's tables, so name an empty database",
            "25006": "name the primary server, not a replica",
        }
        fix = fixes.get(sqlstate, "check the server, and the URL's address, database and user")
        if password := self.options.get("password"):
            cause = cause.replace(password, "[secret]")
        return StoreError(f"Postgres failed ({redact(cause)}): {fix}")


async def _configure(connection: Connection) -> None:
    """Unless it is told to look, the server runs a statement to its end for a client that has gone,
    and keeps its locks. psycopg hangs up on a statement that missed its cancellation."""
    await connection.set_autocommit(True)
    # Servers before version 14, and those on Windows, cannot look.
    with suppress(psycopg.errors.UndefinedObject, psycopg.errors.InvalidParameterValue):
        await connection.execute("SET client_connection_check_interval = '1s'")


def _options(url: str) -> dict[str, Any]:
    """libpq quotes a URL that it cannot read, and takes the rest of a password with an @ or a /
    for the server's name. Neither may reach an error's text."""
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


def _locking(lock: str) -> str:
    number = int.from_bytes(blake2b(lock.encode(), digest_size=8).digest()) >> 1
    return f"SELECT pg_advisory_xact_lock({number})"


@lru_cache(maxsize=256)
def _converted(sql: str) -> bytes:
    escaped = sql.replace("%", "%%")
    return _PLACEHOLDER.sub(lambda m: f"%({m[1]})s" if m[1] else m[0], escaped).encode()
