"""Rooms: their place in the history, their settings and their summary."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries
from panelist.core.support.clock import now
from panelist.core.team import Agent, Team


class Fenced(Exception):
    """Another process has taken over the room. This one must write nothing more."""


@dataclass(frozen=True, slots=True)
class RoomState:
    room: Room
    position: int = 0
    fork: int = 0
    floor: int = 0
    seen: bool = False
    addressed: bool = False
    latest_sent: int = 0
    summary: str = ""
    summary_upto: int = 0
    ignored: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    """A thread has its channel's settings, each until it is given its own."""
    exists: bool = False

    @property
    def muted(self) -> Sequence[str]:
        muted: Sequence[str] = self.settings.get("muted", ())
        return muted

    def present(self, team: Team) -> list[Agent]:
        """The agents who are not muted here."""
        return [agent for agent in team.agents if agent.name not in self.muted]

    def addressable(self, team: Team) -> list[str]:
        """The names of those present whom people may address."""
        return [agent.name for agent in self.present(team) if agent.entry]


class Rooms(Queries):
    async def get(self, room: Room) -> RoomState:
        rows = await self._db.quick(
            """SELECT key, position, fork, floor, seen, addressed, latest_sent, summary,
                      summary_upto, ignored, settings
               FROM rooms WHERE key IN (:room, :channel)""",
            room=room.key,
            channel=room.top.key,
        )
        found = {row[0]: row[1:] for row in rows}
        own, top = found.get(room.key), found.get(room.top.key)
        settings = json.loads(top[9]) if top else {}
        if own is None:
            return RoomState(room, settings=settings)
        position, fork, floor, seen, addressed, latest, summary, upto, ignored, _ = own
        if room.thread and top:
            settings |= json.loads(own[9])
            addressed = top[4]
            if not summary and top[2] <= floor < top[7] <= fork:
                summary, upto = top[6], top[7]
        return RoomState(
            room, position, fork, floor, bool(seen), bool(addressed), latest, summary, upto,
            ignored, settings, exists=True,
        )  # fmt: skip

    async def ensure(self, room: Room, started_at: int = 0, *, seen: bool = False) -> RoomState:
        """The room, made if it is new. `started_at` places a thread whose start we never saw."""
        state = await self.get(room)
        if state.exists:
            return state
        fork = floor = 0
        if room.thread:
            channel = await self.ensure(room.top)
            fork = await self._position_of(room) or started_at or max(now(), channel.position)
            floor = min(channel.floor, fork - 1)
        await self._db.quick(
            """INSERT INTO rooms (key, platform, channel, position, fork, floor, seen)
               VALUES (:key, :platform, :channel, :fork, :fork, :floor, :seen)
               ON CONFLICT DO NOTHING""",
            key=room.key,
            platform=room.platform,
            channel=room.top.key,
            fork=fork,
            floor=floor,
            seen=int(seen),
        )
        return await self.get(room)

    async def _position_of(self, thread: Room) -> int:
        """Where the thread's first message, a person's or a persona's, stands in the channel."""
        rows = await self._db.quick(
            """SELECT position FROM messages WHERE channel = :channel AND id = :id
               UNION ALL
               SELECT position FROM parts JOIN turns ON turns.id = parts.turn
               WHERE parts.channel = :channel AND platform_id = :id""",
            channel=thread.top.key,
            id=thread.thread,
        )
        return int(rows[0][0]) if rows else 0

    async def heard(
        self, room: Room, position: int, sent_at: int, ignored: str, *, addressed: bool
    ) -> None:
        """Note a new message, and why it got no answer if it got none."""
        await self._db.quick(
            """UPDATE rooms SET position = :position, latest_sent = :sent_at, ignored = :ignored
               WHERE key = :key""",
            key=room.key,
            position=position,
            sent_at=sent_at,
            ignored=ignored,
        )
        if addressed:
            await self._db.quick(
                "UPDATE rooms SET addressed = 1 WHERE key = :key", key=room.top.key
            )

    async def reserve(self, room: Room, reply_room: Room, count: int) -> int:
        """Give out `count` positions, after everything in both rooms; return the one before."""
        rows = await self._db.quick(
            """UPDATE rooms SET position = :count + (
                   SELECT max(position) FROM rooms WHERE key IN (:room, :reply_room))
               WHERE key = :room RETURNING position""",
            room=room.key,
            reply_room=reply_room.key,
            count=count,
        )
        last: int = rows[0][0]
        if reply_room != room:
            await self._db.quick(
                "UPDATE rooms SET position = :last WHERE key = :key", key=reply_room.key, last=last
            )
        return last - count

    async def configure(self, room: Room, changes: dict[str, Any]) -> None:
        """Change some of the room's own settings. None drops one."""
        async with self._db.transaction(room.top.key, durable=True):
            await self.ensure(room)
            rows = await self._db.quick("SELECT settings FROM rooms WHERE key = :key", key=room.key)
            settings = json.loads(rows[0][0]) | changes
            await self._db.quick(
                "UPDATE rooms SET settings = :settings WHERE key = :key",
                key=room.key,
                settings=json.dumps({k: v for k, v in settings.items() if v is not None}),
            )

    async def reset(self, room: Room) -> None:
        """Hide the history so far from agents."""
        async with self._db.transaction(room.top.key, durable=True):
            floor = max((await self.ensure(room)).position, now())
            await self._db.quick(
                """UPDATE rooms SET floor = :floor, position = :floor, seen = 1, summary = '',
                                    summary_upto = 0
                   WHERE key = :key""",
                key=room.key,
                floor=floor,
            )

    async def mark_seen(self, room: Room, upto: int) -> None:
        """Note that what came before us was read, and stored at positions up to that one."""
        await self._db.quick(
            """UPDATE rooms SET seen = 1,
                                position = CASE WHEN position < :upto THEN :upto ELSE position END
               WHERE key = :key""",
            key=room.key,
            upto=upto,
        )

    async def set_summary(self, state: RoomState, summary: str, upto: int) -> None:
        """Store a summary, unless the room was reset while it was being written."""
        await self._db.quick(
            """UPDATE rooms SET summary = :summary, summary_upto = :upto
               WHERE key = :key AND floor = :floor""",
            key=state.room.key,
            floor=state.floor,
            summary=summary,
            upto=upto,
        )

    async def drop_summaries(self, channel: str, position: int) -> None:
        """Forget the summaries that may retell the message at `position`."""
        await self._db.quick(
            """UPDATE rooms SET summary = '', summary_upto = 0
               WHERE channel = :channel AND summary_upto >= :position""",
            channel=channel,
            position=position,
        )

    async def recent(self, platform: str, since: int = 0, limit: int = 1000) -> list[Room]:
        """Most recently active first."""
        rows = await self._db.query(
            """SELECT key FROM rooms WHERE platform = :platform AND position > :since
               ORDER BY position DESC LIMIT :limit""",
            platform=platform,
            since=since,
            limit=limit,
        )
        return [Room.parse(row[0]) for row in rows]

    async def claim(self, room: Room) -> int:
        """Become the room's one runner; return the epoch that its writes must show."""
        async with self._db.transaction(room.top.key):
            rows = await self._db.quick(
                "UPDATE rooms SET epoch = epoch + 1 WHERE key = :key RETURNING epoch", key=room.key
            )
        return int(rows[0][0]) if rows else 0

    async def check_claim(self, room: Room, epoch: int) -> None:
        rows = await self._db.quick("SELECT epoch FROM rooms WHERE key = :key", key=room.key)
        if rows and rows[0][0] != epoch:
            raise Fenced(room.key)
