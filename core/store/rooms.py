"""Rooms: their place in the history, their settings and their summary."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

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
    """The last position in the room's history that was given out."""
    fork: int = 0
    """A thread sees its channel's history up to this position."""
    floor: int = 0
    """A reset hides the history up to this position."""
    seen: bool = False
    """True once the messages from before Panelist joined the room were read."""
    addressed: bool = False
    """True once the room's channel, or any of its threads, has had a task."""
    latest_sent: int = 0
    summary: str = ""
    summary_upto: int = 0
    ignored: str = ""
    """Why the latest message got no answer, if it got none."""
    settings: dict[str, Any] = field(default_factory=dict)
    """A thread inherits each of its channel's settings, until it is given its own."""
    exists: bool = False
    public: bool = False
    """True for a thread that everyone in its channel can read."""
    erasures: int = 0
    """How many erasures have touched the room's channel."""

    @property
    def audience(self) -> Room:
        """The room whose readers can read this one: its channel, unless it is a private thread."""
        return self.room.top if self.public else self.room

    @property
    def muted(self) -> Sequence[str]:
        muted: Sequence[str] = self.settings.get("muted", ())
        return muted

    def is_muted(self, name: str) -> bool:
        """After `/panel only`, every other agent is muted, including those that are added later."""
        only = self.settings.get("only", ())
        return name in self.muted or (bool(only) and name not in only)

    def present(self, team: Team) -> list[Agent]:
        """Return the agents who are not muted here."""
        return [agent for agent in team.agents if not self.is_muted(agent.name)]

    def addressable(self, team: Team) -> list[str]:
        """Return the names of the agents who are not muted and whom people may address."""
        return [agent.name for agent in self.present(team) if agent.entry]


class _Row(NamedTuple):
    key: str
    position: int
    fork: int
    floor: int
    seen: int
    addressed: int
    latest_sent: int
    summary: str
    summary_upto: int
    ignored: str
    settings: str
    public: int
    erasures: int


_SELECT = f"SELECT {', '.join(_Row._fields)} FROM rooms"


def _summary_source(own: _Row, channel: _Row) -> _Row:
    """Return the row whose summary a room uses.

    A thread without a summary borrows its channel's, if that covers only what the thread sees.
    """
    thread_sees_it = channel.floor <= own.floor < channel.summary_upto <= own.fork
    return channel if thread_sees_it and not own.summary else own


