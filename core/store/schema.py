"""The format of the database, and the migrations that bring it up to date.

Migrations are numbered and only go forward. A released one is never edited. `migrations/NNN.sql`
runs on both databases, followed by `NNN.sqlite.sql` or `NNN.postgres.sql`.
"""

import re
import sqlite3
from collections.abc import Iterator
from importlib.resources import files

from panelist.core.store.drivers.database import Database
from panelist.core.store.drivers.sqlite import sqlite_error_name
from panelist.core.support.errors import ConfigError, StoreError

VERSION = 2

# SQLite's full-text index needs a row number that VACUUM does not change.
_ROW_ID = {"sqlite": "row_id INTEGER PRIMARY KEY,", "postgres": ""}
_TABLE_NAMES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')",
    # Unlike information_schema, these also list tables that this user may not read.
    "postgres": """SELECT tablename FROM pg_tables WHERE schemaname = current_schema()
                   UNION SELECT viewname FROM pg_views WHERE schemaname = current_schema()""",
}


async def table_names(db: Database) -> set[str]:
    """Return the names of all tables and views, whichever program made them."""
    return {name for (name,) in await db.query(_TABLE_NAMES[db.dialect])}


async def version_of(db: Database) -> int:
    """Return the format of the database, or 0 if it is new. A newer format is refused."""
    if "schema_version" not in await table_names(db):
        return 0
    [(version,)] = await db.query("SELECT coalesce(max(version), 0) FROM schema_version")
    if version > VERSION:
        raise ConfigError(
            f"the database has format {version}, from a newer Panelist; this one reads up to "
            f"{VERSION}. Upgrade Panelist, or restore an older backup"
        )
    return int(version)


async def format_of(db: Database, path: str) -> int:
    """Like `version_of`, for a SQLite file that may belong to another program, which is refused."""
    try:
        names = await table_names(db)
    except StoreError as error:
        if sqlite_error_name(error.__cause__) != "SQLITE_NOTADB":
            raise
        raise ConfigError(
            f"{path} is not a SQLite file; name another file. If it was Panelist's database, it is "
            "damaged: run `panelist restore BACKUP --force`"
        ) from None
    # Other programs also have a table called schema_version, so its columns are checked.
    columns = await db.query("SELECT name, type FROM pragma_table_info('schema_version')")
    version = await version_of(db) if list(columns) == [("version", "BIGINT")] else 0
    is_ours = version > 0 and {"rooms", "turns"} <= names
    if names and not is_ours:
        raise ConfigError(
            f"{path} is another program's database, not Panelist's; name another file"
        )
    return version


async def migrate(db: Database) -> None:
    """Bring the database up to `VERSION`. Each step commits together with its version row."""
    version = await version_of(db)
    if db.dialect == "sqlite":
        await db.query("PRAGMA journal_mode=WAL")
    for step in range(version + 1, VERSION + 1):
        async with db.transaction("schema", durable=True):
            if await version_of(db) >= step:  # Another process got there first.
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
        without_comments = re.sub(r"--.*", "", file.read_text("utf-8"))
        script = without_comments.replace("{row_id}", _ROW_ID[dialect])
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
