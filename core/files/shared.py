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

_SMALL_FILE_CHARACTERS = 4000
_SMALL_FILES_TOTAL = 12_000
_PASSAGE_CHARACTERS = 1000
_HEADER_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class SharedFiles:
    """The shared files that were read and indexed."""

    names: dict[str, str] = field(default_factory=dict)
    """Maps each file's path in the index to the name that agents know it by."""
    small: dict[str, str] = field(default_factory=dict)
    """Maps the name of each file that fits in the prompt to its text."""

    @property
    def large(self) -> list[str]:
        """The names of the files that agents must search."""
        return [name for name in self.names.values() if name not in self.small]

    async def search(self, store: Store, words: str, limit: int) -> str:
        """Return the best `limit` passages, each under the name of its file."""
        found = await store.search.passages(list(self.names), words, limit)
        return "\n\n".join(f"From {self.names[path]}:\n{text}" for path, text in found)


async def load_shared_files(store: Store, paths: Sequence[Path]) -> SharedFiles:
    """Read the files and index all of them, since a small model searches even the small ones."""
    shared = SharedFiles()
    if not paths:
        return shared
    characters_left = _SMALL_FILES_TOTAL
    for path, name, text in await asyncio.to_thread(lambda: list(_read_all(paths))):
        digest = hashlib.sha256(text.encode()).hexdigest()
        await store.passages.index_file(path, digest, _split_into_passages(name, text))
        shared.names[path] = name
        if len(text) <= min(_SMALL_FILE_CHARACTERS, characters_left):
            shared.small[name] = text
            characters_left -= len(text)
    return shared


def _read_all(paths: Sequence[Path]) -> Iterator[tuple[str, str, str]]:
    """Yield the full path, the name and the text of each file.

    A file that the team file names must be readable. One that is only in a folder is skipped.
    """
    for path in paths:
        if path.is_dir():
            for name, file in _visible_files(path):
                try:
                    yield str(file.resolve()), name, _read(file)
                except Unreadable as error:
                    log.warning("The shared file %s is left out: %s", name, error)
        else:
            try:
                yield str(path.resolve()), path.name, _read(path)
            except Unreadable as error:
                cause = error if path.exists() else "there is no such file or folder"
                raise ConfigError(f"shared_files: cannot read {path}: {cause}") from None


def _visible_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield the relative name and the path of each file under `folder` that is not hidden."""
    for file in sorted(folder.rglob("*")):
        relative = file.relative_to(folder)
        is_hidden = any(part.startswith(".") for part in relative.parts)
        if file.is_file() and not is_hidden:
            yield relative.as_posix(), file


def _read(file: Path) -> str:
    if kind_of(file.name, "") != "document":
        raise Unreadable("use text, Markdown, CSV or PDF")
    try:
        return storable(read_document(file.name, "", file.read_bytes()))
    except OSError as error:
        raise Unreadable(error.strerror) from None


def _split_into_passages(name: str, text: str) -> list[str]:
    """Split the text for the index. Every passage of a table starts with the header row."""
    header = ""
    if name.lower().endswith((".csv", ".tsv")):
        header = text.partition("\n")[0][:_HEADER_CHARACTERS] + "\n"
    passages = []
    start = 0
    while start < len(text):
        end = _end_of_passage(text, start)
        passage = text[start:end].strip()
        passages.append(header + passage if start else passage)
        start = end
    return passages


def _end_of_passage(text: str, start: int) -> int:
    """Prefer the end of a paragraph, a line, a sentence or a word in the passage's second half."""
    limit = start + _PASSAGE_CHARACTERS
    if limit < len(text):
        for separator in ("\n\n", "\n", ". ", " "):
            position = text.rfind(separator, start + _PASSAGE_CHARACTERS // 2, limit)
            if position > 0:
                return position + 1
    return limit
