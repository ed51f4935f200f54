"""Works out when a cron line runs, in stored time.

Across a change of daylight saving time, a run at a fixed hour happens once: right after the
change if its time is skipped, and at the first pass if its time is repeated.
"""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from panelist.core.support.clock import DAY, SECOND

_RUNS_TO_COMPARE = 100
_LONGEST_COMPARED = 400 * DAY


def runs_after(cron: str, timezone: str, moment: int) -> Iterator[int]:
    """Yield the times of the runs after `moment`, in order."""
    from cronsim import CronSim

    latest = moment
    for run in CronSim(cron, datetime.fromtimestamp(moment // SECOND, ZoneInfo(timezone))):
        # Started within a repeated hour, the library can name a time from the hour's first pass.
        if to_stored_time(run) > latest:
            latest = to_stored_time(run)
            yield latest


def shortest_gap(cron: str, moment: int) -> int:
    """Return the shortest time between two of the coming runs, leaving out changes of the clock."""
    runs = islice(runs_after(cron, "UTC", moment), _RUNS_TO_COMPARE)
    gaps = []
    for earlier, later in pairwise(runs):
        gaps.append(later - earlier)
        if later > moment + _LONGEST_COMPARED:  # The runs of a rare line are slow to find.
            break
    return min(gaps)


def to_stored_time(moment: datetime) -> int:
    return int(moment.timestamp()) * SECOND


def describe(moment: int, timezone: str) -> str:
    local = datetime.fromtimestamp(moment // SECOND, ZoneInfo(timezone))
    return f"{local:%a %Y-%m-%d %H:%M}"
