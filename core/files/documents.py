"""Turns a document into text. This blocks, so other folders call it through `reading.py`.

A file can come from anyone, so its content counts for more than its name and media type.
"""

from collections.abc import Callable
from typing import NamedTuple

from panelist.core.files.errors import Unreadable
from panelist.core.files.kinds import format_of
from panelist.core.files.pdf import read_pdf
from panelist.core.files.slides import read_slides
from panelist.core.files.text import normalise, read_text
from panelist.core.files.word import read_word
from panelist.core.files.workbooks import has_uncalculated_formulas, read_workbook

_ZIP_START = b"PK\x03\x04"
_OLE_START = b"\xd0\xcf\x11\xe0"  # Office before 2007, and any Office file with a password
_UNCALCULATED = (
    "The workbook was saved without calculating its formulas, so they may read as empty or 0. "
    "Open it in a spreadsheet program, save it and send it again."
)


class Document(NamedTuple):
    text: str
    """It has `\\n` line endings."""
    format: str = "text"
    """`text`, or for tables `csv` or `workbook`."""
    encoding: str = ""
    """The legacy encoding that was guessed, if any."""
    left_out: str = ""
    """A sentence on what was not read, if anything."""


def read_document(name: str, media_type: str, data: bytes) -> Document:
    document = _reader_for(name, media_type, data)(data)
    text = normalise(document.text)
    if not text.strip():
        if data.startswith(_ZIP_START):
            raise Unreadable("The file holds no text. If it holds pictures, send those.")
        raise Unreadable("The file is empty. Check it and send it again.")
    return document._replace(text=text)


def is_plain_text(name: str, media_type: str, data: bytes) -> bool:
    return _reader_for(name, media_type, data) in (_text, _csv)


def _reader_for(name: str, media_type: str, data: bytes) -> Callable[[bytes], Document]:
    claimed = format_of(name, media_type)
    if not data:
        return _text
    if claimed == "pdf" or data.startswith(b"%PDF-"):
        return _pdf
    if claimed in ("word", "slides"):
        if data.startswith(_OLE_START):
            raise Unreadable(
                "The file has a password, or is in the format of before 2007. "
                "Save it again as .docx or .pptx, without a password."
            )
        return _word if claimed == "word" else _slides
    if claimed in ("workbook", "csv"):
        # Many programs export a CSV as .xls, and people rename workbooks to .csv.
        return _workbook if data.startswith((_ZIP_START, _OLE_START)) else _csv
    return _text


def _text(data: bytes) -> Document:
    text, encoding = read_text(data)
    return Document(text, encoding=encoding)


def _csv(data: bytes) -> Document:
    return _text(data)._replace(format="csv")


def _pdf(data: bytes) -> Document:
    text, left_out = read_pdf(data)
    return Document(text, left_out=left_out)


def _word(data: bytes) -> Document:
    return Document(read_word(data))


def _slides(data: bytes) -> Document:
    return Document(read_slides(data))


def _workbook(data: bytes) -> Document:
    text = read_workbook(data)
    left_out = _UNCALCULATED if has_uncalculated_formulas(data) else ""
    return Document(text, "workbook", left_out=left_out)
