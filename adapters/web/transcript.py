"""Past rooms as people saw them: with their notices, and with what came before a reset."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries

_OPENING_MENTIONS = re.compile(r"\A(?:\s*@\S+)+\s+(?=\S)")


@dataclass(frozen=True, slots=True)
class Shown:
    """One message on the page."""

    id: str
    kind: Literal["person", "agent", "notice"]
    agent: str
    text: str
    sent_at: int
    buttons: tuple[Button, ...] = ()
    writing: bool = False


class Transcript(Queries):
    async def latest(self, room: Room, limit: int) -> list[Shown]:
        """Oldest first. A turn has the id that it was posted under."""
        rows = await self._db.query(
            """SELECT * FROM (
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
            Shown(id_, kind, agent, text, at, tuple(Button(**b) for b in json.loads(keys or "[]")))
            for id_, kind, agent, text, at, keys, _ in reversed(rows)
        ]

    async def rooms(self, platform: str, limit: int) -> list[tuple[Room, str]]:
        """Each room with a title from its first message, most recently active first."""
        rows = await self._db.query(
            """SELECT key, (SELECT substr(text, 1, 120) FROM messages
                            WHERE room = rooms.key AND kind = 'person' ORDER BY position LIMIT 1)
               FROM rooms WHERE platform = :platform ORDER BY position DESC LIMIT :limit""",
            platform=platform,
            limit=limit,
        )
        return [(Room.parse(key), _OPENING_MENTIONS.sub("", text)) for key, text in rows if text]
