"""Rooms as people saw them. Unlike the history, this has notices and what came before a reset."""

from typing import Any, Literal, NamedTuple

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries, Row, placeholders
from panelist.core.store.turns import buttons_from_json


class ShownFile(NamedTuple):
    id: str
    name: str


class ShownMessage(NamedTuple):
    id: str
    """The id of a person's message, or of a turn."""
    kind: Literal["person", "reply", "notice"]
    name: str
    """The person's or the agent's name."""
    text: str
    state: str
    """A turn's state. A person's message is `written`."""
    task: str
    started_at: int
    ended_at: int
    cut: bool
    buttons: tuple[Button, ...]
    files: tuple[ShownFile, ...]


class RoomTitle(NamedTuple):
    room: Room
    text: str
    """The start of the first message. If that has only files, it is empty."""


# A room in which nobody has written yet is still listed if it has a schedule or a note.
_TITLE = """substr(coalesce(
    (SELECT text FROM messages WHERE room = rooms.key AND kind = 'person'
     ORDER BY position LIMIT 1),
    (SELECT task FROM schedules WHERE channel = rooms.key ORDER BY created_at LIMIT 1),
    (SELECT text FROM notes WHERE channel = rooms.key ORDER BY created_at LIMIT 1)
), 1, 120)"""
# A turn is found through its parts once it is posted, and as pending until then.
_LATEST = """
    SELECT id, kind, name, text, state, task, started_at, ended_at, cut, buttons FROM (
        SELECT id, 'person' AS kind, name, text, 'written' AS state, '' AS task,
               sent_at AS started_at, sent_at AS ended_at, 0 AS cut, '' AS buttons, position
        FROM messages WHERE room = :room AND kind IN ('person', 'command')
        UNION ALL
        SELECT id, kind, agent, text, state, task, created_at, ended_at, cut, buttons, position
        FROM turns
        WHERE id IN (SELECT turn FROM parts WHERE channel = :room
                     UNION SELECT id FROM turns WHERE delivery = 'pending' AND room = :room)
          AND kind IN ('reply', 'notice') AND state <> 'replaced'
          AND (text <> '' OR delivery = 'pending'
               OR EXISTS (SELECT 1 FROM files WHERE files.turn = turns.id))
    ) AS shown ORDER BY position DESC, started_at DESC LIMIT :limit"""


class Transcripts(Queries):
    async def latest(self, room: Room, limit: int) -> list[ShownMessage]:
        """Return the last `limit` messages of a room that has no threads, oldest first.

        Turns that are still being written are among them.
        """
        rows = await self._db.query(_LATEST, room=room.key, limit=limit)
        files = await self._files(room)
        return [_shown(row, files) for row in reversed(rows)]

    async def titles(self, platform: str, limit: int, search: str = "") -> list[RoomTitle]:
        """Return the most recently active rooms that are not empty.

        With `search`, return only those in which each of its words was said.
        """
        conditions, values = "", {}
        for number, word in enumerate(search.split()):
            patterns = placeholders(_like_patterns(word), f"word{number}_")[1]
            matches = " OR ".join(
                f"lower(text) LIKE lower(:{name}) ESCAPE '!'" for name in patterns
            )
            conditions += f""" AND EXISTS (SELECT 1 FROM messages
                                           WHERE room = rooms.key AND ({matches}))"""
            values.update(patterns)
        rows = await self._db.query(
            f"""SELECT key, {_TITLE} FROM rooms
                WHERE platform = :platform AND {_TITLE} IS NOT NULL {conditions}
                ORDER BY position DESC, key LIMIT :limit""",
            platform=platform,
            limit=limit,
            **values,
        )
        return [RoomTitle(Room.parse(key), text) for key, text in rows]

    async def title(self, room: Room) -> RoomTitle | None:
        rows = await self._db.quick(
            f"SELECT {_TITLE} FROM rooms WHERE key = :key AND {_TITLE} IS NOT NULL",
            key=room.key,
        )
        return RoomTitle(room, rows[0][0]) if rows else None

    async def _files(self, room: Room) -> dict[str, list[ShownFile]]:
        """Return the room's files, by the id of their turn or message."""
        rows = await self._db.query(
            """SELECT turn, id, name, created_at FROM files WHERE channel = :room
               UNION ALL
               SELECT message, id, name, created_at FROM uploads WHERE channel = :room
               ORDER BY created_at, id""",
            room=room.key,
        )
        files: dict[str, list[ShownFile]] = {}
        for owner, file_id, name, _ in rows:
            files.setdefault(owner, []).append(ShownFile(file_id, name))
        return files


def _shown(row: Row, files: dict[str, list[ShownFile]]) -> ShownMessage:
    values: dict[str, Any] = dict(zip(ShownMessage._fields, (*row, ()), strict=True))
    values.update(
        cut=bool(values["cut"]),
        buttons=buttons_from_json(values["buttons"]),
        files=tuple(files.get(values["id"], ())),
    )
    return ShownMessage(**values)


def _like_patterns(word: str) -> list[str]:
    """SQLite's `lower` knows only ASCII, so each usual spelling of the word gets a pattern."""
    escaped = word.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    spellings = {escaped, escaped.lower(), escaped.capitalize(), escaped.upper()}
    return [f"%{spelling}%" for spelling in sorted(spellings)]
