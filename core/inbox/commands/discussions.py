"""Commands that act on a room's discussions and history."""

from panelist.core.chat.controls import Button, CommandReply
from panelist.core.inbox.addressing import overload
from panelist.core.inbox.commands.call import Call, Mistake, quoted
from panelist.core.runtime.waking import stop_tasks
from panelist.core.store.tasks import Task, new_id
from panelist.core.support.clock import now

NOTHING_SAID = "Nothing has been said here yet."


async def stop(call: Call) -> CommandReply:
    room = call.room
    tasks = [task for task in await call.store.tasks.open_in(room) if not task.stopped]
    here = [task for task in tasks if room in (task.room, task.reply_room)]
    # Slack has no slash commands in threads, so one in an idle channel reaches its threads.
    tasks = here if here or room.thread else tasks
    if not tasks:
        return CommandReply("Nothing is running here, so there is nothing to stop.")
    await stop_tasks(call.store, call.wake, tasks)
    dropped = f" Tasks dropped from the queue: {len(tasks) - 1}." if len(tasks) > 1 else ""
    return CommandReply(f"Stopped by {call.person.name}.{dropped}", public=True)


async def reset(call: Call) -> CommandReply:
    await call.store.rooms.reset(call.room)
    text = f"{call.person.name} reset this room: the agents start afresh. Nothing was erased."
    return CommandReply(text, public=True)


async def summary(call: Call) -> CommandReply:
    store, room = call.store, call.room
    known = call.state.seen or call.adapter.local
    if known and not await store.history.latest(call.state, 1):
        raise Mistake(NOTHING_SAID)
    if busy := await overload(store, call.team, room, call.person.id, now()):
        raise Mistake(busy)
    task = Task(new_id(), room, room, "", call.person.id, options={"summary": True}, sent_at=now())
    await store.tasks.add(task)
    await call.wake(room)
    return CommandReply("The summary is on its way.")


async def approve(call: Call) -> CommandReply:
    return await _decide(call, approved=True)


async def deny(call: Call) -> CommandReply:
    return await _decide(call, approved=False)


async def _decide(call: Call, *, approved: bool) -> CommandReply:
    store, name = call.store, call.person.name
    if call.person.id not in call.team.access.approvers:
        call.need_admin("approve or deny a tool call, besides those in access.approvers")
    waiting = await store.tool_calls.get(call.argument)
    turn = await store.turns.get(waiting.turn) if waiting else None
    if not (waiting and turn and turn.room.top == call.room.top):
        raise Mistake(f"There is no tool call {quoted(call.argument)} in this channel.")
    if approved:
        moved = await store.tool_calls.move(waiting.id, "waiting", "ready")
    else:
        moved = await store.tool_calls.move(waiting.id, "waiting", "denied", "Error: denied.")
    if not moved or turn.state != "planned":
        raise Mistake("That call is no longer waiting.")
    await call.wake(turn.room)
    verdict = "approved" if approved else "denied"
    return CommandReply(f"{name} {verdict} {turn.agent}'s call to `{waiting.name}`.", public=True)


async def erase(call: Call) -> CommandReply:
    words = call.argument.split()
    confirmed = words[-1].lower() == "confirm"
    what, *who = words[: len(words) - confirmed] or [""]
    if (what.lower(), len(who)) not in (("room", 0), ("person", 1)):
        raise Mistake(
            "Write `/panel erase room` or `/panel erase person ID`, with their member id."
        )
    call.need_admin("erase")
    person = who[0].strip("<@!>").partition("|")[0] if who else ""
    if not confirmed:
        line = f"erase person {person} confirm" if person else "erase room confirm"
        subject = f"all that {quoted(person)} wrote" if person else "all that was said in this room"
        return CommandReply(
            f"This erases {subject} from Panelist's database, for good. The platform keeps its own "
            f"copy. To go ahead, press the button or write `/panel {line}`.",
            buttons=(Button("Erase", line, danger=True),),
        )
    erasure = call.store.erasure
    if person:
        count, rooms = await erasure.person(call.room.home, person)
        if not count:
            raise Mistake(f"Nothing by {quoted(person)} is stored. Give their member id.")
    else:
        count, rooms = await erasure.room(call.room)
    for room in rooms:
        await call.wake(room)
    return CommandReply(f"{call.person.name} erased {count} stored messages.", public=not person)
