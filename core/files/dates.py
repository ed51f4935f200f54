"""Reads a date as people write it, into YYYY-MM-DD, which sorts and which SQLite understands."""

import re
from datetime import date, time
from functools import lru_cache

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME = re.compile(r",?\s(\d\d?):(\d\d)(?::(\d\d))?\s?([ap]m)?\Z", re.IGNORECASE)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_YEAR_FIRST = r"(?P<year>\d{4})[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)[.日일]?"
_UNAMBIGUOUS = (
    _YEAR_FIRST,
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})\.?",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",  # A shorter form, 1.2.10, is a version.
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<month>[a-z]{{3,9}})\.?,?[ -]{_YEAR}",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_DAY_FIRST = rf"(?P<day>\d\d?)(?:/|-(?=.*\d{{4}}))(?P<month>\d\d?)[/-]{_YEAR}"
_MONTH_FIRST = rf"(?P<month>\d\d?)(?:/|-(?=.*\d{{4}}))(?P<day>\d\d?)[/-]{_YEAR}"
_FORMS = {
    day_first: [re.compile(form, re.IGNORECASE) for form in (*_UNAMBIGUOUS, ordered)]
    for day_first, ordered in ((True, _DAY_FIRST), (False, _MONTH_FIRST))
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?")


def read_date(cell: str, *, day_first: bool) -> str | None:
    """Return the date, with its time if it has one. `day_first` settles a date such as 1/2/26."""
    if _ISO.fullmatch(cell):
        return cell
    clock = _TIME.search(cell)
    day = _read_day(cell[: clock.start()].rstrip() if clock else cell, day_first)
    if not (day and clock):
        return day
    time_of_day = _read_time(*clock.groups())
    return time_of_day and f"{day} {time_of_day}"


@lru_cache(maxsize=10_000)  # A long table has many times, but few days.
def _read_day(text: str, day_first: bool) -> str | None:
    for form in _FORMS[day_first]:
        if found := form.fullmatch(text):
            year = int(found["year"])
            if len(found["year"]) == 2:
                year += 2000 if year < 69 else 1900
            try:
                return str(date(year, _month_number(found["month"]), int(found["day"])))
            except ValueError:
                return None
    return None


def _read_time(hour: str, minute: str, second: str | None, half: str | None) -> str | None:
    hours = int(hour)
    if half:
        hours = hours % 12 + (12 if half.lower() == "pm" else 0)
    try:
        return str(time(hours, int(minute), int(second or 0)))
    except ValueError:
        return None


def _month_number(month: str) -> int:
    for number, name in enumerate(_MONTHS, 1):
        if name.startswith(month.lower()):
            return number
    return int(month)
