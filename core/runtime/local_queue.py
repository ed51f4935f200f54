"""Drains each woken room in an asyncio task of this process. On Postgres, a job queue does this."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from panelist.core.chat.messages import Room
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.support.concurrency import backoff, cancel
from panelist.core.support.errors import StoreError

log = logging.getLogger(__name__)


class LocalQueue:
    def __init__(self, drain: Callable[[Room], Awaitable[None]], listeners: Listeners) -> None:
        self._drain = drain
        self._listeners = listeners
        self._draining: dict[Room, asyncio.Task[None]] = {}
        self._woken: set[Room] = set()
        self.closing = False
        """Once this is set, no further drain starts."""

    def add(self, room: Room) -> None:
        if self.closing:
            return
        self._woken.add(room)
        if room not in self._draining:
            self._draining[room] = asyncio.create_task(self._keep_draining(room))

    async def finish(self, seconds: float) -> None:
        """Wait that long for the running drains, then cancel them."""
        try:
            if self._draining:
                await asyncio.wait(self._draining.values(), timeout=seconds)
        finally:
            await cancel(self._draining.values())

    async def _keep_draining(self, room: Room) -> None:
        """Nothing is awaited between the last look at `_woken` and letting go of the room."""
        failures = 0
        try:
            while room in self._woken and not self.closing:
                self._woken.remove(room)
                try:
                    await self._drain(room)
                    failures = 0
                except Exception as error:
                    expected = isinstance(error, StoreError)
                    log.error("The room will be tried again: %s", error, exc_info=not expected)
                    self._listeners.emit(ErrorOccurred("store"))
                    self._woken.add(room)
                    await asyncio.sleep(backoff(failures))
                    failures += 1
        finally:
            del self._draining[room]
