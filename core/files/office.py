"""Reads the parts that Word and PowerPoint files have in common: links, charts and SmartArt."""

from collections.abc import Iterable
from typing import Any

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
"""It holds a second copy of a shape, for older programs."""
_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"


def with_link(text: str, link: Any, part: Any) -> str:
    """Add the address that the element `link` of the file's `part` points to."""
    key = link.get(f"{_RELATION}id")
    address = part.rels[key].target_ref if key in part.rels else ""
    return text if address in text else f"{text} ({address})"


def drawing_text(element: Any, part: Any) -> str:
    """Return the lines of the chart or SmartArt that the element stands for, or ""."""
    if element.tag == f"{_CHART}chart":
        drawing = _related_xml(part, element.get(f"{_RELATION}id"))
    elif element.tag == f"{_DIAGRAM}relIds":
        drawing = _related_xml(part, element.get(f"{_RELATION}dm"))
    else:
        return ""
    lines = [
        "".join(run.text or "" for run in paragraph.iter(f"{DRAWING}t"))
        for paragraph in drawing.iter(f"{DRAWING}p")
    ]
    last_categories = None
    for series in drawing.iter(f"{_CHART}ser"):
        categories = _points(series, "cat") or _points(series, "xVal")
        if categories != last_categories:
            lines.append(_table_row(["Chart", *categories]))
        last_categories = categories
        name = series.findtext(f"{_CHART}tx//{_CHART}v", "")
        lines.append(_table_row([name, *(_points(series, "val") or _points(series, "yVal"))]))
    return "".join(f"{line}\n" for line in lines if line.strip())


def _related_xml(part: Any, key: str) -> Any:
    from docx.oxml import parse_xml

    return parse_xml(part.rels[key].target_part.blob)


def _points(series: Any, tag: str) -> list[str]:
    """A chart leaves out its empty points, so each is placed by its index."""
    points: dict[int, str] = {}
    for point in series.iterfind(f"{_CHART}{tag}//{_CHART}pt"):
        points.setdefault(int(point.get("idx")), point.findtext(f"{_CHART}v", ""))
    return [points.get(index, "") for index in range(max(points, default=-1) + 1)]


def _table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
