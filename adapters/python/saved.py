"""The database at an agency's `settings_path`. Any other kind of file there is left unchanged."""

from collections.abc import Sequence
from pathlib import Path

from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.store.connecting import is_panelist_file
from panelist.core.support.errors import ConfigError

_MADE_BY_AGENCY = "made-by-agency"


async def open_saved(path: Path) -> Store:
    new = not path.exists() or (path.is_file() and path.stat().st_size == 0)
    if not new and not is_panelist_file(path):
        raise ConfigError(
            f"settings_path: {path} is not a Panelist database, and was left as it is; "
            "name a file that does not exist yet"
        )
    store = await Store.open(path)
    if new:
        await store.key_values.set(_MADE_BY_AGENCY, "yes")
    return store


async def can_remove_file(store: Store, room: Room) -> bool:
    """Whether an agency made this database, and no other agency has history in it."""
    if not await store.key_values.get(_MADE_BY_AGENCY):
        return False
    rooms = await store.history.rooms_with_messages()
    # The web rooms come from the agency's own `demo_gradio`.
    return all(other == room or other.platform == "web" for other in rooms)


async def erase_agency(store: Store, room: Room, shared_files: Sequence[Path]) -> None:
    """Erase one agency's history and the index of its shared files."""
    await store.erasure.room(room)
    roots = [path.resolve() for path in shared_files]
    for indexed in await store.passages.paths():
        if any(Path(indexed).is_relative_to(root) for root in roots):
            await store.passages.forget_file(indexed)
