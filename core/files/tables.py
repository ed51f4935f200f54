"""Reads CSV as people save it: with any delimiter, a title, empty rows and a row of totals."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from panelist.core.files import cells
from panelist.core.files.cells import Column, Value

Row = list[str]

_DELIMITERS = "\t;|,"  # In a tie the comma loses, because it is also a decimal mark.
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_DATE_NAME = re.compile(r"date|day|datum|fecha|time", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(
    r"((grand |sub-?)?total(s|e|en|es)?|sum(me|a|ma)?|gesamt(summe)?"
    r"|totaal|razem|итого|合計|合计):?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Table:
    columns: dict[str, Column]
    cells: list[Row]
    notes: list[str]
    """What was left out of the table."""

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
    rows = _rectangle(list(_split(text, delimiter)))
    if not any(map(any, rows)):
        return Table({}, [], [])
    start = _header_index(rows)
    notes = [
        f"A line above the header is left out: {_shown(row)}" for row in rows[:start] if any(row)
    ]
    header, body = rows[start], rows[start + 1 :]
    if _is_data(header, body):
        notes.append("It has no header row, so its columns are numbered")
        header, body = [""] * len(header), rows[start:]
    if _is_units(body):
        notes.append(f"A row of units under the header is left out: {_shown(body.pop(0))}")
    body = _data_rows(header, body, notes)
    columns = _read_columns(body, len(header), comma_separated=delimiter == ",")
    named = zip(_column_names(header), columns, strict=True)
    return Table({name: _with_date_hint(name, column) for name, column in named}, body, notes)


def header_line(text: str) -> str:
    """Return the line that names the columns."""
    sample = text[:20_000]
    delimiter = _find_delimiter(sample)
    rows = _rectangle(list(_split(sample, delimiter)))
    return delimiter.join(rows[_header_index(rows)]) if any(map(any, rows)) else ""


def _split(text: str, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(2**30)
    for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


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


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _has_values(row: Row) -> bool:
    """Whether a cell begins like a number or a date. A year may be a column's name."""
    return any(re.match(r"\W{0,2}\d[\d\W]*\Z", cell) and not _YEAR.fullmatch(cell) for cell in row)


def _header_index(rows: Sequence[Row]) -> int:
    """The header is the first row that is about as wide as the data, and is not a title."""
    widths = Counter(_filled(row) for row in rows[:_SAMPLE_ROWS] if any(row))
    usual = max(widths, key=lambda width: (widths[width] * width, width))
    wide = [i for i, row in enumerate(rows[:_TITLE_ROWS]) if _filled(row) * 2 > usual]
    for index in wide:
        below = next((row for row in rows[index + 1 : index + 5] if any(row)), [])
        if _has_values(rows[index]):
            continue
        # A title may have several cells too, but then the names of the columns follow it.
        if _filled(below) <= _filled(rows[index]) or _has_values(below):
            is_under_data = any(_filled(row) >= usual for row in rows[max(0, index - 1) : index])
            return wide[0] if is_under_data else index
    return wide[0] if wide else next(i for i, row in enumerate(rows) if any(row))


def _is_data(header: Row, body: Sequence[Row]) -> bool:
    """Whether the first row has numbers in the same places as the second."""
    second = next((row for row in body if any(row)), [])
    pattern = [cells.is_number(cell) for cell in header]
    return _has_values(header) and any(pattern) and pattern == list(map(cells.is_number, second))


def _is_units(body: Sequence[Row]) -> bool:
    """Whether the first row has no first cell, and short words above the numbers of the second."""
    if len(body) < 2 or body[0][0] or _has_values(body[0]):
        return False
    pairs = [(unit, value) for unit, value in zip(body[0], body[1], strict=True) if unit]
    is_short = all(len(unit) <= 12 for unit, _ in pairs)
    return is_short and any(cells.is_number(value) for _, value in pairs)


def _data_rows(header: Row, body: list[Row], notes: list[str]) -> list[Row]:
    """Leave out empty rows, repeated headers, totals, and remarks under the table."""
    end = len(body)
    while end and len(header) > 1 and _filled(body[end - 1]) <= 1:
        end -= 1
    gap = next((index for index in range(end, len(body)) if not any(body[index])), len(body))
    if end:
        notes += [
            f"A line under the table is left out: {_shown(row)}" for row in body[gap:] if any(row)
        ]
        body = body[:gap]
    rows = [row for row in body if any(row) and row != header]
    totals = [row for row in rows if _is_total(row)]
    if rows and _is_total(rows[-1]) and len(totals) < len(rows):
        notes += [f"A row of totals is left out: {_shown(row)}" for row in totals[-3:]]
        return [row for row in rows if not _is_total(row)]
    notes += [f"A row may hold totals, and is counted: {_shown(row)}" for row in totals[:3]]
    return rows


def _is_total(row: Row) -> bool:
    label, *others = filter(None, row)
    return bool(_TOTAL.fullmatch(label)) and all(map(cells.is_number, others))


def _read_columns(rows: Sequence[Row], width: int, *, comma_separated: bool) -> list[Column]:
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
        if not mark and comma_separated and not any("," in cell for cell in column):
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


def _shown(row: Row) -> str:
    return " | ".join(filter(None, row))[:120]
