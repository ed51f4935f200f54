import csv
import io
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from panelist.core.tools.built_in.send_file import safe_csv, workbook
from tests.core.tools.scripts import calling, files_of
from tests.servers.model import Reply


async def send(rig, *files):
    await rig.start([{"name": "analyst", "tools": "send_file"}])
    calling(rig, [("send_file", {"name": name, "text": text}) for name, text in files])
    turns = await rig.engine.ask(rig.message("@analyst go"))
    return rig.model.requests[-1].tool_results, await files_of(rig, turns)


async def test_a_file_is_stored_as_written_under_a_safe_name(rig):
    results, files = await send(rig, ("../../plan.md", "# Plan\n=1"), ("@here\nnotes", "Grüße"))
    assert {name: file.data.decode() for name, file in files.items()} == {
        "plan.md": "# Plan\n=1",
        "_here_notes.txt": "Grüße",
    }
    assert "plan.md will be posted" in results[0]


async def test_a_secret_never_reaches_a_file(rig):
    key = "sk-test-0123456789abcdef"
    _, files = await send(rig, ("a.txt", key), ("b.csv", key))
    assert [file.data.strip() for file in files.values()] == [b"[secret]"] * 2


async def test_a_format_that_is_not_text_is_refused(rig):
    [result], files = await send(rig, ("report.PDF", "Hello"))
    assert "use .md" in result
    assert files == {}


async def test_the_agent_is_told_of_a_file_too_many(rig):
    results, files = await send(rig, *((f"{number}.txt", "x") for number in range(11)))
    assert len(files) == 10
    assert sum("at most 10 files" in result for result in results) == 1


@pytest.mark.parametrize("delimiter", ",;\t")
def test_text_in_a_csv_file_stays_text_and_numbers_stay_numbers(delimiter):
    cells = ["=SUM(A1)", "+cmd|x", "-2+3", "@me", " =1", "-5", "+1.5e3", "-4,50 €", "a=b", "Köln"]
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows([[f"c{n}" for n in range(10)], cells])
    data = safe_csv(written.getvalue())
    assert data.startswith("\ufeff".encode())
    _, row = csv.reader(io.StringIO(data.decode("utf-8-sig")), delimiter=delimiter)
    assert row == [f"'{cell}" for cell in cells[:5]] + cells[5:]


def test_a_formula_cannot_hide_behind_another_languages_delimiter():
    assert safe_csv("a,b\nx;=1+1,2") == b"a,b\r\nx;'=1+1,2\r\n"


def test_text_in_a_workbook_stays_text():
    cells = ["=1+1", "007", "4111111111111111", "https://example.com", "1e5"]
    data = workbook(f"```csv\n2024,b,c,d,e,f\n{','.join(cells)},-4.5\n```")
    rows = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0).to_python()
    assert rows == [["2024", "b", "c", "d", "e", "f"], [*cells, -4.5]]
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet


@pytest.mark.parametrize("said", ["", "[pass]"])
async def test_a_file_with_no_words_after_it_is_a_reply(rig, said):
    await rig.start([{"name": "analyst", "tools": "send_file"}])
    call = Reply(calls=[("send_file", {"name": "plan.md", "text": "# Plan"})])
    rig.model.script = lambda request: said if request.tool_results else call
    await rig.ask("@analyst go")
    assert (rig.replies[0], rig.notices, len(rig.model.requests)) == ("Attached: plan.md", [], 2)


def test_a_phone_number_in_a_csv_file_stays_text():
    written = safe_csv("a,b,c\n+49 30 1234,+4930123456,+12.5")
    assert written == b"a,b,c\r\n'+49 30 1234,'+4930123456,+12.5\r\n"


def test_a_number_in_a_workbook_shows_the_digits_that_were_written():
    data = workbook("version,pi,long\n1.10,3.141592,0.12345678901234567")
    rows = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0).to_python()
    assert rows[1] == [1.1, 3.141592, "0.12345678901234567"]
    assert b'formatCode="0.000000"' in zipfile.ZipFile(io.BytesIO(data)).read("xl/styles.xml")


async def test_a_markdown_table_is_not_taken_for_csv(rig):
    results, files = await send(rig, ("sums.xlsx", "| a | b |\n| --- | --- |\n| 1 | 2 |"))
    assert ("give the same rows as CSV" in results[0], files) == (True, {})
