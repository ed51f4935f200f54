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
        released = self._holds[platform].released if self.is_held(platform) else asyncio.Event()
        self._holds[platform] = _Hold(released, time.monotonic() + seconds)
        return released

    def is_held(self, platform: str) -> bool:
        hold = self._holds.get(platform)
        return hold is not None and not hold.released.is_set() and time.monotonic() < hold.until

    async def wait(self, platform: str) -> None:
        """Return when the platform has no hold. A hold may be renewed during the wait."""
        while self.is_held(platform):
            hold = self._holds[platform]
            await wait(hold.released, hold.until - time.monotonic())

    def release_all(self) -> None:
        for hold in self._holds.values():
            hold.released.set()
