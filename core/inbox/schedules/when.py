"""Reads the WHEN of `schedule WHEN: TASK`, such as `every monday 9:00` or `tomorrow 2pm`."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from panelist.core.inbox.schedules.times import runs_after, to_stored_time
from panelist.core.support.clock import SECOND
from panelist.core.support.errors import PanelistError
from panelist.core.team.schedules import check_cron

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_ORDINALS = {"first": "#1", "second": "#2", "third": "#3", "fourth": "#4", "last": "L"}
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST = 200

_SEPARATOR = re.compile(r"(?<!\d):|:(?!\d\d)|：")
"""A colon that is not inside a time of day."""
_ZONE = re.compile(r"\(?\b(UTC|[A-Za-z]+(?:/[A-Za-z_-]+){1,2})\)?$", re.IGNORECASE)
_ZONE_ABBREVIATION = re.compile(
    r" \(?((?:[a-z]{1,2}[sd]|[cemp]|[cew]e)t|(?:gmt|utc) ?[\d:+-]*)\)?$"
)
_LATE_IN_THE_DAY = re.compile(r"\b(?:afternoon|evening|night|tonight)\b")
_REWORDINGS = {
    r"\beach\b": "every",
    r"^hourly$": "every hour",
    r"\bevery(?:day| (?:morning|afternoon|evening|night))\b": "every day",
    r"\btonight\b|\bthis (?:morning|afternoon|evening)\b": "today",
    r" (?:in the )?(?:morning|afternoon|evening|night)\b": "",
    r"(?<=\d{4}-\d\d-\d\d)t": " ",
}
_CRON = re.compile(r"(?:cron )?([\d*][\d*,/-]*(?: [\d*][\d*,/-]*)(?: [\w*,/#-]+){3})")
_TIME = re.compile(
    r"""(?<![\w:./-])(?:at[ ])?(?:
          (?P<word>noon|midnight)
        | (?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d))?[ ]?(?P<half>[ap])\.?m\.?
        | (?P<hour_24>\d{1,2})[:.h](?P<minute_24>\d\d)(?::00)?
        | (?:(?<=at[ ])|(?<=day[ ])|(?<=tomorrow[ ]))(?P<bare_hour>\d{1,2})(?:[ ]o'clock)?
    )(?![\w:./-])""",
    re.VERBOSE,
)
_UNIT = r"(?P<unit>m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)"
_DELAY = re.compile(rf"in (?P<count>\d{{1,4}}|an?) ?{_UNIT}")
_INTERVAL = re.compile(rf"every (?P<count>\d{{1,4}}|other)? ?{_UNIT}")
_FILLERS = re.compile(r"\b(?:on|the|of|and|at|this|next)\b|[,&]")


class NotATime(PanelistError):
    """The words do not look like a time at all."""


class BadTime(PanelistError):
    """The words look like a time, but name none that a schedule can have. The text says why."""


class When(NamedTuple):
    cron: str
    """It is empty for a single run."""
    timezone: str
    first_run: int


def split(argument: str) -> tuple[str, str]:
    """Return the WHEN and the TASK. The task is empty if no colon separates the two."""
    when, *task = _SEPARATOR.split(argument, maxsplit=1)
    return when.strip(), "".join(task).strip()


def parse(typed: str, timezone: str, now: int) -> When:
    """`timezone` applies unless the words end in another. Raises `NotATime` or `BadTime`."""
    if len(typed) > _LONGEST:
        raise NotATime
    text, timezone = _take_zone(" ".join(typed.split()).strip("`\"'“” "), timezone)
    text = text.lower()
    local_now = datetime.fromtimestamp(now // SECOND, ZoneInfo(timezone))
    try:
        result = _read_if_clear(text, local_now)
        if isinstance(result, str):
            cron = check_cron(result)
            return When(cron, timezone, next(runs_after(cron, timezone, now)))
    except (ValueError, OverflowError) as error:
        raise BadTime(str(error)) from None
    if result <= now:
        raise BadTime(f"that time has already passed in {timezone}")
    return When("", timezone, result)


def _take_zone(text: str, default: str) -> tuple[str, str]:
    if found := _ZONE.search(text):
        zones = {zone.lower(): zone for zone in available_timezones()}
        if zone := zones.get(found[1].lower()):
            return text[: found.start()].strip().removesuffix(" in"), zone
    return text, default


def _read_if_clear(text: str, now: datetime) -> str | int:
    """Like `_read`, but refuse a time that could be meant in two ways."""
    try:
        result = _read(text, now)
    except NotATime:
        zone = _ZONE_ABBREVIATION.search(text)
        if zone is None:
            raise
        _read(text[: zone.start()], now)
        raise BadTime(f"name the time zone like Europe/Berlin, not as {zone[1].upper()}") from None
    times = list(_TIME.finditer(text))
    if _LATE_IN_THE_DAY.search(text) and times:
        is_clear = times[0]["half"] or times[0]["word"] or _time_of_day(times).hour > 12
        if not is_clear:
            raise BadTime("add am or pm to the time, or write it like 19:00")
    return result


def _read(text: str, now: datetime) -> str | int:
    """Return a cron line, or the time of a single run."""
    if found := _CRON.fullmatch(text):
        return found[1]
    for wording, plain in _REWORDINGS.items():
        text = re.sub(wording, plain, text)
    if found := _DELAY.fullmatch(text):
        return to_stored_time(now) + _count(found) * _UNIT_SECONDS[found["unit"][0]] * SECOND
    times = list(_TIME.finditer(text))
    days = _TIME.sub(" ", text).strip(" ,")
    interval = _INTERVAL.match(days)
    if interval and (interval["count"] or interval["unit"][0] in "mh"):
        rest = days[interval.end() :]
        if not rest[:1].isalpha():
            return _interval(_count(interval), interval["unit"][0], bool(rest or times))
    words = _FILLERS.sub(" ", days).split()
    day_fields = _repeating_days(words)
    if day_fields:
        at = _time_of_day(times)
        return f"{at.minute} {at.hour} {day_fields}"
    if not times:
        raise NotATime
    return _single_run(words, times, now, after_today=bool(re.search(r"\bnext\b", days)))


def _count(found: re.Match[str]) -> int:
    count = found["count"] or "a"
    return int(count) if count.isdigit() else 2 if count == "other" else 1


def _interval(count: int, unit: str, has_more_words: bool) -> str:
    if unit == "m" and 0 < count < 60 and 60 % count == 0 and not has_more_words:
        return f"*/{count} * * * *"
    hours = count if unit == "h" else count / 60 if unit == "m" else 0
    if hours in (1, 2, 3, 4, 6, 8, 12) and not has_more_words:
        return f"0 */{hours:g} * * *"
    raise BadTime(
        "an interval stands alone, and must divide an hour or a day evenly, as `every 30 minutes` "
        "or `every 6 hours` do. For anything else, name the days or write a cron line"
    )


def _time_of_day(times: list[re.Match[str]]) -> time:
    if len(times) != 1:
        raise BadTime("give one time of day, as in `9:00` or `2pm`")
    found = times[0]
    if found["word"]:
        return time(12 if found["word"] == "noon" else 0)
    hour = int(found["hour"] or found["hour_24"] or found["bare_hour"])
    minute = int(found["minute"] or found["minute_24"] or 0)
    if hour > (12 if found["half"] else 23) or minute > 59:
        raise BadTime(f"{found[0].removeprefix('at ')} is no time of day")
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    return time(hour, minute)


def _repeating_days(words: list[str]) -> str | None:
    """Return cron's day, month and weekday for words such as `every mon fri`, if they repeat."""
    is_monthly = "month" in words or "monthly" in words
    marks = ("every", "daily", "weekly", "monthly", "month")
    is_plural = any(word.endswith(("days", "ends")) for word in words)
    if not (is_plural or any(word in marks for word in words)) or "in" in words:
        return None
    words = [word for word in words if word not in (*marks, "week")] or words
    if is_monthly:
        return _day_of_month([word for word in words if word != "day"])
    if words in (["day"], ["daily"]):
        return "* * *"
    if words[0] == "other":
        raise BadTime("a schedule cannot skip every other day or week; name days of the month")
    weekdays = [
        _weekday_field(word) for word in re.sub(" ?(?:-|–| to ) ?", "-", " ".join(words)).split()
    ]
    return f"* * {','.join(filter(None, weekdays))}" if all(weekdays) else None


