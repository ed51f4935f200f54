"""Settles a task's mode, agents, turn limit and thread, once, before its first turn."""

import asyncio
import logging
from dataclasses import asdict, replace

from panelist.core.adapter import Adapter, Refused
from panelist.core.chat.codes import Code, code_of
from panelist.core.chat.messages import Place
from panelist.core.chat.options import TaskOptions
from panelist.core.runtime.background import platform_retrying
from panelist.core.runtime.lease import RoomLease
from panelist.core.speakers import mode_of
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import describe_error
from panelist.core.support.secrets import storable
from panelist.core.team import Team

log = logging.getLogger(__name__)

EARLIER_MESSAGES = 50
_EARLIER_SECONDS = 10
_DESCRIBE_SECONDS = 2
_PREVIEW_WAIT = 2 * SECOND
_THREAD_TRIES = 5
_BOT_CHAIN = 3600 * SECOND


async def open_task(
    lease: RoomLease, adapter: Adapter, task: Task, team: Team, reading_lock: asyncio.Lock
) -> Task:
    state = await lease.store.rooms.get(task.room)
    if not adapter.local:
        if not state.seen:
            async with reading_lock:  # of several tasks that start together, one reads for all
                if not (await lease.store.rooms.get(task.room)).seen:
                    await _read_earlier(lease, adapter, task, team)
        await _record_place(lease, adapter, state)
    if task.options.get("expects_preview"):
        await _wait_for_preview(lease.store, task)
    task = replace(task, mode=task.options.get("mode") or mode_of(state.settings, team))
    if task.options.get("follow"):
        task = replace(task, addressed=await _last_speaker(lease.store, team, state))
    if task.bot:
        task = replace(task, options=task.options | await _shared_limit(lease.store, task, team))
    if task.reply_room != task.room and not await _open_thread(adapter, task):
        task = replace(task, reply_room=task.room)
    return task


async def _record_place(lease: RoomLease, adapter: Adapter, state: RoomState) -> None:
    """Keep the room's names in its settings, where prompts read them."""
    try:
        async with asyncio.timeout(_DESCRIBE_SECONDS):
            place = await adapter.describe(state.room)
    except Exception as error:
        log.info("The room's name could not be read: %s", describe_error(error))
        return
    if place == Place():
        return
    values = {name: storable(text) for name, text in asdict(place).items()}
    if any(state.settings.get(name, "") != text for name, text in values.items()):
        async with lease.write():
            await lease.store.rooms.configure(state.room, values)


async def _wait_for_preview(store: Store, task: Task) -> None:
    """A platform adds a link's preview by changing the message, soon after it was sent."""
    first = await store.history.get(task.room, task.message)
    while now() < task.created_at + _PREVIEW_WAIT:
        await asyncio.sleep(0.05)
        if await store.history.get(task.room, task.message) != first:
            return


async def _last_speaker(store: Store, team: Team, state: RoomState) -> tuple[str, ...]:
    """Return the agent that spoke last, or nobody, which stands for the whole team."""
    addressable = state.addressable(team)
    for entry in reversed(await store.history.latest(state, EARLIER_MESSAGES)):
        if entry.by_agent and entry.author in addressable:
            return (entry.author,)
    return ()


async def _shared_limit(store: Store, task: Task, team: Team) -> TaskOptions:
    """A bot's tasks share the last person's turn limit, or two bots could talk for ever."""
    used, endings = await store.tasks.chain_before(task, now() - _BOT_CHAIN)
    return TaskOptions(
        max_turns=max(0, team.max_turns - used),
        told_of_cap=any(code_of(ending) is Code.TURN_LIMIT for ending in endings),
    )


async def _read_earlier(lease: RoomLease, adapter: Adapter, task: Task, team: Team) -> None:
    """Store what the room held before we knew it. If that fails, the next task tries again."""
    try:
        async with asyncio.timeout(_EARLIER_SECONDS):
            messages = await adapter.earlier(task.room, task.platform_message, EARLIER_MESSAGES)
    except Exception as error:
        log.warning("The earlier messages could not be read: %s", describe_error(error))
        if not isinstance(error, Refused):
            return
        messages = ()
    store = lease.store
    async with lease.write():
        asked = await store.history.get(task.room, task.message)
        before = (asked.position if asked else now()) - 1
        for message in messages:
            belongs_here = message.room in (task.room, task.room.top)
            barred = team.access.bars_person(message.author)
            if belongs_here and not barred and not await store.erasure.covers(message):
                await store.history.add(message, "context", min(message.sent_at, before))
        await store.rooms.mark_seen(task.room, before)


async def _open_thread(adapter: Adapter, task: Task) -> bool:
    try:
        thread = task.reply_room
        await platform_retrying(_THREAD_TRIES)(adapter.open_thread, thread, thread.thread)
    except Exception as error:
        cause = describe_error(error)
        log.warning("Answering in the channel, as no thread could be opened: %s", cause)
        return False
    return True
