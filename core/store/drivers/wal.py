"""Makes SQLite's commits durable, with one sync for all that are waiting."""

import asyncio
import os
from contextlib import suppress

from panelist.core.support.errors import StoreError


class WalSync:
    """Does what `synchronous=FULL` does, sync the log after a commit, but outside the write lock.

    SQLite holds no lock on the log itself, so opening and closing it here releases none.
    """

    def __init__(self, database: str) -> None:
        self._log = f"{os.path.realpath(database)}-wal"
        self._asked = self._done = 0
        self._running: asyncio.Task[None] | None = None

    async def wait(self) -> None:
        """Return once everything committed so far is on the disk."""
        self._asked += 1
        mine = self._asked
        while self._done < mine:  # a sync that was already under way may have missed our commit
            if self._running is None or self._running.done():
                self._running = asyncio.create_task(self._run())
            await asyncio.shield(self._running)

    async def _run(self) -> None:
        covered = self._asked
        try:
            await asyncio.to_thread(self._sync)
        except RuntimeError:  # the interpreter is exiting, and lends no more threads
            self._sync()
        self._done = covered

    def _sync(self) -> None:
        try:
            # With no log, the file has a rollback journal, and its commits sync themselves.
            with suppress(FileNotFoundError), open(self._log, "r+b", buffering=0) as log:
                os.fsync(log)
        except OSError as error:
            raise StoreError(f"cannot sync {self._log} ({error}): check the disk") from error
