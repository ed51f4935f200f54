import io

import pytest
from PIL import Image

from panelist.core.tools.drawing import checked_series, draw
from panelist.core.tools.tool import ToolError

FIRST_COLOUR = (31, 119, 180)


def picture(kind, rows, title="Sales"):
    data = draw(kind, title, checked_series(kind, ["x", "total"], rows))
    return Image.open(io.BytesIO(data)).convert("RGB")


def painted(image):
    return {colour: count for count, colour in image.getcolors(2**20)}.get(FIRST_COLOUR, 0)


@pytest.mark.slow
def test_a_bar_is_as_tall_as_its_number():
    image = picture("bar", [["a", 10], ["b", 30]])
    left, right = image.crop((0, 0, 630, 675)), image.crop((630, 0, 1200, 675))
    assert painted(right) / painted(left) == pytest.approx(3, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("line", [["2026-03-01", 1], ["2026-01-01", None], ["2026-02-01", 2.5]]),
        ("line", [[2024, 1], [2025, 2]]),
        ("scatter", [[1.5, 1], [0.5, 2]]),
        ("pie", [["$\\bad{$", 1], [None, 2]]),
        ("bar", [[f"Région number {n}", -n] for n in range(30)]),
    ],
)
def test_every_kind_draws_ordinary_and_awkward_values(kind, rows):
    assert painted(picture(kind, rows, "From $5 to $x_{")) > 0


@pytest.mark.slow
def test_letters_that_no_font_has_are_refused_rather_than_drawn_as_boxes():
    with pytest.raises(ToolError, match="no installed font"):
        picture("bar", [["\U0010fff0", 1]])


@pytest.mark.parametrize(
    ("kind", "columns", "rows", "cause"),
    [
        ("bar", ["x", "y"], [], "no rows"),
        ("bar", ["y"], [[1]], "a column of labels"),
        ("bar", ["x", "y"], [["a", "n/a"]], "the column y has the text 'n/a'"),
        ("bar", ["x", "y"], [["a", 1]] * 61, "at most 60 rows"),
        ("pie", ["x", "y", "z"], [["a", 1, 2]], "one column"),
        ("pie", ["x", "y"], [["a", -1], ["b", 2]], "0 or more"),
    ],
)
def test_a_result_that_would_mislead_is_refused(kind, columns, rows, cause):
    with pytest.raises(ToolError, match=cause):
        checked_series(kind, columns, rows)