def _day_of_month(words: list[str]) -> str | None:
    if words in (["first"], ["last"]):
        return "1 * *" if words == ["first"] else "L * *"
    if len(words) == 2 and words[0] in _ORDINALS and (day := _number(words[1], _WEEKDAYS)):
        return f"* * {day}{_ORDINALS[words[0]]}"
    days = [_without_suffix(word) for word in words]
    return f"{','.join(days)} * *" if days and all(map(str.isdecimal, days)) else None


def _weekday_field(word: str) -> str | None:
    if field := {"weekday": "1-5", "workday": "1-5", "weekend": "6,7"}.get(word.removesuffix("s")):
        return field
    ends = [_number(end, _WEEKDAYS) for end in word.split("-")]
    if not all(ends) or len(ends) > 2:
        return None
    first, last = ends[0], ends[-1]
    # A range may run over the weekend, as `sun-thu` does.
    return ",".join(str((first + step - 1) % 7 + 1) for step in range((last - first) % 7 + 1))


def _single_run(
    words: list[str], times: list[re.Match[str]], now: datetime, *, after_today: bool
) -> int:
    """Return the first of the days that the words can mean on which the time is still to come."""
    days = _possible_days(words, now.date())
    at = _time_of_day(times)
    if after_today:
        days = [day for day in days if day != now.date()] or days
    moments = [to_stored_time(datetime.combine(day, at, now.tzinfo)) for day in days]
    return next((moment for moment in moments if moment > to_stored_time(now)), moments[0])


