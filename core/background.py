"""Work that nobody waits for, and ways to wait for a change."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from panelist.core.adapter import RetryLater
from panelist.core.calls import brief

log = logging.getLogger(__name__)

_ERRAND_SECONDS = 30


class Errands:
    """Best-effort platform calls, such as signs of life. Those with one key run in order."""

    def __init__(self) -> None:
        self._last: dict[str, asyncio.Task[None]] = {}
        self._running: set[asyncio.Task[None]] = set()

    def send(self, key: str, errand: Callable[[], Awaitable[None]], tries: int = 1) -> None:
        task = asyncio.create_task(self._run(key, self._last.get(key), errand, tries))
        self._last[key] = task
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def finish(self, seconds: float) -> None:
        """Wait that long for those under way, then cancel them."""
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)
        await cancel(self._running)

    async def _run(
        self,
        key: str,
        previous: asyncio.Task[None] | None,
        errand: Callable[[], Awaitable[None]],
        tries: int,
    ) -> None:
        try:
            if previous:
                await asyncio.wait([previous])
            for left in reversed(range(tries)):
                try:
                    async with asyncio.timeout(_ERRAND_SECONDS):
                        return await errand()
                except RetryLater as pause:
                    await asyncio.sleep(pause.seconds if left else 0)
        except Exception as error:
            log.info("A side call to the platform failed: %s", brief(error))
        finally:
            if self._last.get(key) is asyncio.current_task():
                del self._last[key]


class Signal:
    """Take `watch()` before looking at the store and wait on it after: no change is missed."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def watch(self) -> asyncio.Event:
        return self._event

    def fire(self) -> None:
        self._event.set()
        self._event = asyncio.Event()


async def wait(event: asyncio.Event, seconds: float | None) -> bool:
    """Whether the event was set in time."""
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
    """Like `gather`, but a failure cancels the rest; unlike a task group, it stays unwrapped."""
    if len(jobs) == 1:
        return [await jobs[0]]
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        await cancel(tasks)
        raise


def backoff(attempt: int, longest: float = 30) -> float:
    """Seconds to wait before trying again: 0.5, 1, 2 and so on."""
    return min(longest, 0.5 * 2.0 ** min(attempt, 16))
