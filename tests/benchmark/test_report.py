"""The page's tables come from the stored results."""

import json
from dataclasses import asdict

from tests.benchmark import report
from tests.benchmark.figures import Figure

PAGE = "Before\n<!-- results: missed -->\nstale\n<!-- end -->\n<!-- results: cost -->\n<!-- end -->"


def results_with(*figures):
    return {"rows": {"cost": {"machine": "a machine", "figures": list(map(asdict, figures))}}}


def test_a_narrow_miss_is_stated_with_the_digits_that_show_it():
    page = report.filled(PAGE, results_with(Figure("CPU", 4.02, 10, "ms", "a peer", most=0.4)))
    assert "- CPU, against a peer: 0.402, not at most 0.4." in page
    assert "| `cost` | CPU | 4.02 ms | a peer: 10 ms | 0.402 | at most 0.4, **missed** |" in page
    assert page.startswith("Before\n") and "stale" not in page


def test_a_met_target_is_not_called_missed():
    page = report.filled(PAGE, results_with(Figure("CPU", 3, 10, "ms", "a peer", most=0.4)))
    assert "Every target below is met." in page and "**missed**" not in page


def test_the_page_shows_the_stored_results():
    page = report.PAGE.read_text("utf-8")
    assert report.filled(page, json.loads(report.RESULTS.read_text())) == page
