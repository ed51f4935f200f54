"""Reads the text of a Word file."""

import io
import re
from typing import Any

from panelist.core.files.errors import damage_reported_as
from panelist.core.files.office import FALLBACK, MATH_TEXT, drawing_text, with_link

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SKIPPED = (FALLBACK, f"{_WORD}moveFrom", f"{_WORD}pPr")
_LINK_FIELD = re.compile(r'HYPERLINK "([^"]+)"')
_CHARACTERS = {
    f"{_WORD}tab": "\t",
    f"{_WORD}br": "\n",
    f"{_WORD}cr": "\n",
    f"{_WORD}noBreakHyphen": "-",
}
_SIDE_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")


def read_word(data: bytes) -> str:
    """Return the body with tracked changes accepted, then headers, footnotes and comments.

    It walks the XML, because python-docx's own paragraphs leave out tracked insertions, form
    fields and text boxes.
    """
    from docx.oxml import parse_xml
    from docx.package import Package

    with damage_reported_as("The file is not a Word document, or it is damaged. Save it again."):
        main = Package.open(io.BytesIO(data)).main_document_part
        sections = [_word_text(parse_xml(main.blob), main).strip()]
        for relation in main.rels.values():
            kind = relation.reltype.rpartition("/")[2]
            if kind in _SIDE_PARTS:
                part = relation.target_part
                if text := _word_text(parse_xml(part.blob), part).strip():
                    sections.append(f"[{kind.capitalize()}]\n{text}")
    return "\n\n".join(dict.fromkeys(sections))


def _word_text(element: Any, part: Any) -> str:
    tag = element.tag
    if tag in (f"{_WORD}t", MATH_TEXT):
        return element.text or ""
    if tag in _CHARACTERS:
        return _CHARACTERS[tag]
    if tag in _SKIPPED:
        return ""
    if tag == f"{_WORD}instrText":  # A pasted link is often a field, which comes before its text.
        return "".join(f"({address}) " for address in _LINK_FIELD.findall(element.text or ""))
    if drawn := drawing_text(element, part):
        return f"\n{drawn}"
    pieces = [_word_text(child, part) for child in element]
    text = "".join(pieces)
    if tag == f"{_WORD}p":
        is_list_item = element.find(f"{_WORD}pPr/{_WORD}numPr") is not None
        return f"- {text}\n" if is_list_item else f"{text}\n"
    if tag == f"{_WORD}tc":
        span = element.find(f"{_WORD}tcPr/{_WORD}gridSpan")
        merged_cells = 0 if span is None else int(span.get(f"{_WORD}val")) - 1
        return f" {' '.join(text.split())} |" + " |" * merged_cells
    if tag == f"{_WORD}tr":
        return f"|{text}\n"
    return with_link(text, element, part) if tag == f"{_WORD}hyperlink" else text
