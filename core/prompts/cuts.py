"""Cuts one message to fit a prompt, and words what was left out for the person who sent it."""

from collections.abc import Mapping, Sequence

from panelist.core.prompts.file_notes import read_notes, write_notes
from panelist.core.prompts.sizes import beginning, fair_shares, shorten, tokens
from panelist.core.store.attachments import StoredFile
from panelist.core.store.history import Entry

_CUT_REMARK = "only the beginning"
_HEADING_TOKENS = 30


def body(entry: Entry) -> str:
    """Return the message's text, followed by the text of its files."""
    return f"{entry.text}\n{entry.file_text}".strip() if entry.file_text else entry.text


def fit(entry: Entry, limit: int) -> str:
    """Return the body within about `limit` tokens. Its text and each file get a fair share."""
    notes = read_notes(entry.file_text)
    if not notes or tokens(body(entry)) <= limit:
        return shorten(body(entry), limit)
    sizes = [tokens(entry.text), *(tokens(note.text) for note in notes)]
    text_share, *shares = fair_shares(sizes, limit - _HEADING_TOKENS * len(notes))
    for index, (note, share) in enumerate(zip(notes, shares, strict=True)):
        if note.text and share < sizes[index + 1]:
            remarks = note.remarks
            if _CUT_REMARK not in remarks:
                remarks = "; ".join(filter(None, (remarks, _CUT_REMARK)))
            characters = len(note.text) * share // sizes[index + 1]
            notes[index] = note._replace(remarks=remarks, text=beginning(note.text, characters))
    return f"{shorten(entry.text, text_share)}\n{write_notes(notes)}".strip()


def describe_cuts(
    entries: Sequence[Entry], shown: Mapping[str, str], stored: Sequence[StoredFile]
) -> list[str]:
    """Return a line for each text and file of the entries that is not `shown` whole."""
    lines = []
    for entry in entries:
        text = shown.get(entry.id, "")
        if not text and entry.text.strip():
            lines.append(f"- A message of {len(entry.text):,} characters beside the question")
        elif entry.text.strip() not in text:
            kept = len(text) - len(write_notes(read_notes(text)))
            lines.append(
                f"- The message: its middle was left out. About {max(kept, 0):,} of its "
                f"{len(entry.text):,} characters were read."
            )
        kept_sizes = [len(note.text) for note in read_notes(text)]
        whole_sizes = {file.number: file.size for file in stored if file.message == entry.id}
        for number, note in enumerate(read_notes(entry.file_text)):
            kept = kept_sizes[number] if number < len(kept_sizes) else 0
            whole = whole_sizes.get(number, len(note.text.rstrip()))
            if kept < whole:
                lines.append(f"- `{note.name}`: only its first {kept:,} of {whole:,} characters")
    return lines
