"""Tells a person when their task has to wait for others."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Person
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.model_slots import channel_share
from panelist.core.runtime.task_order import tasks_ahead
from panelist.core.store import Store
from panelist.core.store.tasks import Task
from panelist.core.team import Limits

WAIT_BEFORE_TELLING = 2.0
"""A wait of fewer seconds than this is not worth a message."""


def tell_if_kept_waiting(
    store: Store,
    background: BackgroundCalls,
    adapter: Adapter,
    task: Task,
    asker: Person,
    limits: Limits,
) -> None:
    """Call this once the task is stored."""
    if _is_awaited(adapter, task):
        check = partial(_tell, store, adapter, task, asker, channel_share(limits.model_calls))
        background.send_later(WAIT_BEFORE_TELLING, f"waiting {task.id}", check)


class ModelWaits:
    """Tells the askers in one room when their task's first answer waits for a free model call."""

    def __init__(self, store: Store, background: BackgroundCalls, adapter: Adapter | None) -> None:
        self._store = store
        self._background = background
        self._adapter = adapter
        self._told: set[str] = set()

    @contextmanager
    def waiting(self, task: Task) -> Iterator[None]:
        tell = partial(self._background.send, f"waiting {task.id}", partial(self._tell, task), 3)
        timer = asyncio.get_running_loop().call_later(WAIT_BEFORE_TELLING, tell)
        try:
            yield
        finally:
            timer.cancel()

    async def _tell(self, task: Task) -> None:
        if task.id in self._told or not self._adapter or not _is_awaited(self._adapter, task):
            return
        if all(turn.state == "planned" for turn in await self._store.turns.of(task.id)):
            asked = await self._store.history.get(task.room, task.message)
            name = asked.name if asked and asked.author == task.author else ""
            await _whisper(
                self._adapter, task, Person(task.author, name), "the team is busy with other tasks"
            )
        self._told.add(task.id)


def _is_awaited(adapter: Adapter, task: Task) -> bool:
    """Only a person who asked for an answer in a chat is told."""
    unasked = task.options.get("listening") or task.options.get("source")
    return bool(task.platform_message) and not (adapter.local or task.bot or unasked)


async def _tell(store: Store, adapter: Adapter, task: Task, asker: Person, share: int) -> None:
    open_tasks = [other for other in await store.tasks.open_in(task.room) if not other.stopped]
    if not any(other.id == task.id and other.state == "queued" for other in open_tasks):
        return
    waiting_for_person = await store.tasks.waiting_for_person(task.room)
    ahead = tasks_ahead(task, open_tasks, waiting_for_person)
    running = sum(other.state == "running" for other in open_tasks)
    if any(other.id in waiting_for_person for other in ahead):
        cause = "an earlier one here needs someone to approve a tool call"
    elif len(ahead) == 1:
        cause = "the team is answering an earlier one here"
    elif ahead:
        cause = f"{len(ahead)} earlier ones here come first"
    elif running >= share:
        cause = f"the team is already answering {running} others in this channel"
    else:
        return
    await _whisper(adapter, task, asker, cause)


async def _whisper(adapter: Adapter, task: Task, asker: Person, cause: str) -> None:
    text = f"Your message is waiting, because {cause}. It will be answered in turn."
    await adapter.whisper(task.room, asker, CommandReply(text), task.message)
