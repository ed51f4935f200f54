"""Gives each of a trigger's events a task, or in a storm gathers many into one."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Literal

from panelist.core.adapter import Adapter, Receipt
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.chat.options import TaskOptions
from panelist.core.inbox.addressing import address_text
from panelist.core.inbox.enqueue import Overloaded, TaskQueue, TaskRequest
from panelist.core.inbox.gate import why_barred
from panelist.core.inbox.triggers.matching import matches
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.tasks import new_id
from panelist.core.store.trigger_events import Backlog, TriggerEvent
from panelist.core.support.clock import DAY, SECOND, now
from panelist.core.support.errors import PanelistError, StoreError, describe_error
from panelist.core.team.triggers import Trigger

log = logging.getLogger(__name__)

GATHER_SECONDS = 20
ECHO_SECONDS = 45
MOST_ECHO_TASKS = 20
"""After so many tasks in a row for echoes, another bot may be answering us."""
QUIET_SECONDS = 120
"""How long we then post nothing. A real storm goes on meanwhile, and a bot's answers do not."""
_MOST_GATHERED = 100
_LONGEST_GATHERED = 40_000
"""The characters that the events of one task share."""
_KEPT_DAYS = 30

WebhookOutcome = Literal["accepted", "repeat", "no match"]


class NoRoom(PanelistError):
    """A webhook's channel cannot be found, or the team may not work there."""


