"""Makes SQLite's commits durable. All commits that are waiting share one sync of the WAL."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from panelist.core.support.errors import StoreError


class WalSync:
    """Syncs the WAL after a commit, as `synchronous=FULL` does, but outside the write lock.

    docs/data.md compares the two. Closing a file releases the process's POSIX locks on it, which
    is safe here because SQLite holds no lock on the WAL itself.
    """

    def __init__(self, database: str) -> None:
        self._log = f"{os.path.realpath(database)}-wal"
        # Every acknowledgement waits for a sync, so a sync must not queue behind other work.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="panelist-sync")
        self._requested = 0
        self._completed = 0
        self._running: asyncio.Task[None] | None = None

    async def wait(self) -> None:
        """Return once everything committed so far is on the disk."""
        self._requested += 1
        our_request = self._requested
        # A sync that was already running may have missed our commit, so this can take two.
        while self._completed < our_request:
            if self._running is None or self._running.done():
                self._running = asyncio.create_task(self._run())
            await asyncio.shield(self._running)

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    async def _run(self) -> None:
        covered = self._requested
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._sync)
        except RuntimeError:  # The database is closing, or the interpreter is exiting.
            self._sync()
        self._completed = covered

    def _sync(self) -> None:
        try:
            # A database without a WAL has a rollback journal, and SQLite syncs those commits.
            with suppress(FileNotFoundError), open(self._log, "r+b", buffering=0) as log:
                os.fsync(log)
        except OSError as error:
            raise StoreError(f"cannot sync {self._log} ({error}): check the disk") from error
