"""`send_file`, by which an agent posts a text file, a CSV file or an Excel workbook."""

import asyncio
import csv
import io
import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from panelist.core.support.secrets import storable
from panelist.core.team import Team
from panelist.core.tools.files import outgoing_file
from panelist.core.tools.tool import (
    Tool,
    ToolContext,
    ToolError,
    ToolResult,
    object_schema,
    required_text,
)

_NOT_TEXT = re.compile(r"\.(pdf|docx?|pptx?|xls[mb]?|od[tsp]|png|jpe?g|gif|webp|zip|mp[34]|exe)")
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# A spreadsheet runs a cell that begins so as a formula, unless the cell is a signed number.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][$€£¥]?[\d.,\s]*(?:[eE][+-]?\d+)?\s?[%$€£¥]?\s*")
_PHONE_NUMBER = re.compile(r"\s*\+(?:\d+\s+\d|\d{7})")
# Other digits, such as a postcode's or a long id's, would be changed by becoming a number.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,10})(?:\.(?P<decimals>\d+))?", re.ASCII)
_MOST_DIGITS = 15  # Excel keeps no more
_MARKDOWN_TABLE = re.compile(r"\s*\|.*\n\s*\|?\s*:?-{2,}")


def send_file(team: Team) -> Tool:
    return Tool(
        name="send_file",
        description="Post a text file with your reply. For .csv and .xlsx, give CSV as the text.",
        parameters=object_schema({"name": {"type": "string"}, "text": {"type": "string"}}),
        run=_run,
        built_in=True,
        repeatable=True,
    )


async def _run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
    name = outgoing_file(required_text(arguments, "name"), b"").name
    text, ending = storable(required_text(arguments, "text")), PurePosixPath(name).suffix.lower()
    if _NOT_TEXT.fullmatch(ending):
        raise ToolError(f"a {ending} file cannot be made from text; use .md, .txt, .csv or .xlsx")
    if ending == ".xlsx":
        file = outgoing_file(name, await asyncio.to_thread(workbook, text), _WORKBOOK)
    elif ending in (".csv", ".tsv"):
        file = outgoing_file(name, safe_csv(text))
    else:
        file = outgoing_file(name if ending else f"{name}.txt", text)
    return ToolResult("", files=(file,))


def safe_csv(text: str) -> bytes:
    """Return the table with an apostrophe before each text that would run as a formula."""
    rows, delimiter = _read_table(text)
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter)
    writer.writerows([_as_text(cell) for cell in row] for row in rows)
    written = output.getvalue()
    # Without a byte-order mark, Excel reads anything but ASCII in the machine's old encoding.
    return written.encode("ascii" if written.isascii() else "utf-8-sig")


def _as_text(cell: str) -> str:
    # A spreadsheet in another language may split the cell at another delimiter.
    pieces = re.split(r"([;\t\r\n]|,(?=\s*[=@]))", cell)
    return "".join(f"'{piece}" if _is_formula(piece) else piece for piece in pieces)


def _is_formula(text: str) -> bool:
    is_number = _SIGNED_NUMBER.fullmatch(text) and not _PHONE_NUMBER.match(text)
    return bool(_FORMULA.match(text.lstrip('"'))) and not is_number


def workbook(text: str) -> bytes:
    """Return the table as a workbook in which a cell is a plain number or else text."""
    import xlsxwriter

    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})

        @cache
        def with_decimals(count: int) -> object:
            """A number shows the digits that were written, so 1.10 does not become 1.1."""
            return book.add_format({"num_format": f"0.{'0' * count}" if count else "0"})

        for row_number, row in enumerate(_read_table(text)[0]):
            for column, cell in enumerate(row):
                number = _PLAIN_NUMBER.fullmatch(cell.strip()) if row_number else None
                if number and sum(map(str.isdigit, cell)) <= _MOST_DIGITS:
                    style = with_decimals(len(number["decimals"] or ""))
                    failed = sheet.write_number(row_number, column, float(cell), style)
                else:
                    failed = sheet.write_string(
                        row_number, column, cell, None if row_number else bold
                    )
                if failed:
                    raise ToolError(f"row {row_number + 1} is too large for Excel; send a .csv")
        sheet.autofit()
    return data.getvalue()


def _read_table(text: str) -> tuple[list[list[str]], str]:
    """Return the rows, and the delimiter that splits the first line into the most cells."""
    text = text.removeprefix("\ufeff")
    if fenced := re.fullmatch(r"\s*```\w*\n(.*)\n```\s*", text, re.DOTALL):
        text = fenced[1]
    text = text.strip("\r\n")
    if _MARKDOWN_TABLE.match(text):
        raise ToolError("the text is a Markdown table; give the same rows as CSV")

    def rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)

    try:
        delimiter = max(",;\t", key=lambda candidate: len(next(rows(candidate), [])))
        return list(rows(delimiter)), delimiter
    except csv.Error as error:
        raise ToolError(f"the text is not CSV ({error})") from None
