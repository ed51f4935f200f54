"""Clears erased text out of the bytes of a SQLite file, its full-text index and its WAL."""

import asyncio
import logging

from panelist.core.store.drivers.database import Database, Queries
from panelist.core.store.tasks import new_id
from panelist.core.support.errors import StoreError

log = logging.getLogger(__name__)

_DUE = "scrub-due"
_MERGE_PAGES = 200


class Scrub(Queries):
    """Scrubs SQLite. It does nothing on Postgres, where only the server's vacuum clears files."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._running: set[asyncio.Task[bool]] = set()

    async def request(self) -> None:
        """Scrub once the calling transaction commits. The request outlives a crash."""
        if self._db.dialect == "sqlite":
            await self._db.query(
                "INSERT OR REPLACE INTO facts VALUES (:key, :id)", key=_DUE, id=new_id()
            )
            self._db.after_commit(self._start)

    async def finish(self) -> bool:
        """Wait for the scrubs that are running. Return False if one of them failed."""
        return all(await asyncio.gather(*map(asyncio.shield, self._running)))

    async def if_due(self) -> bool:
        """Scrub if a request is open. Return False if that failed; the request then stays open."""
        query = self._db.query
        try:
            if due := await query("SELECT value FROM facts WHERE key = :key", key=_DUE):
                # A stopped discussion may still store the text of its preview, which would need
                # another scrub.
                still_stopping = await query(
                    """SELECT 1 FROM tasks WHERE state <> 'done' AND stopped = 1 UNION ALL
                       SELECT 1 FROM turns WHERE delivery = 'pending' AND state = 'stopped'"""
                )
                await self.flush(rebuild=True)
                if not still_stopping:
                    await query(
                        "DELETE FROM facts WHERE key = :key AND value = :id", key=_DUE, id=due[0][0]
                    )
        except StoreError as error:
            log.warning("Erased text may still be in the database's files: %s", error)
            return False
        return True

    async def flush(self, *, rebuild: bool = False) -> None:
        """Drop deleted words from the index, and old pages from the WAL.

        `secure_delete` zeroes a deleted row, but not a copy that the row left behind when its page
        was split. Only a `rebuild`, which rewrites the whole file, removes such copies.
        """
        if self._db.dialect != "sqlite":
            return
        # This is FTS5's "optimize" in small steps. A negative size starts it; a positive continues.
        size = -_MERGE_PAGES
        while await self._merge(size):
            size = _MERGE_PAGES
        if rebuild:
            await self._db.query("VACUUM")
        [(blocked, _, _)] = await self._db.query("PRAGMA wal_checkpoint(TRUNCATE)")
        if blocked:
            raise StoreError("another program is reading the database")

    async def _merge(self, size: int) -> bool:
        """Merge some pages of the index, and return whether there were any to merge."""
        query = self._db.query
        async with self._db.transaction("scrub"):
            [(before,)] = await query("SELECT total_changes()")
            await query(
                "INSERT INTO messages_index (messages_index, rank) VALUES ('merge', :size)",
                size=size,
            )
            [(after,)] = await query("SELECT total_changes()")
        return bool(after - before > 1)

    def _start(self) -> None:
        task = asyncio.create_task(self.if_due())
        self._running.add(task)
        task.add_done_callback(self._running.discard)
