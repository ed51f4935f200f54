"""Tells a person when their task has to wait for others."""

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
    """Call this once the task is stored. Only a person who asked for an answer is told."""
    unasked = task.options.get("listening") or task.options.get("source")
    if adapter.local or asker.bot or unasked or not task.platform_message:
        return
    check = partial(_tell, store, adapter, task, asker, channel_share(limits.model_calls))
    background.send_later(WAIT_BEFORE_TELLING, f"waiting {task.id}", check)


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
    text = f"Your message is waiting, because {cause}. It will be answered in turn."
    await adapter.whisper(task.room, asker, CommandReply(text), task.message)