class Triggers:
    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        adapters: Mapping[str, Adapter],
        queue: TaskQueue,
        wake: Wake,
    ) -> None:
        self._store = store
        self._events = store.trigger_events
        self._rosters = rosters
        self._adapters = adapters
        self._queue = queue
        self._wake = wake

    async def receive_message(self, triggers: Sequence[Trigger], message: Message) -> Receipt:
        """Call this in the transaction that added the message to the history."""
        room, author = message.room, message.author
        echo = author.bot and await self._events.posted_since(room, now() - ECHO_SECONDS * SECOND)
        text = f"{author.name}: {message.text}"
        event = TriggerEvent(f"{room.channel} {message.id}", author.id, text, echo)
        task_id = ""
        for trigger in triggers:
            if await self._add(trigger, room, event):
                task_id = await self._start(trigger, room, [event], message) or task_id
        return Receipt("task", task_id) if task_id else Receipt("history")

    async def receive_webhook(self, trigger: Trigger, key: str, text: str) -> WebhookOutcome:
        """Store a webhook whose signature is right. `key` is the same for each of its repeats."""
        if not matches(trigger, text):
            return "no match"
        event = TriggerEvent(sha256(key.encode()).hexdigest(), _author_of(trigger).id, text)
        room = await self._find_room(trigger)
        async with self._store.db.transaction(room.top.key, durable=True):
            if await self._events.has(trigger.name, event.key):
                return "repeat"
            public = not self._adapters[room.platform].is_private_thread(room)
            await self._store.rooms.ensure(room, public=public)
            if await self._add(trigger, room, event):
                await self._start(trigger, room, [event])
        return "accepted"

    async def run(self) -> None:
        """Start the tasks of gathered events until cancelled. Several processes may do this."""
        expire_at = 0
        while True:
            try:
                # The first round also finds the events of triggers that have since been removed.
                if self._rosters.team.triggers or not expire_at:
                    await self.start_gathered()
                if now() >= expire_at:
                    await self._events.expire(now() - _KEPT_DAYS * DAY)
                    expire_at = now() + DAY
            except StoreError as error:
                log.warning("Starting the triggers' gathered events will be tried again: %s", error)
            await asyncio.sleep(2)

    async def start_gathered(self) -> None:
        """Start a task for each trigger whose oldest event has waited long enough."""
        for backlog in await self._events.backlogs():
            is_due = backlog.since <= now() - GATHER_SECONDS * SECOND
            if is_due and backlog.room.platform in self._adapters:
                async with self._store.db.transaction(backlog.room.key, durable=True):
                    await self._start_backlog(backlog)

    async def _start_backlog(self, backlog: Backlog) -> None:
        name, room = backlog.name, backlog.room
        events = await self._events.waiting(name, room, _MOST_GATHERED)
        if not events:
            return  # Another process was first.
        trigger = next((each for each in self._rosters.team.triggers if each.name == name), None)
        if trigger is None:
            await self._give_up(name, room, events, "it is no longer in the team file.")
            return
        room = await self._room_of(trigger, room)
        echo_tasks = await self._count_echo_tasks(trigger)
        if echo_tasks == MOST_ECHO_TASKS and backlog.since > now() - QUIET_SECONDS * SECOND:
            return
        if echo_tasks <= MOST_ECHO_TASKS:
            await self._start(trigger, room, events)
        elif await self._events.hold(name):
            await self._tell(
                room,
                f"The trigger `{name}` is paused: its last {echo_tasks} tasks each came just "
                "after a post of mine, so another bot may be answering me. Its events are kept "
                "until one comes by itself.",
            )

    async def _room_of(self, trigger: Trigger, channel: Room) -> Room:
        """Events are stored by channel, but a trigger may name one of the channel's threads."""
        thread = replace(channel, thread=trigger.channel)
        return thread if (await self._store.rooms.get(thread)).exists else channel

    async def _add(self, trigger: Trigger, room: Room, event: TriggerEvent) -> bool:
        """Store an event. Return whether it may have a task of its own at once."""
        name = trigger.name
        if await self._events.has(name, event.key):
            return False
        await self._events.add(name, room, event)
        recent = await self._events.count_tasks(name, now() - 60 * SECOND)
        if recent >= trigger.tasks_per_minute:
            return False
        if await self._count_echo_tasks(trigger) >= MOST_ECHO_TASKS:
            return False
        # It must not overtake the events that are being gathered.
        return len(await self._events.waiting(name, room, limit=2)) == 1

    async def _count_echo_tasks(self, trigger: Trigger) -> int:
        """Count the trigger's tasks since its last event that was no echo."""
        since = await self._events.last_original_at(trigger.name)
        return await self._events.count_tasks(trigger.name, since)

    async def _start(
        self,
        trigger: Trigger,
        room: Room,
        events: Sequence[TriggerEvent],
        message: Message | None = None,
    ) -> str:
        """Start one task and return its id. If the queue is full, the events go on waiting.

        With a `message`, the task is answered in its thread. Otherwise it goes to the channel.
        """
        team = await self._rosters.team_in(room)
        state = await self._store.rooms.ensure(room)
        to = address_text(trigger.task, team, state)
        if to.ignored:
            await self._give_up(trigger.name, room, events, to.ignored)
            return ""
        options = to.options | TaskOptions(source=trigger.name, request=trigger.task)
        if trigger.fetch_hosts:
            options["fetch_hosts"] = list(trigger.fetch_hosts)
        request = TaskRequest(
            origin="webhook" if trigger.secret_env else "trigger",
            room=room,
            # A person pays for their own event. Any other is charged to the channel alone.
            author=message.author if message and not message.author.bot else _author_of(trigger),
            agents=to.agents,
            options=options,
            rate_limited=False,
        )
        try:
            if message:
                request = replace(
                    request, message_id=message.id, sent_at=message.sent_at, in_thread=True
                )
                task = await self._queue.enqueue(request, team)
                await self._store.rooms.heard(
                    room, state.position, state.latest_sent, "", addressed=not state.addressed
                )
            else:
                task = await self._queue.enqueue_unposted(request, team, _gathered(events))
        except Overloaded:
            return ""
        await self._events.mark_started(trigger.name, events, task.id)
        return task.id

    async def _give_up(
        self, name: str, room: Room, events: Sequence[TriggerEvent], reason: str
    ) -> None:
        """Tell the room of events that get no task. The notice counts toward the rate like one."""
        count = "an event" if len(events) == 1 else f"{len(events)} events"
        await self._tell(room, f"The trigger `{name}` started nothing for {count}: {reason}")
        await self._events.mark_started(name, events, new_id())

    async def _tell(self, room: Room, text: str) -> None:
        await self._store.rooms.ensure(room)
        await add_notice(self._store, room, text)
        await self._wake(room)

    async def _find_room(self, trigger: Trigger) -> Room:
        for adapter in list(self._adapters.values()):
            try:
                room = await adapter.find_room(trigger.channel)
            except Exception as error:
                cause = describe_error(error)
                raise NoRoom(f"{trigger.channel} could not be looked up: {cause}") from None
            if room:
                access = self._rosters.team.access
                refusal = why_barred(adapter, access, room, replace(_author_of(trigger), bot=True))
                if refusal:
                    raise NoRoom(f"the team cannot answer in {trigger.channel}: {refusal}")
                return room
        raise NoRoom(f"no platform that is connected has the channel {trigger.channel}")


def _author_of(trigger: Trigger) -> Person:
    return Person(f"trigger:{trigger.name}", trigger.name)


def _gathered(events: Sequence[TriggerEvent]) -> str:
    """Return the text of a task. Each of several events gets an equal share of its length."""
    if len(events) == 1:
        return events[0].text
    share = _LONGEST_GATHERED // len(events)
    lines = [f"{len(events)} events came in a short time, and are gathered here."]
    for number, event in enumerate(events, 1):
        left_out = len(event.text) - share
        note = f" [{left_out:,} more characters are left out]" if left_out > 0 else ""
        lines.append(f"Event {number}: {event.text[:share]}{note}")
    return "\n\n".join(lines)
