"""Draws the results on standard input into the file named. It runs where matplotlib is."""

import json
import sys

from matplotlib import pyplot, ticker

from tests.benchmark.figures import Figure

_MET, _MISSED = "#0072b2", "#d55e00"
_SYSTEMS = ("#0072b2", "#999999", "#e69f00")


def draw_ratios(axes, figures):
    for row, figure in enumerate(figures):
        target = figure.least or figure.most
        axes.barh(row, figure.ratio, 0.62, color=_MET if figure.met else _MISSED)
        if figure.litellm:
            share = min(figure.litellm, figure.ours) / figure.baseline
            axes.barh(row, share, 0.62, color="white", alpha=0.5)
        axes.plot(target, row, ">" if figure.least else "<", color="black", markersize=6)
        verdict = f"{figure.ratio:.2f}" + ("" if figure.met else " missed")
        axes.annotate(
            verdict,
            (max(figure.ratio, target), row),
            (7, 0),
            textcoords="offset points",
            va="center",
        )
    axes.set_yticks(range(len(figures)), [f"{f.name} / {f.against}" for f in figures])
    axes.set_xlim(0, 1.2 * max(max(f.ratio, f.most or 0) for f in figures))
    axes.set_ylim(len(figures) - 0.4, -0.6)
    axes.set_title("Panelist as a ratio to its baseline", loc="left", fontweight="bold")
    axes.set_xlabel("◀ target, at most    ▶ target, at least    pale: litellm's share")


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
    results = json.load(sys.stdin)
    figures = [Figure(**fields) for fields in results["figures"]]
    # All-or-nothing checks make no bar worth drawing.
    ratios = [figure for figure in figures if figure.met is not None and figure.least != 1]
    panels = [(draw_ratios, ratios, 0.3 * len(ratios) + 1), (draw_quality, results["quality"], 4)]
    panels = [panel for panel in panels if panel[1]]
    heights = [height for _, _, height in panels]
    picture, grid = pyplot.subplots(
        len(panels),
        figsize=(10, sum(heights)),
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
