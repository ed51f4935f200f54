"""The one way to start a task, whatever asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import Literal

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.chat.options import TaskOptions
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.waiting import tell_if_kept_waiting
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.tasks import Task, new_id
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError
from panelist.core.team import Limits, Team
from panelist.core.team.access import Refusal

Origin = Literal["message", "command", "shortcut", "schedule", "trigger", "webhook"]


class Overloaded(PanelistError):
    """A rate limit or a full queue refused the task."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(f"The team cannot answer: {refusal}.")
        self.refusal = refusal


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
    reply_room: Room | None = None
    """Where to answer, if that is already settled."""
    in_thread: bool = False
    """Answer in a thread under the message, whatever the team and the platform prefer."""
    rate_limited: bool = True
    """Whether `limits.tasks_per_minute` applies to the author."""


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
        if earlier := await self.find(request):
            return earlier
        adapter = self._adapters[request.room.platform]
        if not adapter.local:
            await self._check_load(request, team.limits)
        options = request.options.copy()
        if request.origin not in ("message", "command"):
            options["origin"] = request.origin
        task = Task(
            id=_id_for_key(request) if request.key else new_id(),
            room=request.room,
            reply_room=request.reply_room or await self._reply_room(request, team, adapter),
            message=request.message_id,
            author=request.author.id,
            bot=request.author.bot,
            addressed=request.agents,
            options=options,
            sent_at=request.sent_at,
        )
        await self._store.tasks.add(task)
        await self._wake(task.room)
        if task.platform_message and not options.get("listening"):
            show_activity = partial(adapter.activity, task.reply_room, task.message, None)
            self._store.db.after_commit(lambda: self._background.send(task.id, show_activity))
        self._store.db.after_commit(
            lambda: tell_if_kept_waiting(
                self._store, self._background, adapter, task, request.author, team.limits
            )
        )
        return task

    async def enqueue_unposted(self, request: TaskRequest, team: Team, text: str) -> Task:
        """Like `enqueue`, for a task with no message on the platform, such as a schedule's run.

        `text` joins the history as the task's message. The room must exist already.
        """
        if earlier := await self.find(request):
            return earlier
        message = Message(request.room, f"unposted-{new_id()}", request.author, text)
        options = request.options | TaskOptions(unposted=True)
        task = await self.enqueue(replace(request, message_id=message.id, options=options), team)
        state = await self._store.rooms.get(request.room)
        position = max(message.sent_at, state.position + 1)
        await self._store.history.add(message, "person", position)
        await self._store.rooms.heard(
            request.room, position, state.latest_sent, state.ignored, addressed=not state.addressed
        )
        return task

    async def find(self, request: TaskRequest) -> Task | None:
        """Return the task that an earlier request with this key made."""
        return await self._store.tasks.get(_id_for_key(request)) if request.key else None

    async def _check_load(self, request: TaskRequest, limits: Limits) -> None:
        recent, in_room, in_all = await self._store.tasks.load(
            request.room, request.author.id, request.sent_at - 60 * SECOND, request.sent_at
        )
        if request.rate_limited and recent >= limits.tasks_per_minute:
            reason = (
                f"you have reached the rate limit of {limits.tasks_per_minute:g} tasks a minute. "
                "Send it again in a minute"
            )
            raise Overloaded(Refusal(reason, "limits.tasks_per_minute"))
        if in_room >= limits.room_queue:
            reason = (
                f"this room's queue is full, with {in_room} tasks waiting. "
                "Send it again later, or drop them with `/panel stop`"
            )
            raise Overloaded(Refusal(reason, "limits.room_queue"))
        if in_all >= limits.total_queue:
            reason = "it is too busy just now. Send it again later"
            raise Overloaded(Refusal(reason, "limits.total_queue"))

    async def _reply_room(self, request: TaskRequest, team: Team, adapter: Adapter) -> Room:
        """Return the request's own room, or a thread under its message."""
        room = request.room
        posted = request.message_id and not request.options.get("unposted")
        if room.thread or request.direct or adapter.local or not posted:
            return room
        habit = team.reply_in or adapter.reply_in
        if request.options.get("listening") and adapter.reply_in != "thread":
            # Such a platform would show a new, empty thread even if no agent then spoke.
            habit = "channel"
        if habit != "thread" and not request.in_thread:
            return room
        thread = replace(room, thread=request.message_id)
        # "Ask the panel" may be used on an old message, whose thread has replies to be read.
        await self._store.rooms.ensure(thread, seen=request.origin != "shortcut", public=True)
        return thread


def _id_for_key(request: TaskRequest) -> str:
    """Derive the task's id from the key, so that a repeated request finds the first task."""
    return sha256(f"{request.origin} {request.room.key} {request.key}".encode()).hexdigest()[:18]
