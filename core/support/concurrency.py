"""Ways to wait for a change, and to run or cancel several tasks."""

import asyncio
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from typing import Any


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
