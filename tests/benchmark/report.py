"""Writes the tables of docs/performance.md from the stored results."""

import re

from tests.benchmark.figures import Figure
from tests.benchmark.processes import ROOT

RESULTS = ROOT / "docs" / "results" / "performance.json"
PAGE = ROOT / "docs" / "performance.md"
PLOT = ROOT / "docs" / "images" / "performance.png"

_BLOCK = re.compile(r"(<!-- results: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page, results):
    """Return the page with each marked block written anew. A mark names rows, or a summary."""

    def block(found):
        names = found[2].split()
        if names == ["machine"]:
            text = _machines(results)
        elif names == ["missed"]:
            text = _missed(results)
        else:
            text = _table([(name, figures_of(results, name)) for name in names])
        return f"{found[1]}{text}\n{found[3]}"

    return _BLOCK.sub(block, page)


def figures_of(results, row):
    return [Figure(**fields) for fields in results["rows"].get(row, {"figures": []})["figures"]]


def _machines(results):
    machines = dict.fromkeys(row["machine"] for row in results["rows"].values())
    return f"Measured on {', and on '.join(machines)}."


def _missed(results):
    figures = [figure for row in results["rows"] for figure in figures_of(results, row)]
    missed = [figure for figure in figures if figure.met is False]
    if not missed:
        return "Every target below is met."
    lines = [f"- {f.name}, against {f.against}: {_ratio(f)}, not {f.target}." for f in missed]
    return "\n".join(["These targets are missed:", "", *lines])


def _table(rows):
    lines = ["| Row | Measure | Panelist | Against | Ratio | Target |", "| --- " * 6 + "|"]
    notes = []
    for name, figures in rows:
        for index, figure in enumerate(figures):
            cells = (
                "" if index else f"`{name}`",
                figure.name,
                f"{_number(figure.ours)} {figure.unit}".strip(),
                f"{figure.against}: {_number(figure.baseline)} {figure.unit}".strip(),
                _ratio(figure),
                f"{figure.target}, **missed**" if figure.met is False else figure.target,
            )
            lines.append(f"| {' | '.join(cells)} |")
            if figure.note:
                notes.append(f"- {figure.name}. {figure.note}.")
    return "\n".join([*lines, "", *notes] if notes else lines)


def _ratio(figure):
    """Two decimals, or three where rounding would hide on which side of its target it is."""
    is_close = round(figure.ratio, 2) == round(figure.most or figure.least or 0, 2)
    return f"{figure.ratio:.3f}" if is_close and figure.ratio != 1 else f"{figure.ratio:.2f}"


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
