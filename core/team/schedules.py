"""Tasks that start by the clock: the [[schedules]] tables."""

from datetime import UTC, datetime

from pydantic import Field, field_validator

from panelist.core.team.fields import ChannelId, Table, TaskText


def check_cron(line: str) -> str:
    """Return a cron line in its usual spacing, or raise a `ValueError` that says what is wrong."""
    from cronsim import CronSim, CronSimError

    fields = line.split()
    example = 'such as "0 9 * * mon" (minute, hour, day, month, weekday)'
    if len(fields) != 5:
        raise ValueError(f"{line!r} is no cron line; give five fields, {example}")
    line = " ".join(fields)
    try:
        next(CronSim(line, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"{line!r}: {str(error).lower()}; write it {example}") from None
    except StopIteration:
        raise ValueError(f"{line!r} names a day that never comes") from None
    return line


class ScheduleTable(Table):
    name: str = Field(pattern=r"^[\w-]{1,64}$")
    when: str
    """A cron line, in the team's `timezone`."""
    channel: ChannelId
    task: TaskText

    @field_validator("when")
    @classmethod
    def _check_when(cls, when: str) -> str:
        return check_cron(when)
