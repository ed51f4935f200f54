"""The platform messages that show each turn, and how far the posting of each has got."""

import json
from dataclasses import dataclass
from typing import Literal

from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Part
from panelist.core.store.drivers.database import Queries
from panelist.core.store.turns import Turn


@dataclass(frozen=True, slots=True)
class StoredPart:
    """A part that is `posting` with no `platform_id` may or may not be on the platform."""

    number: int
    state: Literal["pending", "posting", "posted", "failed"] = "pending"
    platform_id: str = ""
    body: Part | None = None
    """None for a preview. It is stored so that a restart splits the reply in the same places."""
    since: int = 0
    """When the first attempt to post it began."""


class Parts(Queries):
    async def of(self, turn: Turn) -> list[StoredPart]:
        rows = await self._db.quick(
            """SELECT number, state, platform_id, body, since FROM parts WHERE turn = :turn
               ORDER BY number""",
            turn=turn.id,
        )
        return [
            StoredPart(number, state, platform_id, Part(*json.loads(body)) if body else None, since)
            for number, state, platform_id, body, since in rows
        ]

    async def save(self, turn: Turn, part: StoredPart) -> None:
        body = part.body if part.state in ("pending", "posting") else None
        await self._db.quick(
            """INSERT INTO parts (turn, number, channel, state, platform_id, body, since)
               VALUES (:turn, :number, :channel, :state, :platform_id, :body, :since)
               ON CONFLICT (turn, number) DO UPDATE SET state = excluded.state,
                   platform_id = excluded.platform_id, body = excluded.body,
                   since = excluded.since""",
            turn=turn.id,
            number=part.number,
            channel=turn.room.top.key,
            state=part.state,
            platform_id=part.platform_id,
            body=json.dumps([body.text, body.file, body.file_id, body.markdown]) if body else "",
            since=part.since,
        )

    async def keep_first(self, turn: Turn) -> None:
        await self._db.quick("DELETE FROM parts WHERE turn = :turn AND number > 0", turn=turn.id)

    async def hand_over(self, old: Turn, new: Turn) -> None:
        """Make the messages of one turn those of another."""
        await self._db.quick(
            "UPDATE parts SET turn = :new WHERE turn = :old", old=old.id, new=new.id
        )

    async def known(self, room: Room, limit: int = 500) -> frozenset[str]:
        """Return the platform ids of our latest posts in the room's channel and its threads."""
        rows = await self._db.quick(
            """SELECT platform_id FROM parts WHERE channel = :channel AND platform_id <> ''
               ORDER BY since DESC LIMIT :limit""",
            channel=room.top.key,
            limit=limit,
        )
        return frozenset(platform_id for (platform_id,) in rows)
