"""Commands that act on a room's discussions and history."""

import json
import re

from panelist.core.chat.controls import Button, CommandReply
from panelist.core.chat.options import TaskOptions
from panelist.core.inbox.commands.command import command, words_of
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import Permission, is_approver, may_control_room
from panelist.core.inbox.enqueue import TaskRequest
from panelist.core.prompts.tool_steps import parse_arguments
from panelist.core.runtime.notices import NOTHING_SAID
from panelist.core.runtime.revisions import revise_notice
from panelist.core.runtime.waking import stop_tasks
from panelist.core.store.history import END
from panelist.core.store.tasks import Task
from panelist.core.support.clock import DAY, now
from panelist.core.team import Team

_APPROVE = Permission("approve or deny a tool call, besides the approvers", also_if=is_approver)
_PERIOD = re.compile(r"(?:last )?(\d{1,4}) ?(h|hours?|d|days?|w|weeks?)", re.IGNORECASE)
_UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}


def _is_period(argument: str, team: Team) -> bool:
    return _PERIOD.fullmatch(argument) is not None


def _is_room_or_person(argument: str, team: Team) -> bool:
    words = words_of(argument)
    return words[0].lower() in ("room", "person") and len(words) <= 3


@command("stop", "Stop the discussion and drop the tasks that wait")
async def stop(context: CommandContext) -> CommandReply:
    room, person = context.room, context.person
    tasks = [task for task in await context.store.tasks.open_in(room) if not task.stopped]
    here = [task for task in tasks if room in (task.room, task.reply_room)]
    # Slack has no slash commands in threads, so one in an idle channel reaches its threads.
    tasks = here if here or room.thread else [task for task in tasks if _can_see(context, task)]
    if not tasks:
        return CommandReply("Nothing is running here, so there is nothing to stop.")
    tasks = [task for task in tasks if task.author == person.id or may_control_room(context)]
    if not tasks:
        raise CommandError("Only an admin can stop someone else's task.")
    await stop_tasks(context.store, context.wake, tasks)
    dropped = f" Tasks dropped from the queue: {len(tasks) - 1}." if len(tasks) > 1 else ""
    return CommandReply(f"Stopped by {context.person.name}.{dropped}", public=True)


def _can_see(context: CommandContext, task: Task) -> bool:
    """Whether someone who gives a command in the channel is sure to see this task's thread."""
    return task.author == context.person.id or not context.adapter.is_private_thread(task.room)


@command(
    "reset",
    "Start this room's context afresh; nothing is erased",
    permission=Permission("reset a room", also_if=may_control_room),
)
async def reset(context: CommandContext) -> CommandReply:
    store, room = context.store, context.room
    # A discussion that went on would bring the old context back with its replies.
    tasks = [
        task for task in await store.tasks.open_in(room) if room in (task.room, task.reply_room)
    ]
    await stop_tasks(store, context.wake, tasks)
    await store.rooms.reset(room)
    text = f"{context.person.name} reset this room: the agents start afresh. Nothing was erased."
    stopped = " The tasks that were under way were stopped." if tasks else ""
    return CommandReply(text + stopped, public=True)


@command(
    "summary",
    "Post the decisions, disagreements and open questions so far",
    option="period",
    hint="PERIOD",
    typed_if=_is_period,
    checks_access=True,
)
async def summary(context: CommandContext) -> CommandReply:
    options = TaskOptions(summary=True)
    if context.argument:
        period = _PERIOD.fullmatch(context.argument)
        if period is None or not int(period[1]):
            raise CommandError(
                "Give the period in hours, days or weeks, as in `/panel summary 7d`."
            )
        options["since"] = max(1, now() - int(period[1]) * _UNITS[period[2][0].lower()])
    if context.problems:
        raise CommandError("\n".join(context.problems))
    # A room that is new to us may have earlier messages, which the discussion will fetch.
    history_is_complete = context.state.seen or context.adapter.local
    since = options.get("since", 0)
    if history_is_complete and not await _has_history(context, since):
        raise CommandError("Nothing was said here in that period." if since else NOTHING_SAID)
    request = TaskRequest(
        origin="command", room=context.room, author=context.person, options=options
    )
    await context.queue.enqueue(request, context.team)
    return CommandReply("The summary is on its way.")


