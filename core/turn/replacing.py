"""Puts a retried turn in the place of the turn that it redoes."""

from panelist.core.store import Store
from panelist.core.store.turns import Turn


async def replace_turn(store: Store, old_id: str, new: Turn) -> None:
    """Call this in the transaction that stores the new turn, which has the old one's position.

    The old reply leaves the history, and the outbox edits its message to show the new one.
    """
    old = await store.turns.get(old_id)
    if old is None:
        return
    await store.history.drop(old.room, old.id)
    await store.rooms.drop_summaries(old.room.top.key, old.position)
    await store.files.drop(old.id)
    await store.parts.hand_over(old, new)
    await store.turns.reopen_parts(new.id)
    await store.turns.mark_replaced(old)
