"""Opens a database with the driver that its location calls for."""

import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from panelist.core.store.drivers.database import Database
from panelist.core.store.drivers.sqlite import SQLITE_ENDINGS, Sqlite
from panelist.core.store.schema import format_of, migrate, version_of
from panelist.core.support.errors import ConfigError


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


async def connect(location: str) -> Database:
    """Connect without migrating.

    A SQLite file from a newer release, or from another program, is refused and left untouched.
    """
    if is_postgres(location):
        from panelist.core.store.drivers.postgres import Postgres

        return await Postgres.connect(location)
    db = await Sqlite.connect(location)
    try:
        await format_of(db, db.path)
        # Without this, every change to a row would leave the row's old text in the file.
        await db.query("PRAGMA secure_delete=ON")
    except BaseException:
        await db.close()
        raise
    return db


async def open_database(location: str) -> Database:
    """Connect, and create the tables or bring them up to date."""
    db = await connect(location)
    try:
        await migrate(db)
    except BaseException:
        await db.close()
        raise
    return db


@asynccontextmanager
async def existing_database(location: str) -> AsyncIterator[Database]:
    """Connect to a database that already has our tables. It is neither created nor migrated."""
    place = "that Postgres database" if is_postgres(location) else location
    missing = ConfigError(
        f"there is no data in {place}; run this in the gateway's folder, or set PANELIST_DATABASE"
    )
    if not is_postgres(location) and not os.path.isfile(location):
        raise missing
    db = await connect(location)
    try:
        if not await version_of(db):
            raise missing
        yield db
    finally:
        await db.close()


def is_panelist_file(path: Path) -> bool:
    """Return whether the file is a SQLite database with our tables. The file is only read."""
    address = f"{path.absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error:
        return False
    return names >= {"schema_version", "rooms", "turns", "passages"}


def remove_sqlite_file(path: Path) -> None:
    """Delete a closed SQLite database, with its WAL and other files."""
    for ending in SQLITE_ENDINGS:
        Path(f"{path}{ending}").unlink(missing_ok=True)
