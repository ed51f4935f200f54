"""The SQLite driver: one connection, WAL, one transaction at a time.

A statement that may wait or take long runs on aiosqlite's thread. A quick statement takes only
microseconds, so it runs on the event loop, on the same connection. Sending it to the thread would
hold the lock for a whole pass of the loop. On a busy loop, acknowledgements would then wait behind
discussions for seconds.
"""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self, cast

import aiosqlite

from panelist.core.store.drivers.database import Database, Row
from panelist.core.store.drivers.wal import WalSync
from panelist.core.support.errors import ConfigError, StoreError

SQLITE_ENDINGS = ("", "-wal", "-shm", "-journal")
"""What SQLite adds to a database's name for each of its files."""
# On a locked database, a slash command must fail within the three seconds that it is given.
_BUSY_SECONDS = 2
_BUSY_PAUSE = 0.02
# We run the checkpoints, because SQLite's automatic ones would run in a commit, on the event loop.
_COMMITS_PER_CHECKPOINT = 400


def sqlite_error_name(error: BaseException | None) -> str:
    """Return SQLite's name for the error, such as `SQLITE_BUSY`, or "" for any other error."""
    return str(getattr(error, "sqlite_errorname", ""))


def is_damage(error: BaseException | None) -> bool:
    return sqlite_error_name(error).startswith("SQLITE_CORRUPT")


def _is_busy(error: BaseException) -> bool:
    return sqlite_error_name(error).startswith("SQLITE_BUSY")


