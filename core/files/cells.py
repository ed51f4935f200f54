"""Reads the numbers and dates in a table's column, as people write them in any country.

A column that can be read in two ways stays text, with a note. It is never guessed.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from panelist.core.files.dates import read_date

Value = str | int | float | None

_MISSING = frozenset(("", "-", "–", "—", "--", "n/a", "#n/a", "n.a.", "na", "nan", "null", "none"))
_UNIT = (
    r"(?:R|US|C|CA|A|AU|NZ|HK|NT|S|MX)?\$|[€£¥₹₽₺₩₪₴₫₱₦฿%円元원]|zł|Kč|Ft|lei|kr\.?|руб\.?|грн|Rs\.?"
    r"|USD|EUR|GBP|CHF|PLN|SEK|NOK|DKK|CZK|HUF|RON|TRY|TL|RUB|UAH|ILS|AED|SAR|ZAR"
    r"|JPY|CNY|RMB|KRW|INR|SGD|HKD|AUD|NZD|CAD|MXN|BRL"
)
_ACCOUNTING_DASH = re.compile(rf"(?:{_UNIT})\s*-|-\s*(?:{_UNIT})")
_NO_CENTS = re.compile(r"(?<=\d)[.,][-–]{1,2}")  # as in 12,-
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
_GROUPING = {mark: re.compile(rf"[^0-9{mark}]") for mark in ".,"}
_PLAIN_NUMBER = {mark: re.compile(rf"-?(?:0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?") for mark in ".,"}
_IDENTIFIER = re.compile(r"0\d+|\d{16,}")
_OTHER_DIGITS = str.maketrans(
    "０１２３４５６７８９．，－＋％￥٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹٫٬०१२३४५६७८९",
    "0123456789.,-+%¥01234567890123456789.,0123456789",
)
_ALIKE_DIGITS = str.maketrans("23456789", "11111111")  # Few shapes are quicker to test.
_TYPE_SAMPLE = 2000


class Column(NamedTuple):
    type: str
    """`NUMERIC` or `TEXT`."""
    values: dict[str, Value]
    """Maps the text of a cell to its value. A cell that is not listed stays as it is."""
    note: str = ""
    ambiguous: bool = False


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or ("-" in cell and bool(_ACCOUNTING_DASH.fullmatch(cell)))


def is_number(cell: str) -> bool:
    return any(read_number(cell, mark) is not None for mark in ".,")


def read_number(cell: str, decimal_mark: str) -> int | float | None:
    """Return the number, or None if the cell holds none. An id such as 007 is not a number."""
    if plain := _PLAIN_NUMBER[decimal_mark].fullmatch(cell):  # This is only for speed.
        return float(cell.replace(",", ".")) if plain[1] else int(cell)
    if not cell.isascii():
        cell = cell.translate(_OTHER_DIGITS)
    amount = _AMOUNT.fullmatch(_NO_CENTS.sub("", cell))
    if not amount or not _DIGITS[decimal_mark].fullmatch(amount["digits"]):
        return None
    digits = _GROUPING[decimal_mark].sub("", amount["digits"]).replace(",", ".")
    digits += amount["exponent"] or ""
    number = int(digits) if digits.isdigit() and len(digits) < 19 else float(digits)
    signs = amount.group("bracket", "sign", "late_sign", "last_sign")
    return -number if any(sign not in (None, "+") for sign in signs) else number


def decimal_mark_shown_by(cells: Collection[str]) -> str:
    """Return the decimal mark that these cells prove, or "" if they prove none or both."""
    proven = set()
    for shape in {cell.translate(_ALIKE_DIGITS) for cell in cells}:
        possible = [mark for mark in ".," if read_number(shape, mark) is not None]
        if len(possible) == 1:
            proven.add(possible[0])
    return proven.pop() if len(proven) == 1 else ""


def is_mostly_numbers(cells: Collection[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    if any(map(_IDENTIFIER.fullmatch, present)):
        return False
    sample = present[:: len(present) // _TYPE_SAMPLE + 1]
    return sum(map(is_number, sample)) * 2 > len(sample)


def read_numbers(cells: Collection[str], decimal_mark: str) -> Column:
    """Read a column's distinct cells. `decimal_mark` is "" if nothing shows which it is."""
    values: dict[str, Value] = dict.fromkeys(filter(is_missing, cells))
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
    """Read a column's distinct cells. If most of them are dates, those become YYYY-MM-DD."""
    present = [cell for cell in cells if not is_missing(cell)]
    sample = present[:: len(present) // _TYPE_SAMPLE + 1]
    dated = sum(bool(read_date(c, day_first=True) or read_date(c, day_first=False)) for c in sample)
    if dated * 2 <= len(sample):
        return Column("TEXT", {"": None})
    by_day, by_month = (
        {cell: date for cell in present if (date := read_date(cell, day_first=day_first))}
        for day_first in (True, False)
    )
    unclear = [cell for cell, date in by_day.items() if by_month.get(cell, date) != date]
    shows_day_first = not by_day.keys() <= by_month.keys()
    shows_month_first = not by_month.keys() <= by_day.keys()
    if unclear and shows_day_first == shows_month_first:
        note = (
            f"is ambiguous: {unclear[0]} may have the day or the month first. "
            "It is kept as text. Ask which is meant"
        )
        return Column("TEXT", {"": None}, note, ambiguous=True)
    dates = by_month | by_day if shows_day_first else by_day | by_month
    strays = ", ".join([cell for cell in present if cell not in dates][:5])[:200]
    values: dict[str, Value] = {**dict.fromkeys(filter(is_missing, cells)), **dates}
    return Column("TEXT", values, strays and f"has cells that are not dates: {strays}")
