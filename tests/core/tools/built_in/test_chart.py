import io

import pytest
from PIL import Image

from panelist.core.chat.messages import Attachment
from tests.core.tools.scripts import calling, files_of

pytestmark = pytest.mark.slow
SALES = b"region;total\nEurope;12,5\nAsia;30\nEurope;7,5\n"


async def chart(rig, sql):
    await rig.start([{"name": "analyst", "tools": "chart"}])
    rig.board.files["sales.csv"] = SALES
    attached = Attachment("sales.csv", "text/csv", len(SALES), "sales.csv")
    calling(rig, [("chart", {"kind": "bar", "sql": sql, "title": "Sales in Q1/Q2"})])
    turns = await rig.engine.ask(rig.message("@analyst draw this", attachments=(attached,)))
    return rig.model.requests[-1].tool_results[0], await files_of(rig, turns)


async def test_a_query_on_an_attachment_is_drawn_and_its_numbers_are_told(rig):
    result, files = await chart(rig, "SELECT region, sum(total) AS t FROM sales GROUP BY 1")
    assert "Asia | 30" in result
    assert "Europe | 20" in result
    assert Image.open(io.BytesIO(files["Sales in Q1-Q2.png"].data)).size == (1200, 675)


async def test_a_wrong_query_is_explained_and_posts_nothing(rig):
    result, files = await chart(rig, "SELECT region, total FROM sale")
    assert result.startswith("Error: ")
    assert "sales" in result
    assert files == {}
