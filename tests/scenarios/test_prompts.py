"""No word is lost between the person and the model, on either platform."""

import docx

from tests.core.files.samples import bytes_of, workbook
from tests.scenarios.stage import SHARED
from tests.servers.model import Reply

pytestmark = SHARED


async def test_lines_that_begin_with_names_are_posted(chat):
    await chat.say("hello", by="bob")
    lines = ["Action items:", "Bob: run the migration", "writer: tell support", "Do not deploy."]
    chat.model.script = lambda request: "\n".join(lines)
    await chat.ask("@analyst who does what?")
    [(_, text)] = chat.said
    assert all(line in text for line in lines)


async def test_an_agent_knows_the_day_and_the_channel(chat):
    await chat.ask("@analyst where are we?")
    [request] = chat.model.requests
    assert "Today is " in request.system and f'"{chat.channel}"' in request.system
    assert request.whole.startswith("[Panel] Time: ")


async def test_office_files_are_read_and_a_workbook_is_queried(chat):
    minutes = docx.Document()
    minutes.add_paragraph("We ship in May.")
    sales = workbook(Q1=[["Sales"], [], ["region", "amount"], ["EU", 20], ["US", 22]])
    query = Reply(calls=[("query_table", {"sql": "SELECT sum(amount) AS total FROM sales"})])
    chat.model.script = lambda request: "Done." if request.tool_results else query
    binary = "application/octet-stream"
    files = [("minutes.docx", binary, bytes_of(minutes)), ("sales.xlsx", binary, sales)]
    await chat.ask("@analyst sum up", files=files)
    first, second = chat.model.requests
    assert "We ship in May." in first.last
    assert second.tool_results[0].startswith("total\n42")
