"""How a message's files appear in the history: each as a line in brackets, then its text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

FILE = "a file"
PICTURE = "a picture"
VOICE = "a voice clip"
UNREAD = "a file that could not be read"

_HEADING = re.compile(
    rf"^\(shared ({UNREAD}|{FILE}|{PICTURE}|{VOICE}): ([^;\n]*)(?:; (.*))?\)$\n?", re.MULTILINE
)


class FileNote(NamedTuple):
    kind: str
    name: str
    remarks: str = ""
    text: str = ""


def safe_name(name: str) -> str:
    """Return a file's name as it can stand in a note, and between backticks in a notice."""
    return " ".join(name.replace("`", "'").replace(";", ",").split())[:100]


def write_notes(notes: Iterable[FileNote]) -> str:
    lines = []
    for note in notes:
        remarks = f"; {note.remarks}" if note.remarks else ""
        lines.append(f"(shared {note.kind}: {note.name}{remarks})")
        if note.text:  # A line of the file must not pass for the start of another file.
            lines.append(re.sub(r"(?m)^(?=\(shared )", " ", note.text))
    return "\n".join(lines)


def read_notes(file_text: str) -> list[FileNote]:
    """Undo `write_notes`."""
    headings = list(_HEADING.finditer(file_text))
    ends = [heading.start() - 1 for heading in headings[1:]] + [len(file_text)]
    return [
        FileNote(heading[1], heading[2], heading[3] or "", file_text[heading.end() : end])
        for heading, end in zip(headings, ends, strict=False)
    ]
