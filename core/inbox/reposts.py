"""Matches a proxy bot's repost to the person's own message, which that bot deletes.

Such a bot shows a person under another name and picture. The two events come in either order.
If the repost comes first, the person's task goes on and the deletion is ignored. If the deletion
comes first, it stops that task, and the repost starts another in the person's name.
"""

from dataclasses import replace

from panelist.core.chat.messages import Message, Person, Room
from panelist.core.store import Store
from panelist.core.support.clock import SECOND
from panelist.core.support.secrets import storable

UNMATCHED = (
    "The agents cannot answer a message that a bot reposted unless they saw who wrote it. "
    "Please send it again under your own name."
)

_WINDOW = 15 * SECOND
_LOOKBACK = 10


class Reposts:
    """Call each method in a transaction on the channel."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def stored_id(self, room: Room, message_id: str) -> str:
        """Return the id under which the text that this message shows is stored.

        For a repost, that is its original. An original that was reposted shows nothing any more.
        """
        linked = await self._store.key_values.get(_key(room, message_id))
        return message_id if linked is None else linked

    async def absorb(self, repost: Message) -> bool:
        """Return whether the repost's original is stored and has a task. If so, link the two."""
        store, room = self._store, repost.room
        if await self.stored_id(room, repost.id) != repost.id:
            return True
        text = storable(repost.text if repost.typed is None else repost.typed).strip()
        recent = await store.history.latest(await store.rooms.get(room), _LOOKBACK)
        for entry in reversed(recent):
            # The original may have the marks that tell the proxy which name to use.
            if entry.kind != "person" or not text or text not in entry.text:
                continue
            tasks = await store.tasks.of_message(room, entry.id)
            if any(not task.bot and abs(task.sent_at - repost.sent_at) < _WINDOW for task in tasks):
                await store.key_values.set(_key(room, entry.id), "")
                await store.key_values.set(_key(room, repost.id), entry.id)
                return True
        return False

    async def as_by_its_author(self, repost: Message) -> Message:
        """Return the repost as the message of the one person whose task was just deleted."""
        store = self._store
        authors = set()
        last = await store.tasks.last_in(repost.room)
        for task in (*await store.tasks.open_in(repost.room), *filter(None, [last])):
            just_stopped = task.stopped and abs(task.sent_at - repost.sent_at) < _WINDOW
            if just_stopped and task.room == repost.room and task.author and not task.bot:
                entry = await store.history.get(task.room, task.message)
                if entry and entry.kind == "gone":
                    authors.add(task.author)
        if len(authors) != 1:
            return repost
        return replace(repost, author=Person(authors.pop(), repost.author.name))


def _key(room: Room, message_id: str) -> str:
    return f"repost:{room.top.key}:{message_id}"
