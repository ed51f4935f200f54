"""Reads a date as people write it, into YYYY-MM-DD, which sorts and which SQLite understands."""

import re
from datetime import datetime

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME = r"(?:,?\s+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?\s*(?P<half>[ap]m)?)?"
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
    day_first: [re.compile(form + _TIME, re.IGNORECASE) for form in (*_UNAMBIGUOUS, ordered)]
    for day_first, ordered in ((True, _DAY_FIRST), (False, _MONTH_FIRST))
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?")


def read_date(cell: str, *, day_first: bool) -> str | None:
    """Return the date, with its time if it has one. `day_first` settles a date such as 1/2/26."""
    if _ISO.fullmatch(cell):
        return cell
    for form in _FORMS[day_first]:
        if found := form.fullmatch(cell):
            try:
                moment = _moment(found)
            except ValueError:
                return None
            return str(moment if found["hour"] else moment.date())
    return None


def _moment(found: re.Match[str]) -> datetime:
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    minute, second = int(found["minute"] or 0), int(found["second"] or 0)
    month = _month_number(found["month"])
    return datetime(year, month, int(found["day"]), hour, minute, second)  # noqa: DTZ001


def _month_number(month: str) -> int:
    for number, name in enumerate(_MONTHS, 1):
        if name.startswith(month.lower()):
            return number
    return int(month)
