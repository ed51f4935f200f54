"""Draws the results on standard input into the file named. It runs where matplotlib is."""

import json
import sys

from matplotlib import pyplot, ticker

from tests.benchmark.figures import Figure

_MET, _MISSED = "#0072b2", "#d55e00"
_SYSTEMS = ("#0072b2", "#999999", "#e69f00")


def draw_ratios(axes, figures):
    """The targets differ fiftyfold, so each bar is the ratio as a share of its own target."""
    shares = [f.ratio / f.most if f.most else f.least / f.ratio for f in figures]
    for row, (figure, share) in enumerate(zip(figures, shares, strict=True)):
        axes.barh(row, share, 0.62, color=_MET if figure.met else _MISSED)
        label = f"{figure.ratio:.2f} ({figure.target})" + ("" if figure.met else ", missed")
        place = (max(share, 1), row)
        axes.annotate(label, place, (7, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="black", linewidth=1)
    labels = [f"{f.name} / {f.against}".replace("`", "") for f in figures]
    axes.set_yticks(range(len(figures)), labels)
    axes.set_xticks([0, 1], ["0", "target"])
    axes.set_xlim(0, 1.9 * max(*shares, 1))
    axes.set_ylim(len(figures) - 0.4, -0.6)
    axes.set_title("Each ratio against its target; shorter is better", loc="left", weight="bold")


def draw_quality(axes, table):
    measures = list(next(iter(table.values())))
    for index, (system, scores) in enumerate(table.items()):
        rows = [measures.index(measure) + 0.24 * (index - 1) for measure in scores]
        means, lows, highs = zip(*scores.values(), strict=True)
        axes.hlines(rows, lows, highs, color=_SYSTEMS[index])
        axes.plot(means, rows, "osD"[index], color=_SYSTEMS[index], label=system, clip_on=False)
    axes.set_yticks(range(len(measures)), measures)
    axes.set_ylim(len(measures) - 0.4, -0.6)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_title("Discussion quality, with 95% intervals", loc="left", fontweight="bold")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=3, frameon=False)


def main(path):
    rows = json.load(sys.stdin)["rows"]
    figures = [Figure(**fields) for row in rows.values() for fields in row["figures"]]
    quality = rows.get("quality", {}).get("scores")
    # All-or-nothing checks make no bar worth drawing.
    ratios = [figure for figure in figures if figure.met is not None and figure.least != 1]
    panels = [(draw_ratios, ratios, 0.3 * len(ratios) + 1), (draw_quality, quality, 4)]
    panels = [panel for panel in panels if panel[1]]
    heights = [height for _, _, height in panels]
    picture, grid = pyplot.subplots(
        len(panels),
        figsize=(12, sum(heights)),
        height_ratios=heights,
        squeeze=False,
        layout="constrained",
    )
    for (draw, data, _), axes in zip(panels, grid.flat, strict=True):
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, data)
    picture.savefig(path, dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])
