"""Commands that act on a room's discussions and history."""

from panelist.core.chat.controls import Button, CommandReply
from panelist.core.inbox.commands.command import command, words_of
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import (
    Permission,
    is_approver,
)
from panelist.core.inbox.enqueue import TaskRequest
from panelist.core.runtime.notices import NOTHING_SAID
from panelist.core.runtime.waking import stop_tasks
from panelist.core.team import Team

_APPROVE = Permission(
    "approve or deny a tool call, besides those in access.approvers", also_if=is_approver
)


def _is_room_or_person(argument: str, team: Team) -> bool:
    words = words_of(argument)
    return words[0].lower() in ("room", "person") and len(words) <= 3


@command("stop", "Stop the discussion and drop the tasks that wait")
async def stop(context: CommandContext) -> CommandReply:
    room = context.room
    tasks = [task for task in await context.store.tasks.open_in(room) if not task.stopped]
    here = [task for task in tasks if room in (task.room, task.reply_room)]
    # Slack has no slash commands in threads, so one in an idle channel reaches its threads.
    tasks = here if here or room.thread else tasks
    if not tasks:
        return CommandReply("Nothing is running here, so there is nothing to stop.")
    await stop_tasks(context.store, context.wake, tasks)
    dropped = f" Tasks dropped from the queue: {len(tasks) - 1}." if len(tasks) > 1 else ""
    return CommandReply(f"Stopped by {context.person.name}.{dropped}", public=True)


@command("reset", "Start this room's context afresh; nothing is erased")
async def reset(context: CommandContext) -> CommandReply:
    await context.store.rooms.reset(context.room)
    text = f"{context.person.name} reset this room: the agents start afresh. Nothing was erased."
    return CommandReply(text, public=True)


@command("summary", "Post the decisions, disagreements and open questions so far")
async def summary(context: CommandContext) -> CommandReply:
    # A room that is new to us may have earlier messages, which the discussion will fetch.
    history_is_complete = context.state.seen or context.adapter.local
    if history_is_complete and not await context.store.history.latest(context.state, 1):
        raise CommandError(NOTHING_SAID)
    request = TaskRequest(
        origin="command", room=context.room, author=context.person, options={"summary": True}
    )
    await context.queue.enqueue(request, context.team)
    return CommandReply("The summary is on its way.")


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
    if approved:
        moved = await store.tool_calls.move(waiting.id, "waiting", "ready")
    else:
        moved = await store.tool_calls.move(waiting.id, "waiting", "denied", "Error: denied.")
    if not moved or turn.state != "planned":
        raise CommandError("That call is no longer waiting.")
    await context.wake(turn.room)
    verdict = "approved" if approved else "denied"
    return CommandReply(f"{name} {verdict} {turn.agent}'s call to `{waiting.name}`.", public=True)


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
