"""Matches a proxy bot's repost to the person's own message, which that bot deletes.

Such a bot shows a person under another name and picture. The repost and the deletion come in
either order, about a second after the original. A deleted or barred message leaves no text in the
store, so the latest messages are also kept in memory.
"""

from collections import deque
from dataclasses import dataclass, replace

from panelist.core.adapter import Receipt
from panelist.core.chat.messages import Message, Room
from panelist.core.inbox.addressing import words_by_author
from panelist.core.store import Store
from panelist.core.store.history import Entry
from panelist.core.support.clock import SECOND

UNMATCHED = (
    "The agents cannot answer a message that a bot reposted unless they saw who wrote it. "
    "Please send it again under your own name."
)

_WINDOW = 15 * SECOND
_MOST_KEPT = 200


@dataclass(slots=True)
class _Original:
    message: Message
    receipt: Receipt
    repost_id: str = ""


class Reposts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: deque[_Original] = deque(maxlen=_MOST_KEPT)

    def note(self, message: Message, receipt: Receipt) -> None:
        """Keep a message that has just arrived, in case a repost of it follows."""
        while self._recent and self._recent[0].message.sent_at < message.sent_at - _WINDOW:
            self._recent.popleft()
        if not (message.author.bot or message.reposted or receipt.outcome == "duplicate"):
            self._recent.append(_Original(message, receipt))

    async def stored_id(self, room: Room, message_id: str) -> str:
        """Return the id under which the text that this message shows is stored.

        For a repost, that may be its original. That original then shows nothing any more.
        """
        linked = await self._store.key_values.get(_key(room, message_id))
        return message_id if linked is None else linked

    async def resolve(self, repost: Message) -> Message | None:
        """Return the message to receive in the repost's place, or None if there is no need.

        If the original is known, the message is by its author. Otherwise it is the bot's.
        """
        store, room = self._store, repost.room
        async with store.db.transaction(room.top.key, durable=True):
            if await self.stored_id(room, repost.id) != repost.id:
                return None
            original = self._original_of(repost)
            if original is None:
                return repost
            original.repost_id = repost.id
            author = replace(original.message.author, name=repost.author.name)
            own = replace(repost, author=author, reply_to=original.message.reply_to)
            if original.receipt.outcome == "history":
                return own
            task = await store.tasks.get(original.receipt.task)
            entry = await store.history.get(room, original.message.id)
            if task is None or entry is None:
                # The original was a command or was refused, and its author has had the answer.
                await store.key_values.set(_key(room, repost.id), "")
            elif entry.kind != "gone":
                await self._link(entry, own)
            elif task.stopped:
                return own
            else:
                await store.history.add(own, "person", entry.position)
            return None

    def _original_of(self, repost: Message) -> _Original | None:
        for original in reversed(self._recent):
            if original.repost_id in ("", repost.id) and _repeats(repost, original.message):
                return original
        return None

    async def _link(self, original: Entry, repost: Message) -> None:
        """Let the original's task go on, with the repost's files."""
        store, room = self._store, repost.room
        await store.key_values.set(_key(room, original.id), "")
        await store.key_values.set(_key(room, repost.id), original.id)
        if repost.attachments and not original.file_text:
            # The original's files are deleted with it.
            await store.history.set_files(room, original.id, repost.attachments, "")


def _repeats(repost: Message, original: Message) -> bool:
    """The original may also have the marks that tell the proxy which name to use."""
    if repost.room != original.room or abs(repost.sent_at - original.sent_at) >= _WINDOW:
        return False
    if words := words_by_author(repost).strip():
        return words in words_by_author(original)
    return bool(repost.attachments and original.attachments)


def _key(room: Room, message_id: str) -> str:
    return f"repost:{room.top.key}:{message_id}"
