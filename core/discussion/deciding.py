"""Stores what `decide` mode has found, and opens the room's vote."""

from panelist.core.chat.controls import Button
from panelist.core.chat.decisions import Decision
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.votes import option_buttons, vote_notice_id
from panelist.core.store import Store
from panelist.core.store.decisions import decision_id_of
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.support.clock import SECOND, now


async def record_decision(
    store: Store, feed: OutboxFeed, task: Task, state: RoomState, decision: Decision
) -> None:
    """Call this in the transaction that stores the speaker function's choice."""
    if decision.state == "open":
        await store.decisions.add(task, state.audience, decision)
        return
    wait = decision.vote_seconds if decision.state == "voting" else decision.review_seconds
    due_at = now() + int(wait * SECOND) if wait else 0
    await store.decisions.update(decision_id_of(task), decision, due_at)
    if decision.state == "voting":
        add_note = Button("Add what you know", f"vote {task.id} note")
        buttons = (*option_buttons(decision, f"vote {task.id}"), add_note)
        await feed.notice(task, _invitation(task, decision), buttons, vote_notice_id(task.id))


def _invitation(task: Task, decision: Decision) -> str:
    options = "\n".join(f"{n}. {option}" for n, option in enumerate(decision.options, 1))
    return (
        f"The room may vote for {_in_words(decision.vote_seconds)}.\n\n{options}\n\n"
        f"Press a button, or write `/panel vote {task.id} NUMBER`. Your vote is sealed, and you "
        "may change it until the close. What you add is shown at the close, without your name."
    )


def _in_words(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:g} seconds"