class Sqlite(Database):
    dialect = "sqlite"
    shared = False

    def __init__(
        self, connection: aiosqlite.Connection, path: str, direct: sqlite3.Connection | None = None
    ) -> None:
        """`direct` is the connection that aiosqlite wraps. Without it, all runs on the thread."""
        self.path = path
        self.damage: StoreError | None = None
        """Set once the file is known to be damaged. Only a restore mends that."""
        self._connection = connection
        self._direct = direct
        self._wal = None if path == ":memory:" else WalSync(path)
        self._lock = asyncio.Lock()
        self._owner: asyncio.Task[Any] | None = None
        self._after_commit: list[Callable[[], None]] = []
        self._commits = 0

    @classmethod
    async def connect(cls, path: str) -> Self:
        """Open or create the file. Nothing in an existing one is changed yet."""
        try:
            if path != ":memory:":
                file = Path(path).expanduser()
                file.parent.mkdir(parents=True, exist_ok=True)
                if not file.is_file():  # Chats are private, so only the owner may read the file.
                    os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
                path = str(file)
            direct = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(
                f"cannot open the database {path} ({error}); name a file in a writable folder"
            ) from None
        return cls(await aiosqlite.Connection(lambda: direct, iter_chunk_size=64), path, direct)

    @classmethod
    async def connect_read_only(cls, file: Path) -> Self:
        address = f"{file.resolve().as_uri()}?mode=ro"
        return cls(await aiosqlite.connect(address, uri=True, isolation_level=None), str(file))

    async def query(self, sql: str, /, **values: Any) -> Sequence[Row]:
        if self._owner is asyncio.current_task():
            return await self._on_thread(sql, values)
        async with self._lock:
            return await self._on_thread(sql, values)

    async def quick(self, sql: str, /, **values: Any) -> Sequence[Row]:
        if self._owner is asyncio.current_task():
            return await self._on_loop(sql, values)
        async with self._lock:
            return await self._on_loop(sql, values)

    @asynccontextmanager
    async def transaction(self, lock: str, *, durable: bool = False) -> AsyncIterator[None]:
        if self._owner is asyncio.current_task():
            yield
            return
        await self._begin()
        self._owner = asyncio.current_task()
        actions = self._after_commit = []
        try:
            yield
            await self._on_loop("COMMIT", {})
            self._commits += 1
        except BaseException:
            with suppress(StoreError):  # SQLite may have rolled back already.
                await self._on_loop("ROLLBACK", {})
            raise
        finally:
            self._owner = None
            self._lock.release()
        for action in actions:
            action()
        if durable and self._wal:
            await self._wal.wait()

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[None]:
        """No other task may use this connection until the block ends."""
        await self.query("BEGIN")
        try:
            yield
        finally:
            await self.query("ROLLBACK")

    def after_commit(self, action: Callable[[], None]) -> None:
        if self._owner is asyncio.current_task():
            self._after_commit.append(action)
        else:
            action()

    async def close(self) -> None:
        async with self._lock:
            await self._connection.close()
        if self._wal:
            self._wal.close()

    def record_damage(self, finding: str) -> StoreError:
        self.damage = StoreError(
            f"the database {self.path} is damaged ({finding}): stop Panelist, and run "
            "`panelist restore BACKUP --force` with your latest backup"
        )
        return self.damage

    async def _begin(self) -> None:
        """Take our lock, and open a transaction.

        While another program is writing, our lock is let go between tries. Reads then go on, and
        our writers wait at the same time instead of one after another.
        """
        assert self._direct is not None
        deadline = None
        while True:
            await self._lock.acquire()
            try:
                await self._configure_or_checkpoint()
                self._direct.execute("BEGIN IMMEDIATE")
            except sqlite3.Error as error:
                self._lock.release()
                deadline = deadline or time.monotonic() + _BUSY_SECONDS
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise self._failure(error) from error
            except BaseException:
                self._lock.release()
                raise
            else:
                return
            await asyncio.sleep(_BUSY_PAUSE)

    async def _configure_or_checkpoint(self) -> None:
        if not self._commits:
            await self._on_loop("PRAGMA synchronous=NORMAL", {})
            await self._on_loop("PRAGMA wal_autocheckpoint=0", {})
        elif self._commits % _COMMITS_PER_CHECKPOINT == 0:
            with suppress(StoreError):  # Nothing is lost: the WAL grows until the next checkpoint.
                await self._on_thread("PRAGMA wal_checkpoint(PASSIVE)", {})

    async def _on_loop(self, sql: str, values: dict[str, Any]) -> Sequence[Row]:
        if self._direct is not None:
            try:
                return self._direct.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                if not _is_busy(error):
                    raise self._failure(error) from error
        return await self._on_thread(sql, values)

    async def _on_thread(self, sql: str, values: dict[str, Any]) -> Sequence[Row]:
        """Run a statement on aiosqlite's thread, where it may wait for another program's lock."""
        try:
            self._set_busy_timeout(_BUSY_SECONDS)
            running = asyncio.ensure_future(self._connection.execute_fetchall(sql, values))
            try:
                return cast("list[Row]", await asyncio.shield(running))
            finally:
                # If this task was cancelled, the thread is still using the connection.
                while not running.done():
                    with suppress(asyncio.CancelledError):
                        await asyncio.wait([running])
                self._set_busy_timeout(0)
        except (sqlite3.Error, ValueError) as error:
            raise self._failure(error) from error

    def _set_busy_timeout(self, seconds: int) -> None:
        if self._direct is not None:
            self._direct.execute(f"PRAGMA busy_timeout={seconds * 1000}").fetchall()

    def _failure(self, error: Exception) -> StoreError:
        if self.on_failure:
            self.on_failure()
        if is_damage(error):
            return self.record_damage(str(error))
        fixes = {
            "SQLITE_FULL": "free some disk space",
            "SQLITE_IOERR_WRITE": "free some disk space, or check the disk and its quota",
            "SQLITE_IOERR_SHMSIZE": "free some disk space",
            "SQLITE_BUSY": "close the other program that is writing to it",
            "SQLITE_NOTADB": "it is no SQLite file, so name another",
            "SQLITE_READONLY": "make the file and its folder writable",
        }
        fix = fixes.get(sqlite_error_name(error), "check the disk and the file")
        return StoreError(f"the database {self.path} failed ({error}): {fix}")
