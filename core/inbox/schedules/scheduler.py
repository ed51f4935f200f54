"""Starts the schedules that are due.

A run's task and the schedule's next time are stored in one transaction on its channel. A crash, or
a second process, can therefore neither lose a run nor repeat it.
"""

import asyncio
import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import takewhile

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Person
from panelist.core.inbox.addressing import address_text
from panelist.core.inbox.enqueue import Overloaded, TaskQueue, TaskRequest
from panelist.core.inbox.gate import why_barred
from panelist.core.inbox.schedules.team_file import TeamFileSchedules
from panelist.core.inbox.schedules.times import describe, runs_after
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.schedules import PAUSED, Schedule
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import describe_error

log = logging.getLogger(__name__)

FAILURES_TO_WARN = 2
FAILURES_TO_PAUSE = 5
_TICK_SECONDS = 1
_BATCH = 100


class Scheduler:
    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        adapters: Mapping[str, Adapter],
        queue: TaskQueue,
        wake: Wake,
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._adapters = adapters
        self._queue = queue
        self._wake = wake
        self._team_file = TeamFileSchedules(store)
        self._failing: dict[str, str] = {}
        """The latest error on each platform, so that a lasting one is logged once."""

    async def run(self, platforms: Collection[str]) -> None:
        """Tick until cancelled. A cluster calls `tick` from its job queue instead."""

        async def keep_ticking(platform: str) -> None:
            while True:
                await self.tick(platform, platforms)
                await asyncio.sleep(_TICK_SECONDS)

        await asyncio.gather(*map(keep_ticking, platforms))

    async def tick(self, platform: str, platforms: Collection[str] = ()) -> None:
        """Start what is due on one of the `platforms`. What fails is left for the next tick."""
        adapter = self._adapters.get(platform)
        if adapter is None:
            return
        try:
            await self._team_file.store(self._rosters.team, adapter, platforms)
            await self._start_all_due(adapter)
        except Exception as error:
            cause = describe_error(error)
            if self._failing.get(platform) != cause:
                log.warning("Schedules on %s will be tried again: %s", platform, cause)
            self._failing[platform] = cause
        else:
            self._failing.pop(platform, None)

    async def _start_all_due(self, adapter: Adapter) -> None:
        """One schedule's failure holds up no other in its batch, and is raised afterwards."""
        while due := await self._store.schedules.due(adapter.platform, now(), _BATCH):
            failure = None
            for schedule in due:
                try:
                    await self._start(schedule, adapter)
                except Exception as error:
                    failure = error
            if failure:
                raise failure

    async def _start(self, due: Schedule, adapter: Adapter) -> None:
        person: Person | None = due.person
        if due.kind == "chat":
            person = await adapter.refresh_person(due.room, due.person)
        async with self._store.db.transaction(due.room.top.key, durable=True):
            if await self._store.schedules.get(due.room, due.name) != due:
                return  # Another process has started it, or someone has just changed it.
            moment = now()
            await self._store.rooms.ensure(due.room, public=not adapter.is_private_thread(due.room))
            after = await self._run_or_skip(due, person, adapter, moment)
            next_at = next(runs_after(due.cron, due.timezone, moment), None) if due.cron else None
            if after is None or next_at is None:
                await self._store.schedules.delete(due)
            else:
                paused = after.failures >= FAILURES_TO_PAUSE
                await self._store.schedules.save(
                    replace(after, next_at=PAUSED if paused else next_at)
                )

    async def _run_or_skip(
        self, schedule: Schedule, person: Person | None, adapter: Adapter, moment: int
    ) -> Schedule | None:
        """Return the schedule as it is afterwards, or None if it has ended."""
        team = self._rosters.team
        # The rules about the room come first, since a barred room gets no notice either.
        only_rooms = team.access.model_copy(update={"allow_people": (), "deny_people": ()})
        if refusal := why_barred(adapter, only_rooms, schedule.room, Person("", "")):
            log.warning("A run of the schedule %s is skipped: %s", schedule.name, refusal)
            return schedule
        if person is None or (
            schedule.kind == "chat" and why_barred(adapter, team.access, schedule.room, person)
        ):
            name = schedule.person.name
            await self._tell(schedule, f"has ended, because {name} can no longer use the team.")
            return None
        schedule = await self._count_last_run(schedule)
        if schedule.failures >= FAILURES_TO_PAUSE:
            return schedule
        grace = team.limits.schedule_grace_minutes * 60 * SECOND
        run_at = _latest_run(schedule, moment, grace)
        if run_at is None:
            missed = describe(schedule.next_at, schedule.timezone)
            await self._tell(schedule, f"missed its run on {missed}, because I was away.")
            return schedule
        return await self._enqueue(replace(schedule, person=person), run_at)

    async def _enqueue(self, schedule: Schedule, run_at: int) -> Schedule:
        team = await self._rosters.team_in(schedule.room)
        to = address_text(schedule.task, team, await self._store.rooms.get(schedule.room))
        if to.ignored:
            return await self._count_failure(schedule, cause=to.ignored)
        request = TaskRequest(
            origin="schedule",
            room=schedule.room,
            author=schedule.person,
            key=f"{schedule.name} {schedule.created_at} {run_at}",
            agents=to.agents,
            options={**to.options, "source": schedule.name},
            rate_limited=False,
        )
        try:
            task = await self._queue.enqueue_unposted(request, team, schedule.task)
        except Overloaded:
            return await self._count_failure(schedule, cause="too many tasks were waiting")
        return replace(schedule, last_task=schedule.last_task or task.id)

    async def _count_last_run(self, schedule: Schedule) -> Schedule:
        """A run has failed if no agent's reply reached the room, unless someone stopped it."""
        task = await self._store.tasks.get(schedule.last_task) if schedule.last_task else None
        if task and task.state != "done":
            return schedule
        schedule = replace(schedule, last_task="")
        if task is None or task.stopped:
            return schedule
        answered = any(
            turn.kind == "reply"
            and turn.state in ("written", "passed", "replaced")
            and turn.delivery != "failed"
            for turn in await self._store.turns.of(task.id)
        )
        return replace(schedule, failures=0) if answered else await self._count_failure(schedule)

    async def _count_failure(self, schedule: Schedule, cause: str = "") -> Schedule:
        """Give the `cause` if the room has not been told it already."""
        failures = schedule.failures + 1
        if cause:
            await self._tell(schedule, f"could not run: {cause.rstrip('.')}.")
        if schedule.cron and failures == FAILURES_TO_WARN:
            warning = f"It pauses after {FAILURES_TO_PAUSE}."
            await self._tell(schedule, f"has failed {failures} times in a row. {warning}")
        if failures == FAILURES_TO_PAUSE:
            log.warning("The schedule %s is paused after %d failures", schedule.name, failures)
            resume = f"`/panel schedule resume {schedule.name}` starts it again."
            await self._tell(schedule, f"is paused after {failures} failures in a row. {resume}")
        return replace(schedule, failures=failures)

    async def _tell(self, schedule: Schedule, news: str) -> None:
        await add_notice(self._store, schedule.room, f"The schedule `{schedule.name}` {news}")
        await self._wake(schedule.room)


def _latest_run(schedule: Schedule, moment: int, grace: float) -> int | None:
    """Return the time of the latest run that is due, or None if even that one is too long ago."""
    oldest = int(max(moment - grace, schedule.next_at))
    runs = [schedule.next_at] if schedule.next_at == oldest else []
    if schedule.cron:
        later = runs_after(schedule.cron, schedule.timezone, oldest - 1)
        runs += takewhile(lambda run: run <= moment, later)
    return max(runs, default=None)
