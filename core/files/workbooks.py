"""Reads a spreadsheet into text: each sheet is a heading line, then its rows as CSV."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from panelist.core.files.errors import Unreadable, damage_reported_as

_MAX_CHARACTERS = 12_000_000
_HEADING = re.compile(r"^\[Sheet: (.*)\]\n", re.MULTILINE)
_CALCULATE_ON_LOAD = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_SHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml")


def read_workbook(data: bytes) -> str:
    from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum

    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    with damage_reported_as("The file is not a spreadsheet, or it is damaged. Save it again."):
        try:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        except PasswordError:
            raise Unreadable("The workbook needs a password. Send a copy without one.") from None
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = workbook.get_sheet_by_name(about.name)
            if not sheet.height:
                continue
            output.write(f"[Sheet: {about.name}]\n")
            for row in _rows(sheet):
                writer.writerow(map(_cell_text, row))
                if output.tell() > _MAX_CHARACTERS:
                    raise Unreadable(
                        f"The workbook holds over {_MAX_CHARACTERS:,} characters. "
                        "Send the sheets that matter."
                    )
    return output.getvalue()


def has_uncalculated_formulas(data: bytes) -> bool:
    """Libraries that write .xlsx files store no results, and ask Excel to calculate on opening."""
    with suppress(zipfile.BadZipFile, KeyError):  # The other formats have no such mark.
        archive = zipfile.ZipFile(io.BytesIO(data))
        if _CALCULATE_ON_LOAD.search(archive.read("xl/workbook.xml")):
            sheets = (name for name in archive.namelist() if _SHEET_PART.fullmatch(name))
            return any(_has_formula(archive.open(name)) for name in sheets)
    return False


def split_sheets(text: str) -> dict[str, str]:
    """Return the CSV of each sheet in the text that `read_workbook` wrote."""
    _, *names_and_tables = _HEADING.split(text)
    return dict(zip(names_and_tables[::2], names_and_tables[1::2], strict=True))


def _has_formula(sheet: IO[bytes]) -> bool:
    end = b""
    while chunk := sheet.read(1 << 20):
        if b"</f>" in end + chunk:
            return True
        end = chunk[-3:]
    return False


def _rows(sheet: Any) -> Iterator[list[object]]:
    """A label that is merged over several rows is repeated in each, as it applies to each."""
    first_column = sheet.start[1]
    merged_with_above = {
        (row, left - first_column)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ()
        for row in range(top + 1, min(bottom, sheet.end[0]) + 1)
    }
    above: list[object] = []
    for number, row in enumerate(sheet.iter_rows()):
        if merged_with_above and any(row):
            for column, value in enumerate(above):
                if (number, column) in merged_with_above and not isinstance(value, int | float):
                    row[column] = value
        yield row
        above = row


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # A spreadsheet shows 15 digits.
    return " ".join(str(value).split())
