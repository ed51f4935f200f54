"""The one way to start a task, whatever asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import Literal

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Person, Room
from panelist.core.chat.options import TaskOptions
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.tasks import Task, new_id
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError
from panelist.core.team import Limits, Team

Origin = Literal["message", "command"]


class Overloaded(PanelistError):
    """A rate limit or a full queue refused the task. The message is for its author."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskRequest:
    origin: Origin
    room: Room
    author: Person
    key: str = ""
    """Requests with the same origin, room and key make only one task. A message needs no key,
    because the history already recognises one that is delivered twice."""
    message_id: str = ""
    """The stored message that asks, if there is one. A thread for the replies grows from it."""
    direct: bool = False
    """Whether it comes from a direct message, where replies start no thread."""
    agents: tuple[str, ...] = ()
    """If this is empty, the task is for the whole team."""
    options: TaskOptions = field(default_factory=TaskOptions)
    sent_at: int = field(default_factory=now)


class TaskQueue:
    def __init__(
        self, store: Store, adapters: Mapping[str, Adapter], wake: Wake, background: BackgroundCalls
    ) -> None:
        self._store = store
        self._adapters = adapters
        self._wake = wake
        self._background = background

    async def enqueue(self, request: TaskRequest, team: Team) -> Task:
        """Store the task and wake its room, or raise `Overloaded` and store nothing.

        Call this in a transaction on the room's channel. If the request repeats a key, the earlier
        task is returned and nothing else happens.
        """
        task_id = _id_for_key(request) if request.key else new_id()
        if request.key and (earlier := await self._store.tasks.get(task_id)):
            return earlier
        adapter = self._adapters[request.room.platform]
        if not adapter.local:
            await self._check_load(request, team.limits)
        task = Task(
            id=task_id,
            room=request.room,
            reply_room=await self._reply_room(request, team, adapter),
            message=request.message_id,
            author=request.author.id,
            bot=request.author.bot,
            addressed=request.agents,
            options=request.options,
            sent_at=request.sent_at,
        )
        await self._store.tasks.add(task)
        await self._wake(task.room)
        if task.message:
            show_activity = partial(adapter.activity, task.reply_room, task.message, None)
            self._store.db.after_commit(lambda: self._background.send(task.id, show_activity))
        return task

    async def _check_load(self, request: TaskRequest, limits: Limits) -> None:
        recent, in_room, in_all = await self._store.tasks.load(
            request.room, request.author.id, request.sent_at - 60 * SECOND, request.sent_at
        )
        if recent >= limits.tasks_per_minute:
            raise Overloaded(
                f"You have reached the rate limit of {limits.tasks_per_minute:g} tasks a minute "
                "(limits.tasks_per_minute). Send it again in a minute."
            )
        if in_room >= limits.room_queue:
            raise Overloaded(
                f"This room's queue is full: {in_room} tasks are waiting (limits.room_queue). "
                "Send it again later, or drop them with `/panel stop`."
            )
        if in_all >= limits.total_queue:
            raise Overloaded(
                "The team is too busy just now (limits.total_queue). Send it again later."
            )

    async def _reply_room(self, request: TaskRequest, team: Team, adapter: Adapter) -> Room:
        """Return the request's own room, or a new thread under its message."""
        room = request.room
        if room.thread or request.direct or adapter.local or not request.message_id:
            return room
        if (team.reply_in or adapter.reply_in) != "thread":
            return room
        thread = replace(room, thread=request.message_id)
        await self._store.rooms.ensure(thread, seen=True)
        return thread


def _id_for_key(request: TaskRequest) -> str:
    """Derive the task's id from the key, so that a repeated request finds the first task."""
    return sha256(f"{request.origin} {request.room.key} {request.key}".encode()).hexdigest()[:18]
