"""Keeps the stored schedules in step with the team file's [[schedules]]."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from math import inf

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Person, Room
from panelist.core.inbox.schedules.times import runs_after
from panelist.core.store import Store
from panelist.core.store.schedules import PAUSED, Schedule
from panelist.core.support.clock import now
from panelist.core.team import Team
from panelist.core.team.schedules import ScheduleTable

log = logging.getLogger(__name__)

_AFTER_A_FAILURE_SECONDS = 10
_LOOK_AGAIN_SECONDS = 60
"""How often a channel that was not found is looked for, since the app may be invited later."""


@dataclass(slots=True)
class _Progress:
    """How far one version of the team's schedules has been stored, for one platform."""

    team: Team
    stored: dict[str, Room] = field(default_factory=dict)
    """The channel of each schedule that is stored, by name."""
    again_at: float = 0


class TeamFileSchedules:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._progress: dict[str, _Progress] = {}
        self._not_on: defaultdict[ScheduleTable, set[str]] = defaultdict(set)

    async def store(self, team: Team, adapter: Adapter, platforms: Collection[str]) -> None:
        """Store the team's schedules for this platform, unless that is done already."""
        platform = adapter.platform
        progress = self._progress.get(platform)
        if progress is None or progress.team is not team:
            progress = self._progress[platform] = _Progress(team)
        if time.monotonic() < progress.again_at:
            return
        progress.again_at = time.monotonic() + _AFTER_A_FAILURE_SECONDS
        rooms: dict[str, Room | None] = {}
        for table in team.schedules:
            if table.name in progress.stored:
                continue
            if table.channel not in rooms:
                rooms[table.channel] = await adapter.find_room(table.channel)
            if room := rooms[table.channel]:
                await self._save(table, room, team.timezone)
                progress.stored[table.name] = room.top
            elif not adapter.local:
                self._note_missing(table, platform, platforms)
        for schedule in await self._store.schedules.from_team_file(platform):
            if progress.stored.get(schedule.name) != schedule.room.top:
                await self._store.schedules.delete(schedule)
        all_found = len(progress.stored) == len(team.schedules)
        progress.again_at = inf if all_found else time.monotonic() + _LOOK_AGAIN_SECONDS

    def _note_missing(
        self, table: ScheduleTable, platform: str, platforms: Collection[str]
    ) -> None:
        not_on = self._not_on[table]
        if platform not in not_on and not_on | {platform} >= set(platforms):
            log.warning(
                "The schedule %s cannot run: no platform shows the app a channel with the id %s. "
                "Copy the channel's id, and invite the app there",
                table.name,
                table.channel,
            )
        not_on.add(platform)

    async def _save(self, table: ScheduleTable, room: Room, timezone: str) -> None:
        schedules = self._store.schedules
        new = Schedule(
            name=table.name,
            room=room,
            kind="file",
            cron=table.when,
            timezone=timezone,
            task=table.task,
            person=Person(f"schedule:{table.name}", f"Schedule {table.name}"),
            next_at=next(runs_after(table.when, timezone, now())),
        )
        async with self._store.db.transaction(room.top.key, durable=True):
            old = await schedules.get(room, table.name)
            if old and old.kind == "chat":
                await schedules.save(replace(old, name=f"{old.name}-from-chat"))
            elif old and (old.cron, old.timezone, old.room) == (new.cron, timezone, room):
                if old.task == new.task:
                    return
                if old.next_at != PAUSED:
                    # A run that was missed while the task's text was changed is still made.
                    new = replace(new, next_at=old.next_at, created_at=old.created_at)
            await schedules.save(new)
