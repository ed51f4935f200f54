"""Tells a table's header and data from what people put around them: titles, totals and remarks.

Every row that is left out is named in a note, and so is a row that stays although it is in doubt.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import isclose
from typing import NamedTuple

from panelist.core.files.cells import is_missing, is_number, read_number
from panelist.core.files.dates import read_date

Row = list[str]

_SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_CLOSING_ROWS = 3
_NARROW_COLUMNS = 4
_YEAR = re.compile(r"(19|20)\d\d")
_TITLE = re.compile(r"[\d:]|\S \S+ \S")
_REMARK = re.compile(r"[*#©(]|.*\w: ")
_RULE = re.compile(r":?[-=]{3,}:?|")
_TOTAL = re.compile(
    r"""(\b((grand\ |sub-?)?total(s|e|en|es|t|i)?|sum(me|a|ma)?|som(a|me)|totaal|razem|celkem
        |(gesamt|zwischen|end)(summe|ergebnis)|gesamt|toplam|összesen|yhteensä|i\ alt|jumlah
        |итого?|всего|разом|σύνολο|סה"כ|المجموع|الإجمالي)\b
        |[合小総总總][計计]|[합소총]계):?""",
    re.IGNORECASE | re.VERBOSE,
)


class Layout(NamedTuple):
    header: Row
    """Its cells are empty if the table has no header."""
    rows: list[Row]
    notes: list[str]


def lay_out(rows: list[Row]) -> Layout:
    """The rows all have one width, and at least one of them is not empty."""
    start = header_index(rows)
    header, body = rows[start], rows[start + 1 :]
    notes = [f"A line above the header is left out: {shown(r)}" for r in rows[:start] if any(r)]
    if body and all(map(_RULE.fullmatch, body[0])):
        body = body[1:]
    if _is_data(header, body):
        notes.append(f"It has no header row, so its columns are numbered from {shown(header)}")
        header, body = [""] * len(header), rows[start:]
    if _is_units(body):
        notes.append(f"A row of units under the header is left out: {shown(body.pop(0))}")
    body = _without_remarks(body, notes)
    other_headers = [
        body[index] for index in range(1, len(body)) if _opens_table(body, index, header)
    ]
    body = _without_totals([row for row in body if any(row) and row != header], notes)
    notes += [
        f"Another table seems to begin at rowid {body.index(row) + 1}, and its rows are counted "
        f"unless the query filters by rowid: {shown(row)}"
        for row in other_headers[:3]
        if row in body
    ]
    return Layout(header, body, notes)


def header_index(rows: Sequence[Row]) -> int:
    """The header is the first row that is about as wide as the data, and is not a title."""
    index = _first_wide_row(rows)
    for later in range(index + 1, min(len(rows), _TITLE_ROWS)):
        if _opens_table(rows, later, rows[index]) and not _is_table(rows[index:later]):
            index = later
    return index + 1 if _is_title_of_next_row(rows[index : index + 3]) else index


def shown(row: Row) -> str:
    return " | ".join(filter(None, row))[:120]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or a code of digits. A year may be a column's name."""
    if _YEAR.fullmatch(cell):
        return False
    is_digits = re.match(r"\W{0,2}\d[\d\W]*\Z", cell)
    return bool(is_digits or is_number(cell) or read_date(cell, day_first=True))


def _has_values(row: Row) -> bool:
    return any(map(_is_value, row))


def _first_wide_row(rows: Sequence[Row]) -> int:
    widths = Counter(_filled(row) for row in rows[:_SAMPLE_ROWS] if any(row))
    if not widths:
        return next(index for index, row in enumerate(rows) if any(row))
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


def _names_columns_of(row: Row, below: Row) -> bool:
    """Whether the row has a different word above each cell of a row that holds values."""
    names = [name for name, cell in zip(row, below, strict=True) if cell]
    are_names = not any(map(is_missing, names)) and len(set(names)) == len(names)
    return are_names and not _has_values(row) and _has_values(below)


def _opens_table(rows: Sequence[Row], index: int, header: Row) -> bool:
    """Whether the row follows an empty one, and looks like a header other than `header`."""
    if any(rows[index - 1]) or index + 1 == len(rows) or rows[index] == header:
        return False
    return _names_columns_of(rows[index], rows[index + 1])


def _is_table(rows: Sequence[Row]) -> bool:
    """Whether the rows are too regular for lines such as "Account, 123" above a table."""
    body = [row for row in rows[1:] if any(row)]
    columns = zip(*body, strict=True)
    return len(body) > 1 and any(sum(map(_is_value, c)) * 2 > len(c) for c in columns)


def _is_title_of_next_row(rows: Sequence[Row]) -> bool:
    """A title with a comma in it can be as wide as a narrow table."""
    if len(rows) < 3 or len(rows[0]) > _NARROW_COLUMNS or not any(map(_TITLE.search, rows[0])):
        return False
    return _names_columns_of(rows[1], rows[2]) and not re.search(r"\d", "".join(rows[1]))


def _is_data(header: Row, body: Sequence[Row]) -> bool:
    """Whether the first row has numbers in the same places as the second."""
    second = next((row for row in body if any(row)), [])
    pattern = [is_number(cell) for cell in header]
    return _has_values(header) and any(pattern) and pattern == list(map(is_number, second))


def _is_units(body: Sequence[Row]) -> bool:
    """Whether the first row has no first cell, and short words above the numbers of the second."""
    if len(body) < 2 or body[0][0] or _has_values(body[0]):
        return False
    pairs = [(unit, value) for unit, value in zip(body[0], body[1], strict=True) if unit]
    is_short = all(len(unit) <= 12 for unit, _ in pairs)
    return is_short and any(is_number(value) for _, value in pairs)


def _without_remarks(body: list[Row], notes: list[str]) -> list[Row]:
    """Closing rows of one cell are remarks from the first that is empty or reads like one."""
    end = len(body) - len(list(takewhile(lambda row: _filled(row) <= 1, reversed(body))))
    if end == 0:
        return body
    while end < len(body) and any(body[end]) and not _REMARK.match(body[end][0]):
        end += 1
    notes += [f"A line under the table is left out: {shown(r)}" for r in body[end:] if any(r)]
    return body[:end]


def _without_totals(rows: list[Row], notes: list[str]) -> list[Row]:
    data: list[Row] = []
    totals: list[Row] = []
    group_start = 0
    for index, row in enumerate(rows):
        if data and _TOTAL.search(next(filter(None, row))[:80]):
            if _is_labelled_total(row, data, group_start, rows_below=len(rows) - index - 1):
                totals.append(row)
            else:
                data.append(row)
            group_start = len(data)
        else:
            data.append(row)
    doubtful = [row for row in data if _is_called_total(row)]
    if len(data) > 2 and _adds_up(data[-1], data[:-1]):
        if not data[-1][0]:
            totals.append(data.pop())
        elif len(data) > 3:  # Its label may be in a language that is not listed here.
            doubtful.append(data[-1])
    notes += [f"A row of totals is left out: {shown(row)}" for row in totals[-3:]]
    if len(totals) > 3:
        notes.append(f"{len(totals) - 3} more rows of totals are left out")
    notes += [f"A row may hold totals, and is counted: {shown(row)}" for row in doubtful[:3]]
    return data


def _is_labelled_total(row: Row, above: list[Row], group_start: int, rows_below: int) -> bool:
    """A row such as "EU total" must add up its group or the table, since "Total SA" is a name."""
    if rows_below == 0 and _is_called_total(row):
        return True
    if not _has_only_one_label(row) and _filled(row) >= _filled(above[-1]):
        return False
    if any(_sums(row, above[group_start:])):
        return _is_called_total(row) or len(above) - group_start > 1 or not all(row)
    return rows_below < _CLOSING_ROWS and any(_sums(row, above))


def _is_called_total(row: Row) -> bool:
    return bool(_TOTAL.fullmatch(next(filter(None, row)))) and _has_only_one_label(row)


def _has_only_one_label(row: Row) -> bool:
    return sum(not (is_missing(cell) or is_number(cell)) for cell in row) == 1


def _adds_up(row: Row, above: Sequence[Row]) -> bool:
    sums = _sums(row, above)
    return next(sums, False) and all(sums)


def _sums(row: Row, above: Sequence[Row]) -> Iterator[bool]:
    """For each number in the row but 0, yield whether it is the sum of its column in `above`."""
    return (
        any(_is_sum(cell, [other[index] for other in above], mark) for mark in ".,")
        for index, cell in enumerate(row)
        if read_number(cell, ".") or read_number(cell, ",")
    )


def _is_sum(cell: str, column: Sequence[str], decimal_mark: str) -> bool:
    total = read_number(cell, decimal_mark)
    if total is None:
        return False
    counts = Counter(column)
    added = sum((read_number(text, decimal_mark) or 0) * count for text, count in counts.items())
    return isclose(total, added, abs_tol=0.011)
