"""The messages of each room, and which of them a room may see."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from operator import itemgetter
from typing import Any, NamedTuple

from panelist.core.chat.messages import Attachment, Message, Room
from panelist.core.store.drivers.database import Queries
from panelist.core.store.quotes import Quotes, without_quote
from panelist.core.store.rooms import RoomState
from panelist.core.store.tables import MESSAGE_TABLES
from panelist.core.store.tasks import OPEN_TASK_IDS
from panelist.core.store.tombstones import was_erased
from panelist.core.store.turns import Turn
from panelist.core.support.secrets import storable
from panelist.core.team.web import addresses_in

END = 2**62
"""A cut-off that is later than every position."""


class Entry(NamedTuple):
    """One message of the history."""

    id: str
    position: int
    kind: str
    author: str
    """A person's platform id, or an agent's name."""
    name: str
    text: str
    files: str = ""
    file_text: str = ""
    task: str = ""
    sent_at: int = 0
    also_in: str = ""
    """For a channel's turn, the key of the thread in which it was posted."""

    @property
    def by_agent(self) -> bool:
        return self.kind == "agent"

    @property
    def attachments(self) -> list[Attachment]:
        return [Attachment(**fields) for fields in json.loads(self.files or "[]")]


class ThreadMessage(NamedTuple):
    thread: str
    """The key of its thread."""
    fork: int
    """The position, in the channel, of the message on which the thread began."""
    entry: Entry


COLUMNS = ", ".join(f"messages.{name}" for name in Entry._fields)
SHOWN = "kind IN ('person', 'context', 'agent') AND position > :floor"
SOURCES = (
    "room = :room AND position <= :cutoff",
    "also_in = :room AND also_in <> '' AND position <= :cutoff",
    "room = :other AND position <= :other_cutoff",
)
"""The three sources of a room's history:

1. The room's own messages.
2. For a thread, the turns of its channel's discussions that were posted in the thread.
3. For a thread, its channel up to the point where the thread began. For a channel, the thread in
   which its running discussion is posted.
"""

IN_OTHER_PUBLIC_THREADS = """messages CROSS JOIN rooms WHERE rooms.key = messages.room
    AND messages.channel = :channel AND messages.room <> messages.channel
    AND messages.room <> :room AND rooms.public = 1"""
"""This follows FROM. CROSS JOIN has SQLite start from the messages, since most threads have none.
"""

_SETTLED = f"(also_in IN ('', :room) OR task = :task OR task NOT IN ({OPEN_TASK_IDS}))"
"""It leaves out the turns of discussions that are still running in other threads."""


def _latest_query(condition: str) -> str:
    # Each source is read in the order of its index. They are merged in Python, because the
    # database would copy every text once more to sort them.
    return " UNION ALL ".join(
        f"""SELECT * FROM (SELECT {COLUMNS} FROM messages WHERE {source} AND {condition}
                           ORDER BY position DESC LIMIT :limit) AS source{number}"""
        for number, source in enumerate(SOURCES)
    )


_LATEST = _latest_query(SHOWN)
_LATEST_FOR_TASK = _latest_query(f"{SHOWN} AND {_SETTLED}")
_BY_POSITION = itemgetter(Entry._fields.index("position"))


def visibility(state: RoomState, cutoff: int, hears: Room | None) -> dict[str, Any]:
    """Return the values for the placeholders in `SOURCES` and `SHOWN`."""
    room = state.room
    other, other_cutoff = "", 0
    if room.thread:
        other, other_cutoff = room.top.key, state.fork
    elif hears and hears != room:
        other, other_cutoff = hears.key, cutoff
    return {
        "room": room.key,
        "cutoff": cutoff,
        "floor": state.floor,
        "other": other,
        "other_cutoff": other_cutoff,
    }


