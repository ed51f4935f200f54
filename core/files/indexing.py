"""Cuts shared files into passages and adds them to the full-text index, in small steps."""

import asyncio
import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential

from panelist.core.files.tables import header_line
from panelist.core.files.workbooks import split_sheets
from panelist.core.store import Store
from panelist.core.support.errors import StoreError

_PASSAGE_CHARACTERS = 1000
_HEADER_CHARACTERS = 300
# A step holds the database's write lock, for which every room's work waits.
_STEP_PASSAGES = 50
_BACKGROUND_PAUSE_SECONDS = 0.005


class SharedFile(NamedTuple):
    path: Path
    name: str
    text: str
    format: str


async def index_files(
    store: Store, files: Sequence[SharedFile], done: asyncio.Event | None = None
) -> None:
    """Index the files that have changed. Small ones too, since a small model searches those.

    With `done`, it works in the background: it pauses between steps, outlasts a failing database,
    and sets the event at the end.
    """
    if done is None:
        for file in files:
            await _index(store, file, pause=0)
        return
    for file in files:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(StoreError), wait=wait_exponential(max=60)
        )
        await retrying(_index, store, file, pause=_BACKGROUND_PAUSE_SECONDS)
    done.set()


async def _index(store: Store, file: SharedFile, pause: float) -> None:
    path = str(file.path)
    digest = await asyncio.to_thread(lambda: hashlib.sha256(file.text.encode()).hexdigest())
    if await store.passages.is_indexed(path, digest):
        return
    while await store.passages.forget_other_versions(path, digest, _STEP_PASSAGES):
        await asyncio.sleep(pause)
    passages = enumerate(_passages(file))
    # The first passage marks the file as complete, so it is stored last.
    first = list(islice(passages, 1))
    while step := list(islice(passages, _STEP_PASSAGES)):
        await store.passages.add(path, digest, step)
        await asyncio.sleep(pause)
    await store.passages.add(path, digest, first)


def _passages(file: SharedFile) -> Iterator[str]:
    """Every passage of a table starts with the names of its columns."""
    if file.format == "workbook":
        for sheet, table in split_sheets(file.text).items():
            for passage in _split(table, header_line(table)):
                yield f"[Sheet: {sheet}]\n{passage}"
    else:
        yield from _split(file.text, header_line(file.text) if file.format == "csv" else "")


def _split(text: str, header: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = _end_of_passage(text, start)
        passage = text[start:end].strip()
        yield f"{header[:_HEADER_CHARACTERS]}\n{passage}" if start and header else passage
        start = end


def _end_of_passage(text: str, start: int) -> int:
    """Prefer the end of a paragraph, a line, a sentence or a word in the passage's second half."""
    limit = start + _PASSAGE_CHARACTERS
    if limit < len(text):
        for separator in ("\n\n", "\n", ". ", " "):
            position = text.rfind(separator, start + _PASSAGE_CHARACTERS // 2, limit)
            if position > 0:
                return position + 1
    return limit
