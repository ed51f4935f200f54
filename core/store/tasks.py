"""Tasks. The unfinished tasks of a room are its queue."""

import json
import secrets
from dataclasses import dataclass, field, fields

from panelist.core.chat.messages import Room
from panelist.core.chat.options import TaskOptions
from panelist.core.store.drivers.database import Queries, Row
from panelist.core.support.clock import now


def new_id() -> str:
    """Return a new id of 18 characters. Ids rise with time, so inserts go at an index's end."""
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
    """What the manager and summaries used. Each turn records its own tokens and cost."""
    micros: int = 0
    """Their cost, in millionths of a dollar."""
    sent_at: int = 0
    created_at: int = field(default_factory=now)
    ended_at: int = 0

    @property
    def platform_message(self) -> str:
        """The id of the task's message on the platform, or nothing if it has none there."""
        return "" if self.options.get("unposted") else self.message


_NAMES = [column.name for column in fields(Task)]
_SELECT = f"SELECT {', '.join(_NAMES)} FROM tasks"
_OPEN = "channel = :channel AND state <> 'done'"
OPEN_TASK_IDS = f"SELECT id FROM tasks WHERE {_OPEN}"


def _task(row: Row) -> Task:
    values = dict(zip(_NAMES, row, strict=True))
    values.update(
        room=Room.parse(values["room"]),
        reply_room=Room.parse(values["reply_room"]),
        bot=bool(values["bot"]),
        addressed=tuple(json.loads(values["addressed"])),
        options=json.loads(values["options"]),
        stopped=bool(values["stopped"]),
    )
    return Task(**values)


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
        """Return the open tasks of the room's channel and its threads, in running order."""
        # Asked for whole rows, SQLite would read every task of the channel, and not `tasks_open`.
        rows = await self._db.quick(
            f"{_SELECT} WHERE id IN ({OPEN_TASK_IDS}) ORDER BY state DESC, sent_at, created_at",
            channel=room.top.key,
        )
        return [_task(row) for row in rows]

    async def open_in_room(self, room: Room) -> list[Task]:
        """Return the open tasks of this room alone, in running order."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE {_OPEN} AND room = :room ORDER BY state DESC, sent_at, created_at",
            channel=room.top.key,
            room=room.key,
        )
        return [_task(row) for row in rows]

    async def next_in(self, room: Room) -> Task | None:
        """Return a task that the room's runner could work on now, if there is one."""
        if room.thread and await self.channel_is_posting_in(room):
            return None
        return next(iter(await self.open_in_room(room)), None)

    async def channel_is_posting_in(self, thread: Room) -> bool:
        """Whether a discussion of the thread's channel has more to post in the thread."""
        rows = await self._db.quick(
            f"""SELECT 1 FROM tasks WHERE {_OPEN} AND room = :channel AND reply_room = :room
                UNION ALL
                SELECT 1 FROM turns WHERE delivery = 'pending'
                AND room = :channel AND reply_room = :room""",
            channel=thread.top.key,
            room=thread.key,
        )
        return bool(rows)

    async def waiting_for_person(self, room: Room) -> set[str]:
        """Return the ids of the channel's open tasks that wait for someone's approval."""
        rows = await self._db.quick(
            """SELECT tasks.id FROM tasks
               JOIN turns ON turns.task = tasks.id JOIN tool_calls ON tool_calls.turn = turns.id
               WHERE tasks.channel = :channel AND tasks.state <> 'done'
               AND turns.state = 'planned' AND tool_calls.state = 'waiting'""",
            channel=room.top.key,
        )
        return {task_id for (task_id,) in rows}

    async def of_message(self, room: Room, message_id: str) -> list[Task]:
        """Return the tasks that a message of the room's channel started."""
        rows = await self._db.query(
            f"{_SELECT} WHERE channel = :channel AND message = :id ORDER BY created_at",
            channel=room.top.key,
            id=message_id,
        )
        return [_task(row) for row in rows]

    async def last_in(self, room: Room) -> Task | None:
        """Return the latest task whose discussion ran in the room or was shown there."""
        rows = await self._db.quick(
            f"""{_SELECT} WHERE channel = :channel AND state <> 'queued'
                AND (room = :room OR reply_room = :room) ORDER BY created_at DESC LIMIT 1""",
            channel=room.top.key,
            room=room.key,
        )
        return _task(rows[0]) if rows else None

    async def load(self, room: Room, author: str, since: int, until: int) -> tuple[int, int, int]:
        """Count the author's tasks between two times, the room's open tasks, and all open ones."""
        [(by_author, in_room, in_total)] = await self._db.quick(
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
        return by_author, in_room, in_total

    async def count_open(self) -> int:
        [(count,)] = await self._db.quick("SELECT count(*) FROM tasks WHERE state <> 'done'")
        return int(count)

    async def busy_rooms(self, platform: str) -> list[Room]:
        """Return the rooms that have anything left to discuss or to post."""
        rows = await self._db.query(
            """SELECT room FROM tasks WHERE state <> 'done'
               UNION SELECT room FROM turns WHERE delivery = 'pending'"""
        )
        rooms = [Room.parse(key) for (key,) in rows]
        return [room for room in rooms if room.platform == platform]

    async def start(self, task: Task) -> None:
        """Mark the task as running. Its mode, agents and room are stored, for a restart."""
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
        """Mark the task and its open turns as stopped. The room's runner then ends them."""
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
        """Return the number of turns, and the endings, of the tasks that led up to this one.

        These are the channel's earlier tasks, back to the last one that a person sent rather than
        a bot, and no further back than `since`.
        """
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