def _possible_days(words: list[str], today: date) -> list[date]:
    text = " ".join(words)
    days_ahead = {"": [0, 1], "today": [0], "tomorrow": [1]}.get(text)
    if weekday := _number(text, _WEEKDAYS):
        first = (weekday - today.isoweekday()) % 7
        days_ahead = [first, first + 7]
    elif (delay := _DELAY.fullmatch(text)) and delay["unit"][0] in "dw":
        days_ahead = [_count(delay) * (7 if delay["unit"][0] == "w" else 1)]
    if days_ahead:
        return [today + timedelta(days) for days in days_ahead]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return [date.fromisoformat(text)]
    if re.fullmatch(r"\d\d?[./]\d\d?(?:[./]\d*)?", text):
        raise BadTime("the day and the month could be either way round; write it like 2030-01-31")
    months = [number for word in words if (number := _number(word, _MONTHS))]
    numbers = sorted(int(word) for word in map(_without_suffix, words) if word.isdecimal())
    if len(months) != 1 or len(numbers) not in (1, 2) or len(words) != 1 + len(numbers):
        raise NotATime
    years = numbers[1:] or [today.year, today.year + 1]
    return [date(year, months[0], numbers[0]) for year in years]


def _number(word: str, names: tuple[str, ...]) -> int:
    """Return the place, from 1, of the name that the word is or shortens. Return 0 for none."""
    start = word.rstrip(".").removesuffix("s")
    matches = (number for number, name in enumerate(names, 1) if name.startswith(start))
    return next(matches, 0) if len(start) >= 3 else 0


def _without_suffix(word: str) -> str:
    return re.sub(r"(?<=\d)(?:st|nd|rd|th|\.)$", "", word)
