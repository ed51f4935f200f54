"""Schedules, with the time of each one's next run."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Literal

from panelist.core.chat.messages import Person, Room
from panelist.core.store.drivers.database import Queries, Row
from panelist.core.support.clock import now

PAUSED = 0
"""The value of `Schedule.next_at` while a schedule does not run."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    name: str
    """It is unique within a channel and its threads."""
    room: Room
    kind: Literal["chat", "file"]
    """Whether a person made it in chat, or the team file holds it."""
    cron: str
    """It is empty if the schedule runs only once."""
    timezone: str
    task: str
    person: Person
    """Who made it. The runs are theirs."""
    next_at: int
    last_task: str = ""
    """The id of the latest run's task, until its outcome has been counted."""
    failures: int = 0
    """How many runs in a row have failed."""
    created_at: int = field(default_factory=now)


_NAMES = [column.name for column in fields(Schedule)]
_SELECT = f"SELECT {', '.join(_NAMES)} FROM schedules"
_COLUMNS = [*_NAMES, "channel", "platform", "author"]
_SAVE = f"""INSERT INTO schedules ({", ".join(_COLUMNS)})
            VALUES ({", ".join(f":{name}" for name in _COLUMNS)})
            ON CONFLICT (channel, name) DO UPDATE
            SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}"""


def _schedule(row: Row) -> Schedule:
    values = dict(zip(_NAMES, row, strict=True))
    person = json.loads(values["person"])
    person["groups"] = frozenset(person["groups"])
    values.update(room=Room.parse(values["room"]), person=Person(**person))
    return Schedule(**values)


class Schedules(Queries):
    async def save(self, schedule: Schedule) -> None:
        """Add the schedule, or replace the channel's schedule of that name."""
        person = asdict(schedule.person) | {"groups": sorted(schedule.person.groups)}
        values = {name: getattr(schedule, name) for name in _NAMES}
        values.update(
            room=schedule.room.key,
            channel=schedule.room.top.key,
            platform=schedule.room.platform,
            author=schedule.person.id,
            person=json.dumps(person),
        )
        await self._db.quick(_SAVE, **values)

    async def delete(self, schedule: Schedule) -> None:
        await self._db.quick(
            "DELETE FROM schedules WHERE channel = :channel AND name = :name",
            channel=schedule.room.top.key,
            name=schedule.name,
        )

    async def get(self, room: Room, name: str) -> Schedule | None:
        rows = await self._db.quick(
            f"{_SELECT} WHERE channel = :channel AND name = :name", channel=room.top.key, name=name
        )
        return _schedule(rows[0]) if rows else None

    async def in_channel(self, room: Room) -> list[Schedule]:
        """Return the schedules of the room's channel and its threads, oldest first."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE channel = :channel ORDER BY created_at, name", channel=room.top.key
        )
        return [_schedule(row) for row in rows]

    async def from_team_file(self, platform: str) -> list[Schedule]:
        rows = await self._db.query(
            f"{_SELECT} WHERE kind = 'file' AND platform = :platform", platform=platform
        )
        return [_schedule(row) for row in rows]

    async def due(self, platform: str, moment: int, limit: int) -> Sequence[Schedule]:
        """Return the schedules whose time has come, earliest first. Only the index is searched."""
        rows = await self._db.quick(
            f"""{_SELECT} WHERE platform = :platform AND next_at > 0 AND next_at <= :moment
                ORDER BY next_at LIMIT :limit""",
            platform=platform,
            moment=moment,
            limit=limit,
        )
        return [_schedule(row) for row in rows]
