"""The files that one turn can open: its room's attachments, and the agent's shared files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from panelist.core.chat.messages import Room
from panelist.core.files.errors import Unreadable
from panelist.core.files.pool import run_in_child
from panelist.core.files.queries import QueryError, QueryResult, TableFile, plain_name, run_query
from panelist.core.files.shared import SharedFiles
from panelist.core.store import Store
from panelist.core.store.attachments import StoredFile

_QUERY_SECONDS = 20
_MAX_QUERIED_CHARACTERS = 30_000_000


def by_name(attached: Sequence[StoredFile]) -> dict[str, StoredFile]:
    """Give each file the name by which `read_file` opens it. An older namesake ends in ` (2)`."""
    files: dict[str, StoredFile] = {}
    for file in attached:
        name, number = file.name, 1
        while name.casefold() in map(str.casefold, files):
            number += 1
            name = f"{file.name} ({number})"
        files[name] = file
    return files


@dataclass(frozen=True, slots=True)
class RoomFiles:
    store: Store
    room: Room
    attached: Sequence[StoredFile]
    """The newest comes first."""
    shared: SharedFiles
    pastes: Mapping[str, str] = field(default_factory=dict)
    """The long texts in the history, by the names under which their stubs offer them."""

    @property
    def tables(self) -> dict[str, StoredFile | Path]:
        """A table is named after its file. Of two with one name, the older ends in `_2`."""
        sources: list[tuple[str, StoredFile | Path]] = [
            (file.name, file) for file in self.attached if file.format != "text"
        ]
        tables: dict[str, StoredFile | Path] = {}
        for file_name, source in [*sources, *self.shared.tables.items()]:
            stem = name = PurePosixPath(file_name).stem or "table"
            number = 1
            while name.lower() in map(str.lower, tables):
                number += 1
                name = f"{stem}_{number}"
            tables[name] = source
        return tables

    async def text(self, name: str) -> str:
        """Return the whole text of an attachment or a paste. Its suffix may be left off."""
        files = by_name(self.attached)
        wanted = name.strip().casefold()
        for matches in (str.casefold, lambda known: PurePosixPath(known).stem.casefold()):
            for known, file in files.items():
                if matches(known) == wanted:
                    return await self.store.attachments.text(self.room, file)
            for known, text in self.pastes.items():
                if matches(known) == wanted:
                    return text
        known_names = ", ".join({**files, **self.pastes}) or "none"
        raise Unreadable(f"there is no file {name[:100]!r} here. The files: {known_names}")

    async def query(self, sql: str) -> QueryResult:
        """Run one SELECT over the tables that it names, or raise an error fit for the model."""
        tables = self.tables
        words = f"_{plain_name(sql).casefold()}_"
        named = {
            name: source
            for name, source in tables.items()
            if f"_{plain_name(name).casefold()}_" in words or not plain_name(name)
        }
        if not named and re.search(r"\bfrom\s+[^(\s]", sql, re.IGNORECASE) and "with_" not in words:
            known = ", ".join(f'"{name}"' for name in tables) or "none"
            raise QueryError(f"no such table. The tables: {known}")
        sizes = [source.size for source in named.values() if isinstance(source, StoredFile)]
        if sum(sizes) > _MAX_QUERIED_CHARACTERS:
            raise QueryError("these tables are too large for one query. Use fewer at a time")
        files = [await self._table_file(name, source) for name, source in named.items()]
        channel = self.room.top.key
        return await run_in_child(run_query, files, sql, channel=channel, seconds=_QUERY_SECONDS)

    async def _table_file(self, name: str, source: StoredFile | Path) -> TableFile:
        if isinstance(source, Path):
            return TableFile(name, source)
        return TableFile(name, await self.store.attachments.text(self.room, source), source.format)
