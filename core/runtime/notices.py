"""Queues a message that comes from the app, not from an agent."""

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.turns import Turn
from panelist.core.support.secrets import storable

NOTHING_SAID = "Nothing has been said here yet."


async def add_notice(
    store: Store,
    room: Room,
    text: str,
    task: Task | None = None,
    buttons: tuple[Button, ...] = (),
    notice_id: str = "",
) -> None:
    """Call this in a transaction, and wake the room afterwards so that the notice is posted.

    Give it a `notice_id` in order to revise it later.
    """
    reply_room = task.reply_room if task else room
    position = await store.rooms.reserve(room, reply_room, 1) + 1
    notice = Turn(
        id=notice_id or new_id(),
        task=task.id if task else "",
        room=room,
        reply_room=reply_room,
        kind="notice",
        buttons=buttons,
        position=position,
        state="written",
        text=storable(text),
    )
    await store.turns.add(notice)


def failure_notice(turn: Turn, cause: str) -> str:
    """Return the text of a failed turn."""
    return storable(f"{_failure_opening(turn)}{cause.rstrip('.')}.")


def failure_cause(turn: Turn) -> str:
    return turn.text.removeprefix(_failure_opening(turn))


def _failure_opening(turn: Turn) -> str:
    return f"{turn.agent} could not answer: "