class History(Queries):
    async def latest(
        self,
        state: RoomState,
        limit: int,
        *,
        cutoff: int = END,
        after: int = 0,
        hears: Room | None = None,
        for_task: str = "",
    ) -> list[Entry]:
        """Return the last `limit` messages that the room sees, oldest first.

        Their positions are above `after` and at most `cutoff`. `hears` is the thread in which a
        channel's running discussion is posted. With `for_task`, the turns that other discussions
        post in other threads are left out until those discussions have ended.
        """
        values = visibility(state, cutoff, hears) | {"floor": max(state.floor, after)}
        if for_task:
            values |= {"task": for_task, "channel": state.room.top.key}
        rows = await self._db.quick(
            _LATEST_FOR_TASK if for_task else _LATEST, limit=limit, **values
        )
        return [Entry._make(row) for row in sorted(rows, key=_BY_POSITION)[-limit:]]

    async def first_unsettled(self, room: Room, task: str) -> int:
        """Return the first position that a summary must not cover, or `END`.

        That is a turn which is still to be written, or which `latest` hides from this task.
        """
        rows = await self._db.quick(
            f"""SELECT min(position) FROM turns WHERE task IN ({OPEN_TASK_IDS})
                AND room IN (:room, :channel) AND kind = 'reply'
                AND (state = 'planned' OR task <> :task)""",
            channel=room.top.key,
            room=room.key,
            task=task,
        )
        return int(rows[0][0] or END)

    async def in_public_threads(
        self, state: RoomState, limit: int, *, after: int, cutoff: int, people_only: bool
    ) -> list[ThreadMessage]:
        """Return the last messages of the channel's other public threads, oldest first."""
        kinds = "'person', 'context'" if people_only else "'person', 'context', 'agent'"
        rows = await self._db.query(
            f"""SELECT rooms.key, rooms.fork, {COLUMNS}
                FROM {IN_OTHER_PUBLIC_THREADS} AND kind IN ({kinds})
                AND messages.position > :after AND messages.position > rooms.floor
                AND messages.position <= :cutoff
                ORDER BY messages.position DESC LIMIT :limit""",
            channel=state.room.top.key,
            room=state.room.key,
            after=max(after, state.floor),
            cutoff=cutoff,
            limit=limit,
        )
        return [ThreadMessage(key, fork, Entry(*columns)) for key, fork, *columns in rows[::-1]]

    async def typed_links(self, state: RoomState, cutoff: int, hears: Room | None) -> list[str]:
        """Return the addresses that people typed in the messages that the room sees."""
        query = " UNION ".join(
            f"SELECT links FROM messages WHERE {source} AND {SHOWN} AND links <> ''"
            for source in SOURCES
        )
        rows = await self._db.query(query, **visibility(state, cutoff, hears))
        return [link for (links,) in rows for link in links.splitlines()]

    async def get(self, room: Room, message_id: str) -> Entry | None:
        """Return a stored message of the room's channel, of any kind."""
        rows = await self._db.quick(
            f"SELECT {COLUMNS} FROM messages WHERE channel = :channel AND id = :id",
            channel=room.top.key,
            id=message_id,
        )
        return Entry._make(rows[0]) if rows else None

    async def add(self, message: Message, kind: str, position: int) -> None:
        """Store a person's message. If it is stored as context already, only its kind changes."""
        message = await self._keep_quote(message)
        entry = Entry(
            id=message.id,
            position=position,
            kind=kind,
            author=message.author.id,
            name=storable(message.author.name),
            text=storable(message.text),
            files=_files_json(message),
            sent_at=message.sent_at,
        )
        await self._insert(message.room, entry, _typed_links(message))

    async def _keep_quote(self, message: Message) -> Message:
        """Record where the message's quote is, and return the message as it may be stored."""
        if message.quote is None:
            return message
        if await was_erased(self._db, message.quote):
            return without_quote(message)
        await Quotes(self._db).save(message, _files_json(without_quote(message)))
        return message

    async def add_turn(self, turn: Turn) -> None:
        entry = Entry(
            id=turn.id,
            position=turn.position,
            kind="agent",
            author=turn.agent,
            name=turn.agent,
            text=turn.text,
            task=turn.task,
            sent_at=turn.ended_at,
            also_in=turn.reply_room.key if turn.reply_room != turn.room else "",
        )
        await self._insert(turn.room, entry, links="")

    async def _insert(self, room: Room, entry: Entry, links: str) -> None:
        await self._db.quick(
            """INSERT INTO messages (channel, id, room, also_in, position, kind, author, name, text,
                                     files, file_text, task, sent_at, links)
               VALUES (:channel, :id, :room, :also_in, :position, :kind, :author, :name, :text,
                       :files, :file_text, :task, :sent_at, :links)
               ON CONFLICT (channel, id) DO UPDATE SET kind = excluded.kind
               WHERE messages.kind = 'context'""",
            channel=room.top.key,
            room=room.key,
            links=links,
            **entry._asdict(),
        )

    async def edit(self, message: Message) -> None:
        """Store the new text of a person's message."""
        message = await self._keep_quote(message)
        await self._db.quick(
            """UPDATE messages SET text = :text, links = :links
               WHERE channel = :channel AND id = :id""",
            channel=message.room.top.key,
            id=message.id,
            text=storable(message.text),
            links=_typed_links(message),
        )

    async def set_files(
        self, room: Room, message_id: str, images: Sequence[Attachment], text: str
    ) -> None:
        """Record what was read from a message's files. Only usable images stay listed."""
        await self._db.quick(
            """UPDATE messages SET files = :files, file_text = :text
               WHERE channel = :channel AND id = :id AND kind <> 'gone'""",
            channel=room.top.key,
            id=message_id,
            files=json.dumps([asdict(image) for image in images]) if images else "",
            text=storable(text),
        )

    async def drop(self, room: Room, message_id: str) -> None:
        """Empty a deleted message. Its row stays, so that it cannot be delivered again."""
        await self._db.quick(
            """UPDATE messages SET kind = 'gone', author = '', name = '', text = '', files = '',
                                   file_text = '', links = ''
               WHERE channel = :channel AND id = :id""",
            channel=room.top.key,
            id=message_id,
        )
        for table in MESSAGE_TABLES:
            await self._db.query(
                f"DELETE FROM {table} WHERE channel = :channel AND message = :id",
                channel=room.top.key,
                id=message_id,
            )
        await Quotes(self._db).remove_lost(room.top.key)
        # A kept prompt may quote the message.
        await self._db.query("DELETE FROM requests WHERE channel = :channel", channel=room.top.key)

    async def prune(self, room: Room, keep: int) -> None:
        """Delete all but the last `keep` people's messages of a channel and its threads."""
        await self._db.quick(
            """DELETE FROM messages WHERE channel = :channel AND kind = 'person' AND id NOT IN (
                   SELECT id FROM messages WHERE channel = :channel AND kind = 'person'
                   ORDER BY position DESC LIMIT :keep)""",
            channel=room.top.key,
            keep=keep,
        )

    async def rooms_with_messages(self) -> set[Room]:
        rows = await self._db.query("SELECT DISTINCT room FROM messages WHERE kind <> 'gone'")
        return {Room.parse(key) for (key,) in rows}

    async def thread_voices(self, thread: Room) -> tuple[set[str], str]:
        """Return the people who have written in a thread, and the agent that spoke there last."""
        rows = await self._db.query(
            """SELECT kind, author, max(position) AS last FROM messages
               WHERE kind IN ('person', 'context', 'agent') AND (room = :room
                   OR (also_in = :room AND also_in <> '') OR (channel = :channel AND id = :first))
               GROUP BY kind, author ORDER BY last""",
            room=thread.key,
            channel=thread.top.key,
            first=thread.thread,
        )
        agents = [author for kind, author, _ in rows if kind == "agent"]
        people = {author for kind, author, _ in rows if kind != "agent"}
        return people, agents[-1] if agents else ""


def _files_json(message: Message) -> str:
    files = [
        asdict(file)
        | {key: storable(getattr(file, key)) for key in ("name", "media_type", "transcript")}
        for file in message.attachments
    ]
    return json.dumps(files) if files else ""


def _typed_links(message: Message) -> str:
    """Return the addresses in a person's own words, one on each line. Only these may be fetched."""
    if message.author.bot or message.author.id.startswith("trigger:"):
        return ""
    return storable(
        "\n".join(addresses_in(message.text if message.typed is None else message.typed))
    )
