"""Delays new discussions while a platform delivers what was missed, so that order is kept."""

import asyncio
import time
from typing import NamedTuple

from panelist.core.support.concurrency import wait


class _Hold(NamedTuple):
    released: asyncio.Event
    until: float


class CatchUpHolds:
    def __init__(self) -> None:
        self._holds: dict[str, _Hold] = {}

    def hold(self, platform: str, seconds: float) -> asyncio.Event:
        """Delay the platform's new discussions until the event is set, or for that long."""
        current = self._holds.get(platform)
        active = current is not None and not current.released.is_set()
        released = current.released if current and active else asyncio.Event()
        self._holds[platform] = _Hold(released, time.monotonic() + seconds)
        return released

    async def wait(self, platform: str) -> None:
        """Return when the platform has no hold. A hold may be renewed during the wait."""
        while hold := self._holds.get(platform):
            if hold.released.is_set() or hold.until <= time.monotonic():
                return
            await wait(hold.released, hold.until - time.monotonic())

    def release_all(self) -> None:
        for hold in self._holds.values():
            hold.released.set()
