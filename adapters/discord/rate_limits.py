"""Decides how many previews a channel can afford.

Discord allows a channel about 30 webhook messages a minute. No header announces that limit, and
edits may count toward it. Previews therefore slow down as the minute fills, and stop well short
of 30. Final text is counted here but never held back.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from cachetools import LRUCache


class _Step(NamedTuple):
    below: int
    """The step applies while fewer calls than this were made in the last minute."""
    seconds_between_previews: float


_MINUTE = 60.0
_FIRST_PREVIEW_BELOW = 14
_STEPS = (_Step(6, 1.0), _Step(12, 2.5), _Step(18, 5.0))


class RateLimits:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._calls: LRUCache[str, deque[float]] = LRUCache(20_000)

    def count_call(self, channel: str) -> None:
        self._calls.setdefault(channel, deque(maxlen=_STEPS[-1].below)).append(self._clock())

    def allows_preview(self, channel: str, started: bool) -> bool:
        """`started` is true when the reply already has a preview, which would be edited."""
        now = self._clock()
        calls = [moment for moment in self._calls.get(channel, ()) if moment > now - _MINUTE]
        if not (started and calls):
            return len(calls) < _FIRST_PREVIEW_BELOW
        idle = now - calls[-1]
        return any(
            len(calls) < step.below and idle >= step.seconds_between_previews for step in _STEPS
        )
