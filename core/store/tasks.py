"""Tasks: each room's queue."""

import json
import secrets
from dataclasses import dataclass, field

from panelist.core.chat.messages import Room
from panelist.core.chat.options import TaskOptions
from panelist.core.store.drivers.database import Queries, Row
from panelist.core.support.clock import now


def new_id() -> str:
    """18 characters that rise with time, which keeps inserts at the end of each index."""
    return f"{now() // 1_000_000:08x}{secrets.token_hex(5)}"


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    room: Room
    reply_room: Room
    message: str
    """The id of the message that asked; empty for a task made by a command."""
    author: str
    bot: bool = False
    addressed: tuple[str, ...] = ()
    """Empty when the whole team is addressed."""
    options: TaskOptions = field(default_factory=TaskOptions)
    state: str = "queued"
    stopped: bool = False
    mode: str = ""
    ending: str = ""
    tokens: int = 0
    micros: int = 0
    sent_at: int = 0
    created_at: int = field(default_factory=now)
    ended_at: int = 0


_SELECT = """SELECT id, room, reply_room, message, author, bot, addressed, options, state, stopped,
                    mode, ending, tokens, micros, sent_at, created_at, ended_at FROM tasks"""
_OPEN = "channel = :channel AND state <> 'done'"


def _task(row: Row) -> Task:
    id_, room, reply_room, message, author, bot, addressed, options, state, stopped, *rest = row
    return Task(
        id_, Room.parse(room), Room.parse(reply_room), message, author, bool(bot),
        tuple(json.loads(addressed)), json.loads(options), state, bool(stopped), *rest,
    )  # fmt: skip


class Tasks(Queries):
    async def add(self, task: Task) -> None:
        await self._db.quick(
            """INSERT INTO tasks (id, channel, room, reply_room, message, author, bot, addressed,
                                  options, state, sent_at, created_at)
               VALUES (:id, :channel, :room, :reply_room, :message, :author, :bot, :addressed,
                       :options, 'queued', :sent_at, :created_at)""",
            id=task.id,
            channel=task.room.top.key,
            room=task.room.key,
            reply_room=task.reply_room.key,
            message=task.message,
            author=task.author,
            bot=int(task.bot),
            addressed=json.dumps(task.addressed),
            options=json.dumps(task.options),
            sent_at=task.sent_at,
            created_at=task.created_at,
        )

    async def get(self, task_id: str) -> Task | None:
        rows = await self._db.quick(f"{_SELECT} WHERE id = :id", id=task_id)
        return _task(rows[0]) if rows else None

    async def open_in(self, room: Room) -> list[Task]:
        """The unfinished tasks of the room's channel and all its threads, in the order to run."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE {_OPEN} ORDER BY state DESC, sent_at, created_at",
            channel=room.top.key,
        )
        return [_task(row) for row in rows]

    async def next_in(self, room: Room) -> Task | None:
        """The task to run now. A thread waits while its channel has a discussion to post there."""
        held = """AND NOT EXISTS (SELECT 1 FROM tasks WHERE channel = :channel AND state <> 'done'
                                  AND room = :channel AND reply_room = :room)
                  AND NOT EXISTS (SELECT 1 FROM turns WHERE delivery = 'pending'
                                  AND room = :channel AND reply_room = :room)"""
        rows = await self._db.quick(
            f"""{_SELECT} WHERE {_OPEN} AND room = :room {held if room.thread else ""}
                ORDER BY state DESC, sent_at, created_at LIMIT 1""",
            channel=room.top.key,
            room=room.key,
        )
        return _task(rows[0]) if rows else None

    async def last_in(self, room: Room) -> Task | None:
        """The latest discussion that ran in the room or was shown there."""
        rows = await self._db.quick(
            f"""{_SELECT} WHERE channel = :channel AND state <> 'queued'
                AND (room = :room OR reply_room = :room) ORDER BY created_at DESC LIMIT 1""",
            channel=room.top.key,
            room=room.key,
        )
        return _task(rows[0]) if rows else None

    async def load(self, room: Room, author: str, since: int, until: int) -> tuple[int, int, int]:
        """The tasks that a person sent between two times; those open in the room; and in all."""
        rows = await self._db.quick(
            f"""SELECT (SELECT count(*) FROM tasks WHERE author = :author
                        AND sent_at > :since AND sent_at <= :until),
                       (SELECT count(*) FROM tasks WHERE {_OPEN} AND room = :room),
                       (SELECT count(*) FROM tasks WHERE state <> 'done')""",
            channel=room.top.key,
            room=room.key,
            author=author,
            since=since,
            until=until,
        )
        return rows[0][0], rows[0][1], rows[0][2]

    async def count_open(self) -> int:
        return int((await self._db.quick("SELECT count(*) FROM tasks WHERE state <> 'done'"))[0][0])

    async def busy_rooms(self, platform: str) -> list[Room]:
        """The rooms with anything left to discuss or to post."""
        rows = await self._db.query(
            """SELECT room FROM tasks WHERE state <> 'done'
               UNION SELECT room FROM turns WHERE delivery = 'pending'"""
        )
        return [room for row in rows if (room := Room.parse(row[0])).platform == platform]

    async def start(self, task: Task) -> None:
        """Store what was settled at the start, so that a restart goes on in the same way."""
        await self._db.quick(
            """UPDATE tasks SET state = 'running', mode = :mode, addressed = :addressed,
                                reply_room = :reply_room, options = :options
               WHERE id = :id""",
            id=task.id,
            mode=task.mode,
            addressed=json.dumps(task.addressed),
            reply_room=task.reply_room.key,
            options=json.dumps(task.options),
        )

    async def end(self, task: Task, ending: str) -> None:
        await self._db.quick(
            "UPDATE tasks SET state = 'done', ending = :ending, ended_at = :now WHERE id = :id",
            id=task.id,
            ending=ending,
            now=now(),
        )

    async def stop(self, task: Task) -> None:
        """Mark the task and its open turns. The room's runner cancels them and ends it."""
        await self._db.quick("UPDATE tasks SET stopped = 1 WHERE id = :id", id=task.id)
        await self._db.quick(
            """UPDATE turns SET state = 'stopped', ended_at = :now
               WHERE task = :id AND state = 'planned'""",
            id=task.id,
            now=now(),
        )

    async def add_cost(self, task: Task, tokens: int, micros: int) -> None:
        await self._db.quick(
            "UPDATE tasks SET tokens = tokens + :tokens, micros = micros + :micros WHERE id = :id",
            id=task.id,
            tokens=tokens,
            micros=micros,
        )

    async def chain_before(self, task: Task, since: int) -> tuple[int, list[str]]:
        """The turns and the endings of the channel's tasks from the last person's up to this one,
        going back no further than `since`."""
        rows = await self._db.query(
            """SELECT bot, ending,
                      (SELECT count(*) FROM turns WHERE task = tasks.id AND kind <> 'notice')
               FROM tasks WHERE channel = :channel AND created_at > :since AND created_at < :until
               ORDER BY created_at DESC""",
            channel=task.room.top.key,
            since=since,
            until=task.created_at,
        )
        total, endings = 0, []
        for bot, ending, turns in rows:
            total += turns
            endings.append(ending)
            if not bot:
                break
        return total, endings
