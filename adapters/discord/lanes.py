"""Background work in order: one job at a time for each key, and keys side by side."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from itertools import count
from typing import Any

from panelist.adapters.discord.rest import NoAnswer
from panelist.core.adapter import RetryLater
from panelist.core.errors import PanelistError, StoreError

_log = logging.getLogger(__name__)
Job = Callable[[], Awaitable[object]]
_NETWORK_TRIES = 6


async def persist(job: Job, *, for_ever: bool = False) -> None:
    """Run a job that is safe to repeat. Discord never sends an event again, so this outwaits
    the database for as long as that takes, and Discord's API too if told `for_ever`."""
    for attempt in count():
        pause = min(0.1 * 2 ** min(attempt, 10), 60 if for_ever else 5)
        try:
            await job()
        except StoreError as error:
            if attempt == 0:
                _log.warning("Discord: events wait until the database works again: %s", error)
        except (NoAnswer, RetryLater) as error:
            if attempt >= _NETWORK_TRIES and not for_ever:
                raise
            pause = max(pause, error.seconds if isinstance(error, RetryLater) else 0)
        else:
            return
        await asyncio.sleep(pause)


class Lanes:
    def __init__(self) -> None:
        self._waiting: dict[str, deque[tuple[Job, asyncio.Event]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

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
            with suppress(TimeoutError):
                await asyncio.wait_for(jobs[-1][1].wait(), seconds)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something beside the lanes."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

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
