"""Converts Slack's timestamps (`ts`), which are also its message ids, to and from stored times."""

from panelist.core.support.clock import SECOND


def to_stored_time(ts: str) -> int:
    seconds, _, fraction = str(ts).partition(".")
    return int(seconds) * SECOND + int(fraction[:6].ljust(6, "0"))


def to_ts(time: int) -> str:
    return f"{max(time, 0) // SECOND}.{time % SECOND:06d}"
