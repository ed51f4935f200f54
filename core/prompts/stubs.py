"""Shortens the long pastes and files of other discussions to stubs that `read_file` can open."""

from collections.abc import Iterable, Mapping

from panelist.core.prompts.file_notes import read_notes, write_notes
from panelist.core.prompts.sizes import beginning
from panelist.core.store.history import Entry

LARGE_CHARACTERS = 4000
_STUB_CHARACTERS = 500


def is_large(entry: Entry) -> bool:
    return not entry.by_agent and len(entry.text) + len(entry.file_text) > LARGE_CHARACTERS


def stub_of(entry: Entry, names: Mapping[tuple[str, int], str]) -> Entry:
    """Return the entry with only the beginning of each long text. A small entry stays as it is.

    `names` has the name that opens each file, by its message's id and its number there.
    """
    if not is_large(entry):
        return entry
    text = _stub(entry.text, paste_name(entry)) if has_paste(entry) else entry.text
    notes = [
        note._replace(text=_stub(note.text, names.get((entry.id, number), note.name)))
        for number, note in enumerate(read_notes(entry.file_text))
    ]
    return entry._replace(text=text, file_text=write_notes(notes))


def texts_behind_stubs(entries: Iterable[Entry]) -> dict[str, str]:
    """Return the texts by the names that their stubs give."""
    texts = {}
    for entry in filter(is_large, entries):
        if has_paste(entry):
            texts[paste_name(entry)] = entry.text
        texts |= {note.name: note.text for note in read_notes(entry.file_text) if note.text}
    return texts


def has_paste(entry: Entry) -> bool:
    return len(entry.text) > LARGE_CHARACTERS


def paste_name(entry: Entry) -> str:
    return f"message-{entry.id}"


def _stub(text: str, name: str) -> str:
    if len(text) <= 2 * _STUB_CHARACTERS:
        return text
    return f'{beginning(text, _STUB_CHARACTERS)}\n(… open "{name}" with read_file for the rest)'
