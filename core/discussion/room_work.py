"""The asyncio tasks of one busy room."""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any

from panelist.core.support.concurrency import Signal, cancel


class RoomWork:
    """If any of the tasks fails, the runner ends them all and the room is tried again."""

    def __init__(self) -> None:
        self.progress = Signal()
        """Fires when a task ends, or when the runner has another reason to look at the room."""
        self.failure: BaseException | None = None
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._on_end)
        return task

    def is_running(self, task: asyncio.Task[None] | None) -> bool:
        """A task counts as running until its failure, if any, has been recorded."""
        return task in self._running

    async def cancel(self, *, sparing: Collection[asyncio.Task[None]] = ()) -> None:
        await cancel(task for task in self._running if task not in sparing)

    def _on_end(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.failure = self.failure or error
        self.progress.fire()