async def _has_history(context: CommandContext, since: int) -> bool:
    history, state = context.store.history, context.state
    if await history.latest(state, 1, after=since):
        return True
    if context.room.thread or not context.team.share_threads:
        return False
    said = await history.in_public_threads(state, 1, after=since, cutoff=END, people_only=False)
    return bool(said)


@command(
    "approve",
    "Let a waiting tool call run",
    option="call",
    hint="ID",
    required=True,
    permission=_APPROVE,
)
async def approve(context: CommandContext) -> CommandReply:
    return await _decide(context, approved=True)


@command(
    "deny",
    "Refuse a waiting tool call",
    option="call",
    hint="ID",
    required=True,
    permission=_APPROVE,
)
async def deny(context: CommandContext) -> CommandReply:
    return await _decide(context, approved=False)


async def _decide(context: CommandContext, *, approved: bool) -> CommandReply:
    store, name = context.store, context.person.name
    waiting = await store.tool_calls.get(context.argument)
    turn = await store.turns.get(waiting.turn) if waiting else None
    if not (waiting and turn and turn.room.top == context.room.top):
        raise CommandError(f"There is no tool call {quoted(context.argument)} in this channel.")
    if approved and not context.workspace_team.find(turn.agent):
        raise CommandError(f"{turn.agent} is no longer on the team, so its call cannot run.")
    if approved:
        moved = await store.tool_calls.move(waiting.id, "waiting", "ready")
    else:
        moved = await store.tool_calls.move(waiting.id, "waiting", "denied", "Error: denied.")
    if not moved or turn.state != "planned":
        raise CommandError("That call is no longer waiting.")
    verdict = "approved" if approved else "denied"
    outcome = f"{name} {verdict} {turn.agent}'s call to `{waiting.name}`."
    # The request was posted under the call's id.
    arguments = json.dumps(parse_arguments(waiting), ensure_ascii=False).replace("`", "\\u0060")
    await revise_notice(store, waiting.id, f"{outcome} Its arguments:\n```json\n{arguments}\n```")
    await context.wake(turn.room)
    return CommandReply(outcome, public=True)


@command(
    "erase",
    "Erase this room or a person for good",
    option="what",
    hint="room|person ID",
    required=True,
    permission=Permission("erase"),
    typed_if=_is_room_or_person,
)
async def erase(context: CommandContext) -> CommandReply:
    words = context.argument.split()
    confirmed = words[-1].lower() == "confirm"
    if confirmed:
        words.pop()
    what, *who = words or [""]
    if (what.lower(), len(who)) not in (("room", 0), ("person", 1)):
        raise CommandError(
            "Write `/panel erase room` or `/panel erase person ID`, with their member id."
        )
    # A native mention looks like <@U123>, <@!123> or <@U123|name>.
    person = who[0].strip("<@!>").partition("|")[0] if who else ""
    if not confirmed:
        line = f"erase person {person} confirm" if person else "erase room confirm"
        subject = f"all that {quoted(person)} wrote" if person else "all that was said in this room"
        return CommandReply(
            f"This erases {subject} from Panelist's database, for good. The platform keeps its own "
            f"copy. To go ahead, press the button or write `/panel {line}`.",
            buttons=(Button("Erase", line, danger=True),),
        )
    erasure = context.store.erasure
    if person:
        count, rooms = await erasure.person(context.room.home, person)
        if not count:
            raise CommandError(f"Nothing by {quoted(person)} is stored. Give their member id.")
    else:
        count, rooms = await erasure.room(context.room)
    for room in rooms:
        await context.wake(room)
    return CommandReply(f"{context.person.name} erased {count} stored messages.", public=not person)
