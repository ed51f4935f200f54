"""Finds out whether the database can still be trusted with a message."""

import asyncio
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

from panelist.core.store.drivers.database import Queries
from panelist.core.store.drivers.sqlite import Sqlite, is_damage

# A tiny write can still fit on a full disk, where an ordinary message with its task would not.
_TRIAL_BYTES = 32_000


class Health(Queries):
    async def try_writing(self) -> None:
        """Raise `StoreError` unless a write can be committed now. The write leaves no row."""
        if isinstance(self._db, Sqlite) and self._db.damage:
            raise self._db.damage.with_traceback(None)
        async with self._db.transaction("health", durable=True):
            await self._db.query(
                "INSERT INTO facts (key, value) VALUES ('health', :filler)",
                filler=secrets.token_hex(_TRIAL_BYTES // 2),  # Postgres cannot compress this away.
            )
            await self._db.query("DELETE FROM facts WHERE key = 'health'")

    async def look_for_damage(self) -> None:
        """Read all of a SQLite file, and raise `StoreError` if any of it is damaged.

        This uses a connection of its own, so that no room waits for it.
        """
        db = self._db
        if not isinstance(db, Sqlite) or db.path == ":memory:":
            return
        address = f"{Path(db.path).resolve().as_uri()}?mode=ro"
        connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        checking = asyncio.ensure_future(asyncio.to_thread(_first_fault, connection))
        with closing(connection):
            try:
                fault = await asyncio.shield(checking)
            finally:
                while not checking.done():  # This task was cancelled.
                    connection.interrupt()
                    await asyncio.wait([checking], timeout=0.05)
        if fault:
            raise db.record_damage(fault)


def _first_fault(connection: sqlite3.Connection) -> str:
    """Return SQLite's words for the first damage that it finds, or "" if it finds none."""
    try:
        [(finding,), *_] = connection.execute("PRAGMA integrity_check(1)").fetchall()
    except sqlite3.Error as error:
        return str(error) if is_damage(error) else ""
    return "" if finding == "ok" else str(finding).splitlines()[-1]
