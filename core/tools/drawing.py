"""Draws a chart. `draw` runs in a child process, so the gateway never imports matplotlib."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from panelist.core.tools.tool import ToolError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = ("bar", "line", "scatter", "pie")
_MOST_SERIES = 10
_MOST_LABELS = {"bar": 60, "pie": 12}
_MOST_TICKS = 20
_UPRIGHT_LABEL_CHARACTERS = 70


class Series(NamedTuple):
    x_name: str
    x: list[Any]
    values: list[tuple[str, list[float]]]
    """Each series' name and its numbers. An empty cell is NaN, which leaves a gap."""


def checked_series(kind: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Series:
    """Return the query's result as series, or raise `ToolError` if it would draw a wrong chart."""
    if not rows:
        raise ToolError("the query gives no rows")
    if not 2 <= len(columns) <= (2 if kind == "pie" else _MOST_SERIES + 1):
        numbers = "one column" if kind == "pie" else f"1 to {_MOST_SERIES} columns"
        raise ToolError(f"a {kind} chart needs a column of labels, then {numbers} of numbers")
    if len(rows) > _MOST_LABELS.get(kind, len(rows)):
        raise ToolError(f"a {kind} chart shows at most {_MOST_LABELS[kind]} rows; group them")
    x, *cells = (list(column) for column in zip(*rows, strict=True))
    values = [
        (name, _numbers(name, column)) for name, column in zip(columns[1:], cells, strict=True)
    ]
    if kind == "pie":
        shares = values[0][1]
        if not (all(share >= 0 for share in shares) and any(shares)):
            raise ToolError("a pie chart needs numbers of 0 or more; use a bar chart")
    return Series(columns[0], x, values)


def _numbers(name: str, cells: Sequence[Any]) -> list[float]:
    for cell in cells:
        if not isinstance(cell, int | float | None):
            raise ToolError(
                f"the column {name} has the text {cell!r:.40}, where a number is needed"
            )
    return [math.nan if cell is None else cell for cell in cells]


def draw(kind: str, title: str, series: Series) -> bytes:
    """Return the chart as a PNG."""
    import matplotlib
    from matplotlib.figure import Figure

    # A label is text: two dollar signs in it must not start a formula.
    matplotlib.rcParams["text.parse_math"] = False
    matplotlib.rcParams["font.family"] = _fonts_for(f"{title}{series}")
    figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(textwrap.fill(title[:200], 70))
    if kind == "pie":
        axes.pie(series.values[0][1], labels=_labels(series), autopct="%.1f%%", startangle=90)
    else:
        _plot(axes, kind, series)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph .* missing")
        try:
            figure.savefig(picture, format="png")
        except UserWarning:
            raise ToolError(
                "no installed font has some letters of the labels or the title. Use Latin ones, "
                "or ask the owner to install the Noto fonts"
            ) from None
    return picture.getvalue()


def _fonts_for(text: str) -> list[str]:
    """The font that comes with matplotlib lacks many scripts, so installed ones stand behind it."""
    from matplotlib.font_manager import get_font_names

    if text.isascii():
        return ["DejaVu Sans"]
    others = [name for name in get_font_names() if name.startswith(("Noto Sans", "WenQuanYi"))]
    return ["DejaVu Sans", *sorted(others)]


def _plot(axes: "Axes", kind: str, series: Series) -> None:
    x = None if kind == "bar" else _on_a_scale(series.x)
    places = x or list(range(len(series.x)))
    width = 0.8 / len(series.values)
    drawn: list[Any] = []
    for index, (_, numbers) in enumerate(series.values):
        if kind == "bar":
            offset = (index + 0.5) * width - 0.4
            drawn.append(axes.bar([place + offset for place in places], numbers, width))
        else:
            order = sorted(range(len(places)), key=places.__getitem__)
            style = "o" if kind == "scatter" else ".-"
            drawn += axes.plot([places[i] for i in order], [numbers[i] for i in order], style)
    if x is None:
        step = 1 if kind == "bar" else math.ceil(len(places) / _MOST_TICKS)
        labels = _labels(series)[::step]
        axes.set_xticks(places[::step], labels)
        crowded = len(labels) * max(map(len, labels)) > _UPRIGHT_LABEL_CHARACTERS
    else:
        crowded = isinstance(x[0], datetime)
        if all(isinstance(place, int) for place in x):  # such as years
            axes.locator_params(axis="x", integer=True)
            axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    if crowded:
        for label in axes.get_xticklabels():
            label.set(rotation=45, horizontalalignment="right")
    axes.set_xlabel(series.x_name)
    names = [name for name, _ in series.values]
    if len(names) == 1:
        axes.set_ylabel(names[0])
    else:
        axes.legend(drawn, names)
    axes.yaxis.set_major_formatter("{x:,.12g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)


def _on_a_scale(x: list[Any]) -> list[Any] | None:
    """Return the values as numbers or as dates, or None if they are only labels."""
    if all(isinstance(value, int | float) for value in x):
        return x
    with suppress(TypeError, ValueError):
        return [datetime.fromisoformat(value).replace(tzinfo=None) for value in x]
    return None


def _labels(series: Series) -> list[str]:
    labels = ["(empty)" if value is None else str(value) for value in series.x]
    return [label if len(label) <= 30 else f"{label[:29]}…" for label in labels]
