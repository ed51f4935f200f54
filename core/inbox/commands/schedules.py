"""Commands that make, list and remove a channel's schedules."""

from dataclasses import replace
from itertools import count, islice

import regex

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.addressing import address_text
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import require_author_or_admin
from panelist.core.inbox.schedules import when
from panelist.core.inbox.schedules.times import describe, runs_after, shortest_gap
from panelist.core.store.schedules import PAUSED, Schedule
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import did_you_mean
from panelist.core.team import Team

_LONGEST_TASK = 4000
_RESUME = regex.compile(r"resume (\S+)", regex.IGNORECASE)
_EXAMPLES = (
    "Write it as `/panel schedule every monday 9:00: @writer sum up last week`. Other times are "
    "`tomorrow 14:00`, `in 2 hours`, `every weekday 8:30` and a cron line such as `0 9 1 * *`."
)


def _is_a_schedule(argument: str, team: Team) -> bool:
    """`schedule a call with the bank` is a task, and so is `schedule resume writing`."""
    typed_when, task = when.split(argument)
    if not task:
        return bool(_RESUME.fullmatch(argument))
    try:
        when.parse(typed_when, team.timezone, now())
    except when.NotATime:
        return False
    except when.BadTime:
        pass
    return True


async def _names_a_schedule_if_resuming(context: CommandContext) -> bool:
    resume = _RESUME.fullmatch(context.argument)
    return not resume or any(found.name == resume[1] for found in await _visible(context))


@command(
    "schedule",
    "Give the team a task at a set time, once or again and again",
    option="when",
    hint="WHEN: TASK",
    required=True,
    typed_if=_is_a_schedule,
    typed_alone=False,
    typed_when=_names_a_schedule_if_resuming,
    checks_access=True,
)
async def schedule(context: CommandContext) -> CommandReply:
    if resume := _RESUME.fullmatch(context.argument):
        return await _resume(context, resume[1])
    typed_when, task = when.split(context.argument)
    if not task:
        raise CommandError(f"A colon must separate the time from the task. {_EXAMPLES}")
    time = _read_time(context, typed_when)
    existing = await context.store.schedules.in_channel(context.room)
    _check_allowed(context, task, existing)
    taken = {other.name for other in existing} | {table.name for table in context.team.schedules}
    new = Schedule(
        name=_name_for(task, taken),
        room=context.room,
        kind="chat",
        cron=time.cron,
        timezone=time.timezone,
        task=task,
        person=context.person,
        next_at=time.first_run,
    )
    await context.store.schedules.save(new)
    return CommandReply(
        f"{context.person.name} scheduled `{new.name}`: {task}\n\n{_coming_runs(new)} "
        f"`/panel unschedule {new.name}` removes it.",
        public=True,
    )


@command("schedules", "List this channel's schedules")
async def schedules(context: CommandContext) -> CommandReply:
    lines = []
    for found in await _visible(context):
        by = "the team file" if found.kind == "file" else found.person.name
        rule = f"`{found.cron}`" if found.cron else "once"
        next_run = f"next on {describe(found.next_at, found.timezone)} {found.timezone}"
        state = "paused after failures" if found.next_at == PAUSED else next_run
        lines.append(f"- `{found.name}` ({rule}, {state}, by {by}): {' '.join(found.task.split())}")
    return CommandReply("\n".join(lines) or f"There are no schedules here. {_EXAMPLES}")


@command("unschedule", "Remove a schedule", option="name", hint="NAME", required=True)
async def unschedule(context: CommandContext) -> CommandReply:
    found = await _find(context, context.argument)
    if found.kind == "file":
        raise CommandError(f"`{found.name}` is in the team file, so only the owner can remove it.")
    require_author_or_admin(context, found.person.id, "remove a schedule")
    await context.store.schedules.delete(found)
    return CommandReply(f"{context.person.name} removed the schedule `{found.name}`.", public=True)


async def _resume(context: CommandContext, name: str) -> CommandReply:
    found = await _find(context, name)
    require_author_or_admin(context, found.person.id, "resume a schedule")
    if found.next_at != PAUSED:
        raise CommandError(f"`{found.name}` is not paused. {_coming_runs(found)}")
    next_at = next(runs_after(found.cron, found.timezone, now()))
    resumed = replace(found, next_at=next_at, failures=0, last_task="")
    await context.store.schedules.save(resumed)
    return CommandReply(
        f"{context.person.name} resumed `{found.name}`. {_coming_runs(resumed)}", public=True
    )


def _read_time(context: CommandContext, typed: str) -> when.When:
    try:
        time = when.parse(typed, context.team.timezone, now())
    except when.NotATime:
        raise CommandError(f"I cannot read {quoted(typed)} as a time. {_EXAMPLES}") from None
    except when.BadTime as error:
        raise CommandError(f"Nothing was scheduled: {error}.") from None
    least = context.team.limits.schedule_gap_minutes
    if time.cron and shortest_gap(time.cron, now()) < least * 60 * SECOND:
        raise CommandError(f"Runs must be at least {least:g} minutes apart. Choose a longer gap.")
    return time


def _check_allowed(context: CommandContext, task: str, existing: list[Schedule]) -> None:
    most = context.team.limits.room_schedules
    if not most:
        raise CommandError("The owner has switched off making schedules in chat.")
    if sum(other.kind == "chat" for other in existing) >= most:
        raise CommandError(
            f"A channel has at most {most} schedules. `/panel schedules` lists them, and "
            "`/panel unschedule NAME` makes room."
        )
    if context.problems:
        raise CommandError(" ".join(["Nothing was scheduled.", *context.problems]))
    if len(task) > _LONGEST_TASK:
        raise CommandError(f"A schedule's task has at most {_LONGEST_TASK:,} characters.")
    to = address_text(task, context.workspace_team, context.state)
    if to.ignored:
        raise CommandError(f"Nothing was scheduled. {to.hint or to.ignored}")


async def _visible(context: CommandContext) -> list[Schedule]:
    """Return the channel's schedules, without those of other private threads."""
    audiences = (context.room.top, context.state.audience)
    return [
        found
        for found in await context.store.schedules.in_channel(context.room)
        if (await context.store.rooms.get(found.room)).audience in audiences
    ]


async def _find(context: CommandContext, typed: str) -> Schedule:
    by_name = {found.name.lower(): found for found in await _visible(context)}
    name = typed.strip("`.").lower()
    if name not in by_name:
        raise CommandError(
            f"There is no schedule {quoted(typed)} here.{did_you_mean(name, by_name)} "
            "`/panel schedules` lists them."
        )
    return by_name[name]


def _name_for(task: str, taken: set[str]) -> str:
    """Name a schedule after the first words of its task."""
    words = regex.findall(r"[\p{L}\p{N}\p{M}]+", regex.sub(r"@\S+", " ", task).lower())
    name = "-".join(words[:3])[:24].rstrip("-") or "task"
    numbered = (f"{name}-{number}" for number in count(2))
    return name if name not in taken else next(other for other in numbered if other not in taken)


def _coming_runs(found: Schedule) -> str:
    if not found.cron:
        return f"It runs once, on {describe(found.next_at, found.timezone)} ({found.timezone})."
    runs = islice(runs_after(found.cron, found.timezone, found.next_at - 1), 3)
    times = ", ".join(describe(run, found.timezone) for run in runs)
    return f"The next runs are on {times} ({found.timezone})."
