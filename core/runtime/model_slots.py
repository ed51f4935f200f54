"""Limits how many model calls run at once, so that no channel can take them all."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from weakref import WeakValueDictionary

from panelist.core.chat.messages import Room


def channel_share(model_calls: int) -> int:
    """Return how many of the process's calls a channel and its threads may have together."""
    return max(1, model_calls // 2)


class ModelSlots:
    """The slots of one process."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._free = asyncio.Semaphore(count)
        self._free_by_channel: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def resize(self, count: int) -> None:
        """Calls that are already running finish under the old limit."""
        if count != self._count:
            self._count = count
            self._free = asyncio.Semaphore(count)
            self._free_by_channel.clear()

    @asynccontextmanager
    async def take(self, room: Room) -> AsyncIterator[None]:
        share = asyncio.Semaphore(channel_share(self._count))
        async with self._free_by_channel.setdefault(room.top.key, share), self._free:
            yield


class RoomSlots:
    """The slots as one of a room's tasks uses them."""

    def __init__(
        self,
        slots: ModelSlots,
        room: Room,
        waiting: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`waiting` gives a context that lasts for as long as a call waits."""
        self._slots = slots
        self._room = room
        self._waiting = waiting

    @asynccontextmanager
    async def take(
        self, turnstile: AbstractAsyncContextManager[None] | None = None
    ) -> AsyncIterator[None]:
        """`turnstile` is the model's own queue, if it has one. That is passed first."""
        async with AsyncExitStack() as held:
            with self._waiting():
                if turnstile:
                    await held.enter_async_context(turnstile)
                await held.enter_async_context(self._slots.take(self._room))
            yield
