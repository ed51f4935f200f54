"""How a stage tells a room's runner that the store holds something new for it."""

from collections.abc import Awaitable, Callable, Sequence

from panelist.core.chat.messages import Room
from panelist.core.runtime.revisions import revise_notice
from panelist.core.store import Store
from panelist.core.store.tasks import Task

Wake = Callable[[Room], Awaitable[None]]
"""Has the room drained. Inside a transaction, it takes effect when that commits."""


async def stop_tasks(store: Store, wake: Wake, tasks: Sequence[Task]) -> None:
    """Mark the tasks as stopped, and wake their runners to cancel what is under way."""
    for task in tasks:
        await _withdraw_approvals(store, task)
        await store.tasks.stop(task)
    for room in {task.room for task in tasks}:
        await wake(room)


async def _withdraw_approvals(store: Store, task: Task) -> None:
    for call in await store.tool_calls.of_task(task.id):
        if await store.tool_calls.move(call.id, "waiting", "denied", "Error: denied."):
            text = f"The discussion was stopped, so the call to `{call.name}` did not run."
            await revise_notice(store, call.id, text)
