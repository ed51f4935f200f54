"""Helpers for work on whole tables: the list of tables, and reading one a page at a time."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from panelist.core.store.drivers.database import Database, Row, placeholders

KEYS = {
    "rooms": ("key",),
    "messages": ("channel", "id"),
    "tasks": ("id",),
    "turns": ("id",),
    "parts": ("turn", "number"),
    "tool_calls": ("id",),
    "files": ("id",),
    "spend": ("day", "scope"),
    "agents": ("home", "name"),
    "passages": ("path", "number"),
    "notes": ("room", "number"),
    "usage": ("day", "channel", "person", "agent", "model"),
    "requests": ("id",),
    "schedules": ("channel", "name"),
    "uploads": ("id",),
    "attachments": ("channel", "message", "number"),
    "quotes": ("channel", "message"),
    "trigger_events": ("name", "key"),
    "decisions": ("id",),
    "votes": ("decision", "author"),
    "facts": ("key",),
}
"""Every table that holds an installation's data, with the columns of its unique key."""

MESSAGE_TABLES = ("attachments", "uploads", "quotes")
"""The tables whose rows belong to the message in their `channel` and `message` columns."""
TURN_TABLES = ("parts", "tool_calls", "files", "requests")
"""The tables whose rows belong to the turn in their `turn` column."""
LARGE_ROW_TABLES = ("attachments", "uploads", "files", "requests")
"""One of their rows may hold megabytes, so they are read one row at a time."""

PAGE = 100


async def pages(
    db: Database,
    source: str,
    columns: Sequence[str],
    key: Sequence[str],
    size: int = PAGE,
    /,
    **values: Any,
) -> AsyncIterator[Sequence[Row]]:
    """Yield the rows of `FROM source` in pages, ordered by `key`.

    `source` must end in a WHERE clause. The columns of `key` must be among `columns`, and unique.
    """
    select = f"SELECT {', '.join(columns)} FROM {source}"
    order = ", ".join(key)
    after_last_page = ""
    while True:
        rows = await db.query(f"{select} {after_last_page} ORDER BY {order} LIMIT {size}", **values)
        if not rows:
            return
        yield rows
        last_key = [rows[-1][columns.index(name)] for name in key]
        listed, last_values = placeholders(last_key, "after")
        after_last_page = f"AND ({order}) > ({listed})"
        values |= last_values
