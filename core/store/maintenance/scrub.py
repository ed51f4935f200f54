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
    """Does nothing on Postgres, whose files only its own vacuum can clear."""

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
        """Wait for the scrubs under way. False if one of them failed."""
        return all(await asyncio.gather(*map(asyncio.shield, self._running)))

    async def if_due(self) -> bool:
        """Carry out an open request. False if that failed, in which case it stays open."""
        query = self._db.query
        try:
            if due := await query("SELECT value FROM facts WHERE key = :key", key=_DUE):
                # A stopped discussion stores the last of its preview as it winds up.
                winding_up = await query(
                    """SELECT 1 FROM tasks WHERE state <> 'done' AND stopped = 1 UNION ALL
                       SELECT 1 FROM turns WHERE delivery = 'pending' AND state = 'stopped'"""
                )
                await self.flush(rebuild=True)
                if not winding_up:
                    await query(
                        "DELETE FROM facts WHERE key = :key AND value = :id", key=_DUE, id=due[0][0]
                    )
        except StoreError as error:
            log.warning("Erased text may still be in the database's files: %s", error)
            return False
        return True

    async def flush(self, *, rebuild: bool = False) -> None:
        """Drop deleted words from the index, and old pages from the WAL.

        `secure_delete` zeroes a deleted row, but not the copy that it left behind when a page was
        once split. Only a `rebuild`, which writes the whole file anew, removes those.
        """
        if self._db.dialect != "sqlite":
            return
        # The index's "optimize" in steps: a negative size begins it, and a positive one goes on.
        size = -_MERGE_PAGES
        while await self._merge(size):
            size = _MERGE_PAGES
        if rebuild:
            await self._db.query("VACUUM")
        if (await self._db.query("PRAGMA wal_checkpoint(TRUNCATE)"))[0][0]:
            raise StoreError("another program is reading the database")

    async def _merge(self, size: int) -> bool:
        """Whether there was anything to do."""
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
