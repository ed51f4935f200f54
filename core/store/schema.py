"""Numbered, forward-only migrations. A released one is never edited.

`migrations/NNN.sql` runs on both databases, then `NNN.sqlite.sql` or `NNN.postgres.sql`.
"""

import re
import sqlite3
from collections.abc import Iterator
from importlib.resources import files

from panelist.core.store.drivers.database import Database
from panelist.core.support.errors import ConfigError

VERSION = 1

# SQLite's full-text index needs a row number that VACUUM keeps.
_ROW_ID = {"sqlite": "row_id INTEGER PRIMARY KEY,", "postgres": ""}
_TABLES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
    "postgres": "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()",
}


async def version_of(db: Database) -> int:
    """The format of the database, or 0 if it is new. A newer one than ours is refused."""
    if "schema_version" not in {row[0] for row in await db.query(_TABLES[db.dialect])}:
        return 0
    version: int = (await db.query("SELECT coalesce(max(version), 0) FROM schema_version"))[0][0]
    if version > VERSION:
        raise ConfigError(
            f"the database has format {version}, from a newer Panelist; this one reads up to "
            f"{VERSION}. Upgrade Panelist, or restore an older backup"
        )
    return version


async def migrate(db: Database) -> None:
    """Bring the database up to `VERSION`, each step committed with its version row."""
    version = await version_of(db)
    if db.dialect == "sqlite":
        await db.query("PRAGMA journal_mode=WAL")
    for step in range(version + 1, VERSION + 1):
        async with db.transaction("schema", durable=True):
            if await version_of(db) >= step:  # another process got there first
                continue
            await db.query("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT PRIMARY KEY)")
            for statement in _statements(step, db.dialect):
                await db.query(statement)
            await db.query("INSERT INTO schema_version VALUES (:step)", step=step)


def _statements(step: int, dialect: str) -> Iterator[str]:
    folder = files("panelist.core.store") / "migrations"
    for file in (folder / f"{step:03}.sql", folder / f"{step:03}.{dialect}.sql"):
        if not file.is_file():
            continue
        statement = ""
        script = re.sub(r"--.*", "", file.read_text("utf-8")).replace("{row_id}", _ROW_ID[dialect])
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
