"""Ways to wait for a change, and to run or cancel several tasks."""

import asyncio
import logging
from collections.abc import Awaitable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from panelist.core.support.errors import describe_error

log = logging.getLogger(__name__)
T = TypeVar("T")


class BackgroundTasks:
    """Holds tasks that nobody awaits, logs those that fail, and cancels the rest on `close`.

    `name` says in the log whose task failed, such as "Slack".
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` as a task, and keep a reference to it until it ends."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    async def wait(self, seconds: float | None) -> None:
        """Wait until the tasks running now have ended, or until the time is up."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def close(self) -> None:
        """Cancel every task, including any that one starts while it cleans up."""
        while running := [task for task in self._tasks if not task.done()]:
            await cancel(running)

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if task.cancelled():
            return
        if error := task.exception():
            log.warning("%s: a background task failed: %s", self._name, describe_error(error))


class Signal:
    """Tells waiters that something has changed.

    To miss no change, call `watch` before reading the state, and wait on its event afterwards.
    """

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def watch(self) -> asyncio.Event:
        """Return an event that the next `fire` sets."""
        return self._event

    def fire(self) -> None:
        """Wake everyone who is watching."""
        self._event.set()
        self._event = asyncio.Event()


async def wait(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait for the event, and return whether it was set in time."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel the tasks and wait until they have cleaned up."""
    running = list(tasks)
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)


async def together(*jobs: Awaitable[Any]) -> list[Any]:
    """Run the jobs at once and return their results in order.

    If one fails, the others are cancelled and its error is raised as it is, not in a group.
    """
    if len(jobs) == 1:
        return [await jobs[0]]
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        await cancel(tasks)
        raise


def backoff(attempt: int, longest: float = 30) -> float:
    """Return the seconds to wait before trying again: 0.5, 1, 2 and so on."""
    return min(longest, 0.5 * 2.0 ** min(attempt, 16))
