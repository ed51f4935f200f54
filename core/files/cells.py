"""Reads the numbers and dates in a table's column, as people write them in any country.

A column that can be read in two ways stays text, with a note. It is never guessed.
"""

import re
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

Value = str | int | float | None

_MISSING = frozenset(("", "-", "–", "—", "--", "n/a", "#n/a", "n.a.", "na", "nan", "null", "none"))
_UNIT = r"[$€£¥₹₽₺₩₪%]|R\$|US\$|USD|EUR|GBP|CHF|PLN|SEK|JPY|zł|Kč|kr\.?"
_AMOUNT = re.compile(
    rf"""'?(?P<bracket>\()?(?P<sign>[-−–+])?\s*(?P<before>{_UNIT})?\s*(?P<late_sign>[-−–])?
    (?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?)(?P<exponent>[eE][-+]?[0-9]{{1,2}})?
    \s*(?P<after>{_UNIT})?(?P<last_sign>-)?(?(bracket)\))""",
    re.VERBOSE,
)
# The key is the decimal mark. Groups of two digits are for Indian numbers, such as 1,23,456.
_DIGITS = {
    ".": re.compile(r"(0?|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d\d)*([,'’\s]\d{3})+)(\.\d+)?"),
    ",": re.compile(r"(0?|[1-9]\d{0,14}|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d+)?"),
}
_PLAIN_NUMBER = {mark: re.compile(rf"-?(?:0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?") for mark in ".,"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_IDENTIFIER = re.compile(r"0\d+|\d{16,}")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％￥", "0123456789.,-+%¥")
_TYPE_SAMPLE = 2000


class Column(NamedTuple):
    type: str
    """`NUMERIC` or `TEXT`."""
    values: dict[str, Value]
    """Maps the text of a cell to its value. A cell that is not listed stays as it is."""
    note: str = ""
    ambiguous: bool = False


def is_number(cell: str) -> bool:
    return any(read_number(cell, mark) is not None for mark in ".,")


def read_number(cell: str, decimal_mark: str) -> int | float | None:
    """Return the number, or None if the cell holds none. An id such as 007 is not a number."""
    if plain := _PLAIN_NUMBER[decimal_mark].fullmatch(cell):  # This is only for speed.
        return float(cell.replace(",", ".")) if plain[1] else int(cell)
    amount = _AMOUNT.fullmatch(cell if cell.isascii() else cell.translate(_FULL_WIDTH))
    if not amount or not _DIGITS[decimal_mark].fullmatch(amount["digits"]):
        return None
    digits = re.sub(rf"[^0-9{decimal_mark}]", "", amount["digits"]).replace(",", ".")
    digits += amount["exponent"] or ""
    number = int(digits) if digits.isdigit() and len(digits) < 19 else float(digits)
    signs = amount.group("bracket", "sign", "late_sign", "last_sign")
    return -number if any(sign not in (None, "+") for sign in signs) else number


def decimal_mark_shown_by(cells: Collection[str]) -> str:
    """Return the decimal mark that these cells prove, or "" if they prove none or both."""
    proven = set()
    for cell in cells:
        if not cell.isdigit():
            possible = [mark for mark in ".," if read_number(cell, mark) is not None]
            if len(possible) == 1:
                proven.add(possible[0])
    return proven.pop() if len(proven) == 1 else ""


def is_mostly_numbers(cells: Collection[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in _MISSING]
    if any(map(_IDENTIFIER.fullmatch, present)):
        return False
    sample = present[:: len(present) // _TYPE_SAMPLE + 1]
    return sum(map(is_number, sample)) * 2 > len(sample)


def read_numbers(cells: Collection[str], decimal_mark: str) -> Column:
    """Read a column's distinct cells. `decimal_mark` is "" if nothing shows which it is."""
    values: dict[str, Value] = {cell: None for cell in cells if cell.lower() in _MISSING}
    strays, units = [], set()
    for cell in cells:
        if cell in values:
            continue
        readings = {read_number(cell, mark) for mark in decimal_mark or ".,"} - {None}
        if len(readings) > 1:
            note = (
                f"is ambiguous: {cell} may be {min(readings):g} or {max(readings):g}. "  # type: ignore[type-var]
                "It is kept as text. Ask which is meant, then use number(column, '.') or "
                "number(column, ',') with the decimal mark"
            )
            return Column("TEXT", {"": None}, note, ambiguous=True)
        values[cell] = readings.pop() if readings else None
        if values[cell] is None:
            strays.append(cell)
        elif not (cell[0].isdigit() and cell[-1].isdigit()):
            units.update(re.findall(_UNIT, cell))
    notes = []
    if strays:
        notes.append(f"has cells that are not numbers, read as NULL: {', '.join(strays[:5])[:200]}")
    if units:
        verb = "mixes the units" if len(units) > 1 else "is in"
        notes.append(f"{verb} {', '.join(sorted(units))}")
    return Column("NUMERIC", values, "; it ".join(notes))


def read_dates_or_text(cells: Collection[str]) -> Column:
    """Rewrite a column of dates as YYYY-MM-DD, which sorts, and which SQLite's functions take."""
    present = [cell for cell in cells if cell.lower() not in _MISSING]
    readings: list[dict[str, Value]] = []
    if present and all(map(_ISO_DATE.fullmatch, present)):
        readings.append({cell: cell for cell in present})
    else:
        for date_format in _DATE_FORMATS:
            reading = _as_dates(present, date_format)
            if reading and reading not in readings:
                readings.append(reading)
    if len(readings) == 1:
        return Column("TEXT", dict.fromkeys(cells) | readings[0])
    if readings:
        note = (
            f"is ambiguous: {present[0]} may have the day or the month first. "
            "It is kept as text. Ask which is meant"
        )
        return Column("TEXT", {"": None}, note, ambiguous=True)
    return Column("TEXT", {"": None})


def _as_dates(cells: Collection[str], date_format: str) -> dict[str, Value]:
    """Return every cell as a date in this format, or nothing if one of them is not."""
    dates: dict[str, Value] = {}
    for cell in cells:
        for time_format in _TIME_FORMATS[1:] if ":" in cell else _TIME_FORMATS[:1]:
            try:
                moment = datetime.strptime(cell, date_format + time_format)  # noqa: DTZ007
            except ValueError:
                continue
            dates[cell] = str(moment if time_format else moment.date())
            break
        else:
            return {}
    return dates
