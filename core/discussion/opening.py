"""What is settled once, before a discussion's first turn."""

import asyncio
import logging
from dataclasses import replace

from panelist.core.adapter import Refused, RetryLater
from panelist.core.chat.options import TaskOptions
from panelist.core.runtime.lease import Claim
from panelist.core.speakers import mode_of
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.support.clock import SECOND, now
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import describe_error
from panelist.core.team import Team

log = logging.getLogger(__name__)

EARLIER_MESSAGES = 50
_EARLIER_SECONDS = 10
_THREAD_TRIES = 5
_BOT_CHAIN = 3600 * SECOND
CAPPED = "the turn limit was reached"


async def open_task(claim: Claim, task: Task, team: Team, state: RoomState) -> Task:
    """The task with its mode, its agents, its cap and the room that it is answered in."""
    if not state.seen and not claim.adapter.local:
        await _read_earlier(claim, task, team)
    task = replace(task, mode=mode_of(state.settings, team))
    if task.options.get("follow"):
        free = state.addressable(team)
        latest = await claim.store.history.latest(state, EARLIER_MESSAGES)
        spoke = [entry.author for entry in latest if entry.by_agent and entry.author in free]
        task = replace(task, addressed=tuple(spoke[-1:]))
    if task.bot:
        # Another bot's tasks share the cap of the last person's, or two bots could talk for ever.
        used, endings = await claim.store.tasks.chain_before(task, now() - _BOT_CHAIN)
        limits: TaskOptions = {
            "max_turns": max(0, team.max_turns - used),
            "told_of_cap": CAPPED in endings,
        }
        task = replace(task, options=task.options | limits)
    if task.reply_room != task.room and not await _open_thread(claim, task):
        task = replace(task, reply_room=task.room)
    return task


async def _read_earlier(claim: Claim, task: Task, team: Team) -> None:
    """Read what the room held before we knew it. If that fails, the next task tries again."""
    try:
        async with asyncio.timeout(_EARLIER_SECONDS):
            messages = await claim.adapter.earlier(task.room, task.message, EARLIER_MESSAGES)
    except Exception as error:
        log.warning("The earlier messages could not be read: %s", describe_error(error))
        if not isinstance(error, Refused):
            return
        messages = ()
    async with claim.write():
        asked = await claim.store.history.get(task.room, task.message)
        before = (asked.position if asked else now()) - 1
        for message in messages:
            near = message.room in (task.room, task.room.top)
            barred = team.access.bars_person(message.author)
            if near and not barred and not await claim.store.erasure.covers(message):
                await claim.store.history.add(message, "context", min(message.sent_at, before))
        await claim.store.rooms.mark_seen(task.room, before)


async def _open_thread(claim: Claim, task: Task) -> bool:
    for attempt in range(_THREAD_TRIES):
        try:
            await claim.adapter.open_thread(task.reply_room, task.message)
        except Refused as error:
            log.warning("Answering in the channel, as no thread could be opened: %s", error)
            break
        except Exception as error:
            log.warning("Opening a thread failed: %s", describe_error(error))
            await asyncio.sleep(
                error.seconds if isinstance(error, RetryLater) else backoff(attempt)
            )
        else:
            return True
    return False
