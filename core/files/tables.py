"""Reads CSV with any delimiter into named columns of numbers, dates and text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from panelist.core.files import cells
from panelist.core.files.cells import Column, Value
from panelist.core.files.errors import Unreadable
from panelist.core.files.table_layout import Row, header_index, lay_out, shown

_DELIMITERS = "\t;|,"  # In a tie the comma loses, because it is also a decimal mark.
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200
_DATE_NAME = re.compile(r"date|day|datum|fecha|time", re.IGNORECASE)
_WORKBOOK_FRACTION = re.compile(r"-?\d+\.\d+")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # Exports write ="0123" to keep the zero.


@dataclass(frozen=True, slots=True)
class Table:
    columns: dict[str, Column]
    cells: list[Row]
    notes: list[str]
    """What was left out of the table, or is in doubt."""

    def rows(self) -> Iterator[list[Value]]:
        columns = list(self.columns.values())
        for row in self.cells:
            yield [column.values.get(cell, cell) for column, cell in zip(columns, row, strict=True)]


def read_table(text: str, *, from_workbook: bool = False) -> Table:
    if text.startswith("```"):  # It was copied from a chat.
        text = text.partition("\n")[2].rstrip().removesuffix("```")
    delimiter = ","
    if declared := _DELIMITER_LINE.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    elif not from_workbook:
        delimiter = _find_delimiter(text)
    lines = list(_split(text, delimiter))
    rows = _rectangle(lines)
    if not any(map(any, rows)):
        return Table({}, [], [])
    _refuse_open_quote(text, lines[-1])
    header, body, notes = lay_out(rows)
    width = len(lines[header_index(rows)])
    if any(header) and (too_long := [row for row in lines if any(row[width:])]):
        notes.append(
            f"Some rows ({len(too_long)}) have more cells than the header. If a value holds "
            f"{delimiter!r} without quotes, it was split: {shown(too_long[0])}"
        )
    columns = _read_columns(body, len(header), delimiter, from_workbook)
    named = zip(_column_names(header), columns, strict=True)
    return Table({name: _with_date_hint(name, column) for name, column in named}, body, notes)


def header_line(text: str) -> str:
    """Return the line that names the columns."""
    sample = text[:20_000]
    delimiter = _find_delimiter(sample)
    rows = _rectangle(list(_split(sample, delimiter)))
    return delimiter.join(rows[header_index(rows)]) if any(map(any, rows)) else ""


def _split(text: str, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(2**30)
    for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
        yield [_clean(cell) for cell in row]


def _clean(cell: str) -> str:
    cell = cell.replace("\xa0", " ").strip()
    formula = _TEXT_FORMULA.fullmatch(cell) if cell.startswith("=") else None
    return formula[1] if formula else cell


def _refuse_open_quote(text: str, last_row: Row) -> None:
    """A quote that is never closed makes one cell of the rest of the file."""
    rest = last_row[-1] if last_row else ""
    if "\n" in rest and text.count('"') % 2 and not text.rstrip().endswith('"'):
        line = text.rstrip().count("\n") - rest.count("\n") + 1
        raise Unreadable(f"the quote in line {line} is never closed. The file must be corrected")


def _find_delimiter(text: str) -> str:
    """Return the delimiter that splits the most rows into the same number of cells."""

    def rows_alike(delimiter: str) -> int:
        rows = [row for row in islice(_split(text[:200_000], delimiter), _SAMPLE_ROWS) if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        alike = max(widths.values(), default=0)
        return alike if alike * 3 > len(rows) else 0

    best = max(_DELIMITERS, key=rows_alike)
    first_line, _, rest = text[:2000].strip().partition("\n")
    # One column of numbers with decimal commas looks like two columns under a title.
    if "," not in first_line and re.fullmatch(
        r"(-?[\d.]+(,\d+)?\n)+", rest.rpartition("\n")[0] + "\n"
    ):
        return ";"
    return best


def _rectangle(rows: list[Row]) -> list[Row]:
    """Pad the rows to one width, without the columns that are empty in all of them."""
    used = sorted({index for row in rows for index, cell in enumerate(row) if cell})
    return [[row[index] if index < len(row) else "" for index in used] for row in rows]


def _read_columns(
    rows: Sequence[Row], width: int, delimiter: str, from_workbook: bool
) -> list[Column]:
    distinct = [dict.fromkeys(row[index] for row in rows) for index in range(width)]
    marks = {
        index: cells.decimal_mark_shown_by(column)
        for index, column in enumerate(distinct)
        if cells.is_mostly_numbers(column)
    }
    # One program wrote the whole file, so a mark that one column proves holds for the others.
    proven = set(marks.values()) - {""}
    file_mark = proven.pop() if len(proven) == 1 else ""
    columns = []
    for index, column in enumerate(distinct):
        if index not in marks:
            columns.append(cells.read_dates_or_text(column))
            continue
        mark = marks[index] or file_mark
        has_comma = any("," in cell for cell in column)
        if from_workbook and mark == "," and any(map(_WORKBOOK_FRACTION.fullmatch, column)):
            mark = ""  # A workbook's true numbers have a point, whatever was typed as text.
        if not mark and delimiter == "," and not has_comma:
            mark = "."
        columns.append(cells.read_numbers(column, mark))
    return columns


def _with_date_hint(name: str, column: Column) -> Column:
    """A spreadsheet saves a date that has lost its format as a count of days."""
    numbers = [value for value in column.values.values() if isinstance(value, int | float)]
    if numbers and _DATE_NAME.search(name) and all(20_000 < number < 80_000 for number in numbers):
        note = "may hold a spreadsheet's day numbers; date(column + 2415018.5) gives the dates"
        return column._replace(note=note)
    return column


def _column_names(header: Row) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column_{number}"
        while name.lower() in map(str.lower, names):
            name = f"{name}_{number}"
        names.append(name)
    return names
