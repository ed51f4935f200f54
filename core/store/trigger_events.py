"""The events that triggers received. An event waits here until it has a task."""

from collections.abc import Sequence
from typing import NamedTuple

from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries
from panelist.core.support.clock import now
from panelist.core.support.secrets import storable


class TriggerEvent(NamedTuple):
    key: str
    """It is the same for each delivery of one event."""
    author: str
    text: str
    echo: bool = False
    """Whether a bot sent it just after a post of ours, so that it may be an answer to us."""


class Backlog(NamedTuple):
    """A trigger whose events are waiting."""

    name: str
    room: Room
    since: int


class TriggerEvents(Queries):
    """Each method takes the trigger's name. Write in a transaction on the trigger's channel."""

    async def has(self, name: str, key: str) -> bool:
        rows = await self._db.quick(
            "SELECT 1 FROM trigger_events WHERE name = :name AND key = :key", name=name, key=key
        )
        return bool(rows)

    async def add(self, name: str, room: Room, event: TriggerEvent) -> None:
        """Store a waiting event. Events that were held wait again if it is no echo."""
        await self._db.quick(
            """INSERT INTO trigger_events (name, key, channel, author, text, echo, state, task,
                                           received_at, started_at)
               VALUES (:name, :key, :channel, :author, :text, :echo, 'waiting', '', :now, 0)""",
            name=name,
            key=event.key,
            channel=room.top.key,
            author=event.author,
            text=storable(event.text),
            echo=int(event.echo),
            now=now(),
        )
        if not event.echo:
            await self._change_state(name, "held", "waiting")

    async def waiting(self, name: str, room: Room, limit: int) -> list[TriggerEvent]:
        """Return the oldest events that are waiting."""
        rows = await self._db.query(
            """SELECT key, author, text FROM trigger_events
               WHERE name = :name AND state <> 'started' AND state <> 'held' AND channel = :channel
               ORDER BY received_at, key LIMIT :limit""",
            name=name,
            channel=room.top.key,
            limit=limit,
        )
        return [TriggerEvent(*row) for row in rows]

    async def hold(self, name: str) -> bool:
        """Set the waiting events aside. Return whether they are the first to be held."""
        earlier = await self._db.quick(
            """SELECT 1 FROM trigger_events
               WHERE name = :name AND state <> 'started' AND state = 'held' LIMIT 1""",
            name=name,
        )
        await self._change_state(name, "waiting", "held")
        return not earlier

    async def mark_started(self, name: str, events: Sequence[TriggerEvent], task_id: str) -> None:
        for event in events:
            await self._db.quick(
                """UPDATE trigger_events
                   SET state = 'started', task = :task, started_at = :now, text = ''
                   WHERE name = :name AND key = :key""",
                name=name,
                key=event.key,
                task=task_id,
                now=now(),
            )

    async def count_tasks(self, name: str, since: int) -> int:
        """Count the tasks that were started for the events received after `since`."""
        [(count,)] = await self._db.quick(
            """SELECT count(DISTINCT task) FROM trigger_events
               WHERE name = :name AND received_at > :since AND state = 'started'""",
            name=name,
            since=since,
        )
        return int(count)

    async def last_original_at(self, name: str) -> int:
        """Return when the latest event that was no echo was received, or 0."""
        rows = await self._db.quick(
            """SELECT received_at FROM trigger_events WHERE name = :name AND echo = 0
               ORDER BY received_at DESC LIMIT 1""",
            name=name,
        )
        return int(rows[0][0]) if rows else 0

    async def posted_since(self, room: Room, since: int) -> bool:
        """Whether we have posted in the channel, or in one of its threads, after that time."""
        rows = await self._db.quick(
            "SELECT 1 FROM parts WHERE channel = :channel AND since > :since LIMIT 1",
            channel=room.top.key,
            since=since,
        )
        return bool(rows)

    async def backlogs(self) -> list[Backlog]:
        rows = await self._db.query(
            """SELECT name, channel, min(received_at) FROM trigger_events
               WHERE state <> 'started' AND state <> 'held' GROUP BY name, channel"""
        )
        return [Backlog(name, Room.parse(channel), since) for name, channel, since in rows]

    async def expire(self, before: int) -> None:
        await self._db.query(
            "DELETE FROM trigger_events WHERE received_at < :before", before=before
        )

    async def _change_state(self, name: str, old: str, new: str) -> None:
        await self._db.quick(
            """UPDATE trigger_events SET state = :new
               WHERE name = :name AND state <> 'started' AND state = :old""",
            name=name,
            old=old,
            new=new,
        )
