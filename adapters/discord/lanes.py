"""Background work in order: one job at a time for each key, and keys side by side."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from itertools import count
from typing import Any

from panelist.adapters.discord.rest import NoAnswer
from panelist.core.adapter import RetryLater
from panelist.core.support.concurrency import backoff, cancel, wait
from panelist.core.support.errors import PanelistError, StoreError

_log = logging.getLogger(__name__)
Job = Callable[[], Awaitable[object]]


async def persist(job: Job) -> None:
    """Run a job that is safe to repeat, through any outage of the database or of Discord's API.
    Discord never sends an event again, so nobody else would."""
    for attempt in count():
        try:
            await job()
        except (StoreError, NoAnswer, RetryLater) as error:
            if attempt == 0:
                _log.warning("Discord: some work must wait, and will be tried again: %s", error)
            pause = backoff(attempt, 5 if isinstance(error, StoreError) else 60)
            await asyncio.sleep(max(pause, error.seconds if isinstance(error, RetryLater) else 0))
        else:
            return


class Lanes:
    def __init__(self) -> None:
        self._waiting: dict[str, deque[tuple[Job, asyncio.Event]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._waiting

    def add(self, key: str, job: Job) -> asyncio.Event:
        """The event is set when the job is over, however it went."""
        if key not in self._waiting:
            self._waiting[key] = deque()
            self.spawn(self._drain(key))
        self._waiting[key].append((job, over := asyncio.Event()))
        return over

    async def settled(self, key: str, seconds: float) -> None:
        """Wait, for so long at most, for the jobs that the key has now."""
        if jobs := self._waiting.get(key):
            await wait(jobs[-1][1], seconds)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something beside the lanes."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    async def close(self) -> None:
        await cancel(self._tasks)

    async def _drain(self, key: str) -> None:
        jobs = self._waiting[key]
        while jobs:
            job, over = jobs[0]
            try:
                await persist(job)
            except Exception as error:
                _report(error)
            jobs.popleft()
            over.set()
        del self._waiting[key]

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _report(error)


def _report(error: BaseException) -> None:
    expected = isinstance(error, PanelistError)
    _log.warning("Discord: gave up on an event: %s", error, exc_info=None if expected else error)
