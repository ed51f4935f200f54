"""The database at an agency's `settings_path`. A file that is not ours is never touched."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.support.errors import ConfigError

_OUR_TABLES = {"schema_version", "rooms", "turns", "passages"}
_MADE_HERE = "made-by-agency"


async def open_saved(path: Path) -> Store:
    new = not path.exists() or (path.is_file() and path.stat().st_size == 0)
    if not new and not _tables(path) >= _OUR_TABLES:
        raise ConfigError(
            f"settings_path: {path} is not a Panelist database, and was left as it is; "
            "name a file that does not exist yet"
        )
    store = await Store.open(path)
    if new:
        await store.facts.set(_MADE_HERE, "yes")
    return store


async def forget(store: Store, room: Room, shared_files: Sequence[Path]) -> bool:
    """Erase one agency. True if the file was made for it and holds nobody else's history."""
    used = await store.db.query("SELECT DISTINCT room FROM messages WHERE kind <> 'gone'")
    rooms = {Room.parse(key) for (key,) in used}
    if await store.facts.get(_MADE_HERE) and all(r == room or r.platform == "web" for r in rooms):
        return True
    await store.erasure.room(room)
    roots = [path.resolve() for path in shared_files]
    for (indexed,) in await store.db.query("SELECT DISTINCT path FROM passages"):
        if any(Path(indexed).is_relative_to(root) for root in roots):
            await store.search.forget_file(indexed)
    return False


def remove(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)


def _tables(path: Path) -> set[str]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error:
        return set()
