"""Reads the text of Word and PowerPoint files."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from panelist.core.files.errors import damage_reported_as

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_SKIPPED = (
    # A second copy of each text box, for older programs.
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
    f"{_WORD}moveFrom",
    f"{_WORD}pPr",
)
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


def read_slides(data: bytes) -> str:
    """Return each slide's text, tables, chart data and speaker notes."""
    from pptx import Presentation

    slides = []
    with damage_reported_as("The file is not a presentation, or it is damaged. Save it again."):
        for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, 1):
            lines = list(_shape_texts(slide.shapes))
            notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
            if notes is not None and notes.text.strip():
                lines.append(f"Speaker notes: {notes.text}")
            if lines:
                slides.append("\n".join([f"[Slide {number}]", *lines]))
    return "\n\n".join(slides).replace("\v", "\n")


def _word_text(element: Any, part: Any) -> str:
    tag = element.tag
    if tag in (f"{_WORD}t", _MATH_TEXT):
        return element.text or ""
    if tag in _CHARACTERS:
        return _CHARACTERS[tag]
    if tag in _SKIPPED:
        return ""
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
    if tag == f"{_WORD}hyperlink" and element.get(_LINK_ID) in part.rels:
        return _with_address(text, part.rels[element.get(_LINK_ID)].target_ref)
    return text


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif shape.has_text_frame:
            yield from filter(str.strip, map(_slide_paragraph, shape.text_frame.paragraphs))
        elif getattr(shape, "has_table", False):
            for row in shape.table.rows:
                yield _table_row(cell.text for cell in row.cells)
        elif getattr(shape, "has_chart", False):
            for plot in shape.chart.plots:
                yield _table_row(["Chart", *plot.categories])
                for series in plot.series:
                    yield _table_row([series.name, *series.values])


def _slide_paragraph(paragraph: Any) -> str:
    text: str = paragraph.text
    for run in paragraph.runs:
        text = _with_address(text, run.hyperlink.address or "")
    return text


def _with_address(text: str, address: str) -> str:
    return text if address in text else f"{text} ({address})"


def _table_row(cells: Iterable[object]) -> str:
    texts = ("" if cell is None else " ".join(str(cell).split()) for cell in cells)
    return f"| {' | '.join(texts)} |"
