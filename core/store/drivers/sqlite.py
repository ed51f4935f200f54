"""The SQLite driver: one connection, WAL, one transaction at a time.

Whatever may wait or take long runs on aiosqlite's thread. Quick statements run on the event loop,
on the same connection: each takes microseconds, while a trip to the thread holds the lock for a
whole turn of a busy loop, and acknowledgements would queue behind discussions for seconds.
"""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self, cast

import aiosqlite

from panelist.core.store.drivers.database import Database, Row
from panelist.core.store.drivers.wal import WalSync
from panelist.core.support.errors import ConfigError, StoreError

# Short enough that a locked database fails a slash command within its three seconds.
_BUSY_SECONDS = 2
# SQLite's own checkpoints would run inside a commit, on the event loop.
_COMMITS_PER_CHECKPOINT = 400


class Sqlite(Database):
    dialect = "sqlite"
    shared = False

    def __init__(
        self, connection: aiosqlite.Connection, path: str, direct: sqlite3.Connection | None = None
    ) -> None:
        """`direct` is the connection that aiosqlite wraps. Without it, nothing is quick."""
        self.path = path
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
                if not file.is_file():  # chats are private, so the file is the owner's alone
                    os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
                path = str(file)
            direct = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(
                f"cannot open the database {path} ({error}); name a file in a writable folder"
            ) from None
        return cls(await aiosqlite.Connection(lambda: direct, iter_chunk_size=64), path, direct)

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
        async with self._lock:
            await self._upkeep()
            self._owner = asyncio.current_task()
            actions = self._after_commit = []
            try:
                await self._on_loop("BEGIN IMMEDIATE", {})
                yield
                await self._on_loop("COMMIT", {})
            except BaseException:
                with suppress(StoreError):  # there may be nothing left to roll back
                    await self._on_loop("ROLLBACK", {})
                raise
            finally:
                self._owner = None
            self._commits += 1
        for action in actions:
            action()
        if durable and self._wal:
            await self._wal.wait()

    def after_commit(self, action: Callable[[], None]) -> None:
        if self._owner is asyncio.current_task():
            self._after_commit.append(action)
        else:
            action()

    async def close(self) -> None:
        async with self._lock:
            await self._connection.close()

    async def _upkeep(self) -> None:
        if not self._commits:
            await self._on_loop("PRAGMA synchronous=NORMAL", {})
            await self._on_loop("PRAGMA wal_autocheckpoint=0", {})
        elif self._commits % _COMMITS_PER_CHECKPOINT == 0:
            with suppress(StoreError):  # the log keeps everything until the next one
                await self._on_thread("PRAGMA wal_checkpoint(PASSIVE)", {})

    async def _on_loop(self, sql: str, values: dict[str, Any]) -> Sequence[Row]:
        if self._direct is not None:
            try:
                return self._direct.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                if not getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                    raise self._failure(error) from error
        return await self._on_thread(sql, values)

    async def _on_thread(self, sql: str, values: dict[str, Any]) -> Sequence[Row]:
        """Only here may a statement wait for another program's lock."""
        try:
            self._wait_when_busy(_BUSY_SECONDS)
            running = asyncio.ensure_future(self._connection.execute_fetchall(sql, values))
            try:
                return cast("list[Row]", await asyncio.shield(running))
            finally:
                while not running.done():  # cancelled: the thread still has the connection
                    with suppress(asyncio.CancelledError):
                        await asyncio.wait([running])
                self._wait_when_busy(0)
        except (sqlite3.Error, ValueError) as error:
            raise self._failure(error) from error

    def _wait_when_busy(self, seconds: int) -> None:
        if self._direct is not None:
            self._direct.execute(f"PRAGMA busy_timeout={seconds * 1000}").fetchall()

    def _failure(self, error: Exception) -> StoreError:
        fixes = {
            "SQLITE_FULL": "free some disk space",
            "SQLITE_BUSY": "close the other program that is writing to it",
            "SQLITE_NOTADB": "it is no SQLite file, so name another",
            "SQLITE_READONLY": "make the file and its folder writable",
        }
        fix = fixes.get(getattr(error, "sqlite_errorname", ""), "check the disk and the file")
        return StoreError(f"the database {self.path} failed ({error}): {fix}")