class Rooms(Queries):
    async def get(self, room: Room) -> RoomState:
        rows = await self._db.quick(
            f"{_SELECT} WHERE key IN (:room, :channel)", room=room.key, channel=room.top.key
        )
        by_key = {row.key: row for row in map(_Row._make, rows)}
        own = by_key.get(room.key)
        channel = by_key.get(room.top.key)
        settings = json.loads(channel.settings) if channel else {}
        if own is None:
            return RoomState(room, settings=settings)
        summarised = own
        if room.thread and channel:
            settings |= json.loads(own.settings)
            summarised = _summary_source(own, channel)
        return RoomState(
            room=room,
            position=own.position,
            fork=own.fork,
            floor=own.floor,
            seen=bool(own.seen),
            addressed=bool((channel or own).addressed),
            latest_sent=own.latest_sent,
            summary=summarised.summary,
            summary_upto=summarised.summary_upto,
            ignored=own.ignored,
            settings=settings,
            exists=True,
            public=bool(own.public),
            erasures=(channel or own).erasures,
        )

    async def ensure(
        self, room: Room, started_at: int = 0, *, seen: bool = False, public: bool | None = None
    ) -> RoomState:
        """Return the room's state, after creating the room if it is new.

        `started_at` is when a thread began. It is used if the thread's first message is not stored.
        `public` says whether a thread is public. A new thread is private until a caller says so.
        """
        state = await self.get(room)
        is_public = bool(room.thread) and (state.public if public is None else public)
        if state.exists:
            if is_public != state.public:
                await self._db.quick(
                    "UPDATE rooms SET public = :public WHERE key = :key",
                    key=room.key,
                    public=int(is_public),
                )
                return replace(state, public=is_public)
            return state
        fork = floor = 0
        if room.thread:
            channel = await self.ensure(room.top)
            fork = await self._position_of(room) or started_at or max(now(), channel.position)
            floor = min(channel.floor, fork - 1)
        await self._db.quick(
            """INSERT INTO rooms (key, platform, channel, position, fork, floor, seen, public)
               VALUES (:key, :platform, :channel, :fork, :fork, :floor, :seen, :public)
               ON CONFLICT DO NOTHING""",
            key=room.key,
            platform=room.platform,
            channel=room.top.key,
            fork=fork,
            floor=floor,
            seen=int(seen),
            public=int(is_public),
        )
        return await self.get(room)

    async def _position_of(self, thread: Room) -> int:
        """Return the position of the thread's first message in its channel, or 0 if unknown."""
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
        """Record a new message, and why it got no answer if it got none."""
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
        """Reserve `count` positions after everything in both rooms. Return the one before them."""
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
        """Change some of the room's own settings. A value of None removes the setting."""
        async with self._db.transaction(room.top.key, durable=True):
            await self.ensure(room)
            rows = await self._db.quick("SELECT settings FROM rooms WHERE key = :key", key=room.key)
            settings = json.loads(rows[0][0]) | changes
            kept = {name: value for name, value in settings.items() if value is not None}
            await self._db.quick(
                "UPDATE rooms SET settings = :settings WHERE key = :key",
                key=room.key,
                settings=json.dumps(kept),
            )

    async def reset(self, room: Room) -> None:
        """Hide the history so far from agents."""
        async with self._db.transaction(room.top.key, durable=True):
            state = await self.ensure(room)
            floor = max(state.position, now())
            await self._db.quick(
                """UPDATE rooms SET floor = :floor, position = :floor, seen = 1, summary = '',
                                    summary_upto = 0
                   WHERE key = :key""",
                key=room.key,
                floor=floor,
            )

    async def mark_seen(self, room: Room, upto: int) -> None:
        """Record that the room's earlier messages were read, and stored at positions to `upto`."""
        await self._db.quick(
            """UPDATE rooms SET seen = 1,
                                position = CASE WHEN position < :upto THEN :upto ELSE position END
               WHERE key = :key""",
            key=room.key,
            upto=upto,
        )

    async def set_summary(self, state: RoomState, summary: str, upto: int) -> None:
        """Store a summary, unless a reset or an erasure came while it was being written."""
        await self._db.quick(
            """UPDATE rooms SET summary = :summary, summary_upto = :upto
               WHERE key = :key AND floor = :floor
               AND (SELECT erasures FROM rooms WHERE key = :channel) = :erasures""",
            channel=state.room.top.key,
            erasures=state.erasures,
            key=state.room.key,
            floor=state.floor,
            summary=summary,
            upto=upto,
        )

    async def drop_summaries(self, channel: str, position: int) -> None:
        """Forget the summaries that may retell the message at `position`."""
        # SQLite uses the index `rooms_summarised` only if the query repeats its condition.
        await self._db.quick(
            """UPDATE rooms SET summary = '', summary_upto = 0
               WHERE channel = :channel AND summary_upto > 0 AND summary_upto >= :position""",
            channel=channel,
            position=position,
        )

    async def recent(self, platform: str, since: int = 0, limit: int = 1000) -> list[Room]:
        """Return the rooms that were active after `since`, the most recently active first."""
        rows = await self._db.query(
            """SELECT key FROM rooms WHERE platform = :platform AND position > :since
               ORDER BY position DESC LIMIT :limit""",
            platform=platform,
            since=since,
            limit=limit,
        )
        return [Room.parse(key) for (key,) in rows]

    async def claim(self, room: Room) -> int:
        """Become the room's only runner. Return the epoch to pass to `check_claim`."""
        async with self._db.transaction(room.top.key):
            rows = await self._db.quick(
                "UPDATE rooms SET epoch = epoch + 1 WHERE key = :key RETURNING epoch", key=room.key
            )
        return int(rows[0][0]) if rows else 0

    async def check_claim(self, room: Room, epoch: int) -> None:
        """Raise `Fenced` if another runner has claimed the room since."""
        rows = await self._db.quick("SELECT epoch FROM rooms WHERE key = :key", key=room.key)
        if rows and rows[0][0] != epoch:
            raise Fenced(room.key)
