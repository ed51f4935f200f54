"""Rooms as people saw them. Unlike the history, this has notices and what came before a reset."""

from typing import Literal, NamedTuple

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries
from panelist.core.store.turns import buttons_from_json


class ShownMessage(NamedTuple):
    id: str
    """A person's message has its own id. A turn has the id that it was posted under."""
    kind: Literal["person", "agent", "notice"]
    agent: str
    text: str
    sent_at: int
    buttons: tuple[Button, ...]


class Transcripts(Queries):
    async def latest(self, room: Room, limit: int) -> list[ShownMessage]:
        """Return the last `limit` messages of a room that has no threads, oldest first."""
        rows = await self._db.query(
            """SELECT id, kind, agent, text, sent_at, buttons FROM (
                   SELECT id, 'person' AS kind, '' AS agent, text, sent_at, '' AS buttons, position
                   FROM messages WHERE room = :room AND kind IN ('person', 'command')
                   UNION ALL
                   SELECT platform_id,
                          CASE WHEN kind = 'notice' OR turns.state = 'failed' THEN 'notice'
                               ELSE 'agent' END,
                          agent, text, since, buttons, position
                   FROM parts JOIN turns ON turns.id = parts.turn
                   WHERE parts.channel = :room AND parts.state = 'posted' AND text <> ''
               ) AS shown ORDER BY position DESC, sent_at DESC LIMIT :limit""",
            room=room.key,
            limit=limit,
        )
        return [
            ShownMessage(message_id, kind, agent, text, sent_at, buttons_from_json(buttons))
            for message_id, kind, agent, text, sent_at, buttons in reversed(rows)
        ]

    async def first_messages(self, platform: str, limit: int) -> list[tuple[Room, str]]:
        """Return the most recently active rooms, each with the start of its first message.

        Rooms in which no person has written are left out.
        """
        rows = await self._db.query(
            """SELECT key, (SELECT substr(text, 1, 120) FROM messages
                            WHERE room = rooms.key AND kind = 'person' ORDER BY position LIMIT 1)
               FROM rooms WHERE platform = :platform ORDER BY position DESC LIMIT :limit""",
            platform=platform,
            limit=limit,
        )
        return [(Room.parse(key), text) for key, text in rows if text]
