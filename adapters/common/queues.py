"""Queues that keep each channel's events in order without holding up other channels."""

import asyncio
from collections.abc import Awaitable, Callable

from panelist.core.support.concurrency import BackgroundTasks

Job = Callable[[], Awaitable[object]]


class _Queue:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        """An asyncio lock serves its waiters in the order in which they came."""
        self.unfinished = 0
        self.newest_task: asyncio.Task[None] | None = None


class OrderedQueues:
    """Runs one job at a time for each key, in order. Jobs of different keys run side by side.

    A job that fails does not stop those behind it. Use either `run` or `add` for a given key:
    a job given to `add` takes its place only when the event loop next runs.
    """

    def __init__(self, background: BackgroundTasks) -> None:
        self._background = background
        self._queues: dict[str, _Queue] = {}

    def __contains__(self, key: str) -> bool:
        """Whether a job of this key is running or waiting."""
        return key in self._queues

    async def run(self, key: str, job: Job) -> None:
        """Run the job after the key's earlier jobs, and raise what it raises."""
        await self._run_in(self._join(key), key, job)

    def add(self, key: str, job: Job) -> asyncio.Task[None]:
        """Like `run`, but in a background task, which logs the job's failure."""
        queue = self._join(key)
        queue.newest_task = self._background.start(self._run_in(queue, key, job))
        return queue.newest_task

    async def wait(self, key: str, seconds: float) -> None:
        """Wait for the jobs that have been added for the key so far, for at most `seconds`."""
        queue = self._queues.get(key)
        if queue and queue.newest_task:
            await asyncio.wait([queue.newest_task], timeout=seconds)

    def _join(self, key: str) -> _Queue:
        queue = self._queues.setdefault(key, _Queue())
        queue.unfinished += 1
        return queue

    async def _run_in(self, queue: _Queue, key: str, job: Job) -> None:
        try:
            async with queue.lock:
                await job()
        finally:
            queue.unfinished -= 1
            if not queue.unfinished:
                del self._queues[key]
