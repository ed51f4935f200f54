"""The tables as a whole: which there are, whose they are, and reading one a page at a time."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from panelist.core.store.drivers.database import Database, Row
from panelist.core.store.schema import version_of
from panelist.core.support.errors import ConfigError, StoreError

KEYS = {
    "rooms": ("key",),
    "messages": ("channel", "id"),
    "tasks": ("id",),
    "turns": ("id",),
    "parts": ("turn", "number"),
    "tool_calls": ("id",),
    "spend": ("day", "scope"),
    "agents": ("home", "name"),
    "passages": ("path", "number"),
    "facts": ("key",),
}
"""Every table that holds an installation's data, with its unique key."""

PAGE = 100
_NAMES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')",
    "postgres": """SELECT table_name FROM information_schema.tables
                   WHERE table_schema = current_schema()""",
}


async def table_names(db: Database) -> set[str]:
    return {name for (name,) in await db.query(_NAMES[db.dialect])}


async def format_of(db: Database, path: str) -> int:
    """The format of a SQLite file, or 0 if it is empty. Refuses a newer one, or another's."""
    try:
        names = await table_names(db)
    except StoreError as error:
        if getattr(error.__cause__, "sqlite_errorname", "") != "SQLITE_NOTADB":
            raise
        raise ConfigError(f"{path} is not a SQLite file; name another file") from None
    # Other programs have a table of this name too.
    numbered = await db.query("SELECT name, type FROM pragma_table_info('schema_version')")
    version = await version_of(db) if list(numbered) == [("version", "BIGINT")] else 0
    if names and not (version and {"rooms", "turns"} <= names):
        raise ConfigError(
            f"{path} is another program's database, not Panelist's; name another file"
        )
    return version


def places(values: Sequence[Any], prefix: str = "v") -> tuple[str, dict[str, Any]]:
    """A list of placeholders, and what goes in them."""
    named = {f"{prefix}{number}": value for number, value in enumerate(values)}
    return ", ".join(f":{name}" for name in named), named


async def pages(
    db: Database, source: str, columns: Sequence[str], key: Sequence[str], /, **values: Any
) -> AsyncIterator[Sequence[Row]]:
    """The rows of `FROM source`, which ends in a WHERE clause, in the order of a unique `key`."""
    order, onward = ", ".join(key), ""
    while rows := await db.query(
        f"SELECT {', '.join(columns)} FROM {source} {onward} ORDER BY {order} LIMIT {PAGE}",
        **values,
    ):
        yield rows
        listed, last = places([rows[-1][columns.index(name)] for name in key], "after")
        onward = f"AND ({order}) > ({listed})"
        values |= last
