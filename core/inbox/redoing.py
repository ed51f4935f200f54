"""Finds the reply that `retry` or `continue` means, and starts the task that redoes it."""

from typing import Literal

from panelist.core.chat.messages import Person
from panelist.core.chat.options import TaskOptions
from panelist.core.inbox.enqueue import TaskQueue, TaskRequest
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.store.turns import Turn
from panelist.core.support.errors import PanelistError
from panelist.core.team import Team

_LOOKBACK = 100
# What the first task asked for, as opposed to how its speakers were chosen.
_KEPT_OPTIONS = ("instructions", "origin", "source", "request", "unposted", "fetch_hosts", "team")


class CannotRedo(PanelistError):
    """The message says why, for the person who asked."""


async def latest_replies(store: Store, state: RoomState, team: Team) -> list[Turn]:
    """Return the last reply of each of the team's agents in the room, the latest first."""
    turns = []
    # The history lacks the replies that failed, but the last discussion has its own.
    if task := await store.tasks.last_in(state.room):
        turns = [turn for turn in reversed(await store.turns.of(task.id)) if turn.kind == "reply"]
    latest: dict[str, Turn] = {}
    for turn in turns:
        if turn.state not in ("passed", "replaced") and turn.position > state.floor:
            latest.setdefault(turn.agent, turn)
    for entry in reversed(await store.history.latest(state, _LOOKBACK)):
        if entry.by_agent and entry.author not in latest:
            earlier = await store.turns.get(entry.id)
            if earlier and _is_shown_in(state, earlier):
                latest[entry.author] = earlier
    return [turn for turn in latest.values() if turn.agent in team.names]


def _is_shown_in(state: RoomState, turn: Turn) -> bool:
    """A thread's history also has its channel's earlier replies, which people do not see there."""
    return state.room in (turn.room, turn.reply_room) or turn.position == state.fork


async def redo(
    store: Store,
    queue: TaskQueue,
    team: Team,
    person: Person,
    turn: Turn,
    how: Literal["retry", "resume"],
) -> None:
    """Start a task of one turn, billed to this person. Call this in a transaction."""
    first = await store.tasks.get(turn.task)
    state = await store.rooms.get(turn.room)
    asked = await store.history.get(turn.room, first.message) if first else None
    if turn.kind != "reply" or turn.agent not in team.names:
        raise CannotRedo("Only a reply by one of this room's agents can be redone.")
    if first is None or turn.position <= state.floor or (asked and asked.kind == "gone"):
        raise CannotRedo("The question behind that reply is gone. Please ask it again.")
    if first.mode == "decide" and "decide" not in team.own_modes:
        raise CannotRedo("One part of a decision cannot be redone. Please ask for a new decision.")
    if turn.state == "replaced":
        raise CannotRedo("That reply has been redone already.")
    if turn.state == "planned":
        raise CannotRedo(f"{turn.agent} is still writing that reply.")
    if state.is_muted(turn.agent):
        raise CannotRedo(
            f"{turn.agent} is muted here. `/panel unmute {turn.agent}` brings it back."
        )
    for task in await store.tasks.open_in(turn.room):
        if not task.stopped and turn.id in (task.options.get("retry"), task.options.get("resume")):
            raise CannotRedo(f"{turn.agent} is already working on that reply.")

    options = TaskOptions(retry=turn.id) if how == "retry" else TaskOptions(resume=turn.id)
    for key in _KEPT_OPTIONS:
        if key in first.options:
            options[key] = first.options[key]  # type: ignore[literal-required]
    request = TaskRequest(
        origin="command",
        room=turn.room,
        reply_room=turn.reply_room,
        author=person,
        message_id=first.message,
        agents=(turn.agent,),
        options=options,
    )
    await queue.enqueue(request, team)
