"""Limits how many model calls run at once, so that no room can take them all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class ModelSlots:
    """The slots of one process."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.free = asyncio.Semaphore(count)

    def resize(self, count: int) -> None:
        """Calls that are already running finish under the old limit."""
        if count != self.count:
            self.count = count
            self.free = asyncio.Semaphore(count)


class RoomSlots:
    """One room's share: at most half of the process's slots."""

    def __init__(self, shared: ModelSlots) -> None:
        self._shared = shared
        self._own = asyncio.Semaphore(max(1, shared.count // 2))

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._own, self._shared.free:
            yield
