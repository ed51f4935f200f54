"""The SQLite driver: one connection, WAL, one transaction at a time."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self, cast

import aiosqlite

from panelist.core.errors import ConfigError, StoreError
from panelist.core.store.database import Database, Row

# Short enough that a locked database fails a slash command within its three seconds.
_BUSY_SECONDS = 2.0


class Sqlite(Database):
    dialect = "sqlite"
    shared = False

    def __init__(self, connection: aiosqlite.Connection, path: str) -> None:
        self.path = path
        self._connection = connection
        self._lock = asyncio.Lock()
        self._owner: asyncio.Task[Any] | None = None
        self._after_commit: list[Callable[[], None]] = []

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
            connection = await aiosqlite.connect(path, isolation_level=None, timeout=_BUSY_SECONDS)
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(
                f"cannot open the database {path} ({error}); name a file in a writable folder"
            ) from None
        return cls(connection, path)

    async def query(self, sql: str, /, **values: Any) -> Sequence[Row]:
        if self._owner is asyncio.current_task():
            return await self._run(sql, values)
        async with self._lock:
            return await self._run(sql, values)

    @asynccontextmanager
    async def transaction(self, lock: str, *, durable: bool = False) -> AsyncIterator[None]:
        if self._owner is asyncio.current_task():
            yield
            return
        async with self._lock:
            self._owner = asyncio.current_task()
            actions = self._after_commit = []
            try:
                await self._begin(durable)
                yield
                await self._run("COMMIT", {})
            except BaseException as error:
                # Queued at once on the connection's thread, so it runs even if we are cancelled.
                with suppress(sqlite3.Error, ValueError):
                    await self._connection.rollback()
                # A cancelled COMMIT may have gone through, and a needless wake-up is harmless.
                if not isinstance(error, asyncio.CancelledError):
                    actions.clear()
                raise
            finally:
                self._owner = None
                for action in actions:
                    action()

    def after_commit(self, action: Callable[[], None]) -> None:
        if self._owner is asyncio.current_task():
            self._after_commit.append(action)
        else:
            action()

    async def close(self) -> None:
        async with self._lock:
            await self._connection.close()

    async def _begin(self, durable: bool) -> None:
        level = "FULL" if durable else "NORMAL"
        try:
            await self._connection.executescript(f"PRAGMA synchronous={level}; BEGIN IMMEDIATE")
        except (sqlite3.Error, ValueError) as error:
            raise self._failure(error) from error

    async def _run(self, sql: str, values: dict[str, Any]) -> Sequence[Row]:
        try:
            return cast("list[Row]", await self._connection.execute_fetchall(sql, values))
        except (sqlite3.Error, ValueError) as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> StoreError:
        fixes = {
            "SQLITE_FULL": "free some disk space",
            "SQLITE_BUSY": "close the other program that is writing to it",
            "SQLITE_NOTADB": "it is no SQLite file, so name another",
            "SQLITE_READONLY": "make the file and its folder writable",
        }
        fix = fixes.get(getattr(error, "sqlite_errorname", ""), "check the disk and the file")
        return StoreError(f"the database {self.path} failed ({error}): {fix}")
