"""The team's shared files: small ones go in the prompt, large ones in the full-text index."""

import asyncio
import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from panelist.core.files.documents import Unreadable, kind_of, read_document
from panelist.core.store import Store
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import storable

log = logging.getLogger(__name__)

_SMALL_FILE = 4000
_ALL_SMALL_FILES = 12_000
_PASSAGE = 1000


@dataclass(frozen=True, slots=True)
class SharedFiles:
    names: dict[str, str] = field(default_factory=dict)
    """Each file's path in the index, with the name that agents know it by."""
    small: dict[str, str] = field(default_factory=dict)
    """Name to text."""

    @property
    def large(self) -> list[str]:
        return [name for name in self.names.values() if name not in self.small]

    async def search(self, store: Store, words: str, limit: int) -> str:
        found = await store.search.passages(list(self.names), words, limit)
        return "\n\n".join(f"From {self.names[path]}:\n{text}" for path, text in found)


async def load_shared_files(store: Store, paths: Sequence[Path]) -> SharedFiles:
    """Read the files and index all of them, since a small model searches even the small ones."""
    shared = SharedFiles()
    if not paths:
        return shared
    room_left = _ALL_SMALL_FILES
    for path, name, text in await asyncio.to_thread(lambda: list(_read_all(paths))):
        digest = hashlib.sha256(text.encode()).hexdigest()
        await store.search.index_file(path, digest, _passages(name, text))
        shared.names[path] = name
        if len(text) <= min(_SMALL_FILE, room_left):
            shared.small[name] = text
            room_left -= len(text)
    return shared


def _read_all(paths: Sequence[Path]) -> Iterator[tuple[str, str, str]]:
    for path in paths:
        files = {path.name: path}
        if path.is_dir():
            inside = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*"))}
            files = {n: f for n, f in inside.items() if f.is_file() and "/." not in f"/{n}"}
        for name, file in files.items():
            try:
                if kind_of(name, "") != "document":
                    raise Unreadable("use text, Markdown, CSV or PDF")
                text = read_document(name, "", file.read_bytes())
            except (OSError, Unreadable) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                if file is path:
                    cause = cause if path.exists() else "there is no such file or folder"
                    raise ConfigError(f"shared_files: cannot read {path}: {cause}") from None
                log.warning("The shared file %s is left out: %s", name, cause)
            else:
                yield str(file.resolve()), name, storable(text)


def _passages(name: str, text: str) -> list[str]:
    """Cut at line ends where possible. A table's passages each repeat its header."""
    header = text.partition("\n")[0][:300] + "\n" if name.lower().endswith((".csv", ".tsv")) else ""
    passages, start = [], 0
    while start < len(text):
        end = start + _PASSAGE
        if end < len(text):
            cuts = (
                text.rfind(gap, start + _PASSAGE // 2, end) for gap in ("\n\n", "\n", ". ", " ")
            )
            end = next((cut + 1 for cut in cuts if cut > 0), end)
        passages.append((header if start else "") + text[start:end].strip())
        start = end
    return passages
