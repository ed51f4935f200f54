"""An adapter's background tasks."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import PanelistError

log = logging.getLogger(__name__)
Result = TypeVar("Result")


class BackgroundTasks:
    """Holds tasks that nobody has to await. It logs their failures and cancels them on close."""

    def __init__(self, failure_prefix: str) -> None:
        """`failure_prefix` starts the log line of a task that fails, as in "Slack"."""
        self._failure_prefix = failure_prefix
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    async def wait(self, seconds: float) -> None:
        """Wait for the tasks that are running now, for at most `seconds`."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def close(self) -> None:
        await cancel(self._tasks)

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, PanelistError):
            log.warning("%s: %s", self._failure_prefix, error)
        elif error:
            log.warning("%s: %s", self._failure_prefix, error, exc_info=error)
