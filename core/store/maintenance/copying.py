"""Copies a whole installation between SQLite and Postgres, in either direction."""

from collections.abc import Sequence
from hashlib import blake2b

from panelist.core.store.connecting import connect
from panelist.core.store.drivers.database import Database, Row, placeholders
from panelist.core.store.schema import VERSION, migrate, table_names, version_of
from panelist.core.store.tables import KEYS, LARGE_ROW_TABLES, PAGE, pages
from panelist.core.support.errors import ConfigError, StoreError


async def copy_into(location: str, source: Database) -> dict[str, int]:
    """Copy every table into an empty database, and return the number of rows in each.

    The rows are read back and compared before the commit. After any failure, no row is kept.
    """
    if await version_of(source) != VERSION:
        raise ConfigError("the database is not up to date; run `panelist migrate` first")
    target = await connect(location)
    try:
        await _require_empty(target)
        await migrate(target)
        sqlite = source if source.dialect == "sqlite" else target
        async with source.snapshot(), target.transaction("schema", durable=True):
            await _require_empty(target)
            return {
                table: await _copy(table, await _columns(sqlite, table), source, target)
                for table in KEYS
            }
    finally:
        await target.close()


async def _require_empty(db: Database) -> None:
    """Accept a database with no tables, or with our own tables and no rows in them."""
    used = sorted(await table_names(db))
    if await version_of(db) > 0:
        used = [table for table in used if table in KEYS and await _has_rows(db, table)]
    if used:
        raise ConfigError(
            f"the target database is not empty (see its table {used[0]}), so nothing was copied; "
            "create a new database and name that"
        )


async def _has_rows(db: Database, table: str) -> bool:
    return bool(await db.query(f"SELECT 1 FROM {table} LIMIT 1"))


async def _columns(sqlite: Database, table: str) -> list[str]:
    """Return the columns to copy. `row_id` only serves SQLite's search index, so it is left out."""
    rows = await sqlite.query("SELECT name FROM pragma_table_info(:table)", table=table)
    return [name for (name,) in rows if name != "row_id"]


async def _copy(table: str, columns: list[str], source: Database, target: Database) -> int:
    size = 1 if table in LARGE_ROW_TABLES else PAGE
    count = checksum = 0
    async for rows in pages(source, f"{table} WHERE TRUE", columns, KEYS[table], size):
        tuples: list[str] = []
        values: dict[str, object] = {}
        for number, row in enumerate(rows):
            listed, named = placeholders(row, f"r{number}c")
            tuples.append(f"({listed})")
            values |= named
        await target.query(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES {', '.join(tuples)}", **values
        )
        count += len(rows)
        checksum += _checksum(rows)
    async for rows in pages(target, f"{table} WHERE TRUE", columns, KEYS[table], size):
        checksum -= _checksum(rows)
    if checksum:
        raise StoreError(
            f"the table {table} read back differently, so nothing was copied; "
            "use a UTF-8 database that nothing else writes to"
        )
    return count


def _checksum(rows: Sequence[Row]) -> int:
    """Add up the rows' hashes. A sum ignores order, and the two databases sort text differently."""
    return sum(int.from_bytes(blake2b(ascii(tuple(row)).encode()).digest()) for row in rows)
