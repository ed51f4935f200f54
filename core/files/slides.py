"""Reads the text of a PowerPoint file."""

import io
from typing import Any

from panelist.core.files.errors import damage_reported_as
from panelist.core.files.office import DRAWING, FALLBACK, MATH_TEXT, drawing_text, with_link


def read_slides(data: bytes) -> str:
    """Return each slide's text, tables, chart data and speaker notes.

    It walks the XML, because python-pptx's own shapes leave out SmartArt and any text beside an
    equation, and fail on a 3-D chart.
    """
    from pptx import Presentation

    slides = []
    with damage_reported_as("The file is not a presentation, or it is damaged. Save it again."):
        for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, 1):
            text = _slide_text(slide.element, slide.part)
            notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
            if notes is not None and notes.text.strip():
                text += f"Speaker notes: {notes.text}"
            if text:
                slides.append(f"[Slide {number}]\n{text.rstrip()}")
    return "\n\n".join(slides).replace("\v", "\n")


def _slide_text(element: Any, part: Any) -> str:
    tag = element.tag
    if tag in (f"{DRAWING}t", MATH_TEXT):
        return element.text or ""
    if tag == f"{DRAWING}br":
        return "\n"
    if tag == FALLBACK:
        return ""
    text = drawing_text(element, part) or "".join(_slide_text(child, part) for child in element)
    if tag == f"{DRAWING}p":
        return f"{text}\n" if text.strip() else ""
    if tag == f"{DRAWING}tc":
        return f" {' '.join(text.split())} |"
    if tag == f"{DRAWING}tr":
        return f"|{text}\n"
    link = element.find(f"{DRAWING}rPr/{DRAWING}hlinkClick")
    return text if link is None else with_link(text, link, part)
