"""Work that nobody waits for, and ways to wait for a change."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from panelist.core.adapter import RetryLater
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import describe_error

log = logging.getLogger(__name__)

_ERRAND_SECONDS = 30


class BackgroundCalls:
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
            log.info("A side call to the platform failed: %s", describe_error(error))
        finally:
            if self._last.get(key) is asyncio.current_task():
                del self._last[key]
