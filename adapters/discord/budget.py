"""How many previews a channel can afford.

Discord allows a channel about 30 webhook messages a minute. No header announces that limit, and
edits may count toward it. So previews slow down as the minute fills, and stop well short of 30.
Final text is counted here but never held back.
"""

import time
from collections import deque

from panelist.adapters.common.recent import Recent

_MINUTE = 60.0
_START_BELOW = 14
_PACE = ((6, 1.0), (12, 2.5), (18, 5.0))
"""While fewer than so many calls were made in the last minute: the seconds between previews."""


class Budget:
    def __init__(self) -> None:
        self._calls: Recent[str, deque[float]] = Recent(20_000)

    def spend(self, channel: str) -> None:
        self._calls.setdefault(channel, deque(maxlen=_PACE[-1][0])).append(time.monotonic())

    def allows(self, channel: str, started: bool) -> bool:
        now = time.monotonic()
        calls = [moment for moment in self._calls.get(channel, ()) if moment > now - _MINUTE]
        if not (started and calls):
            return len(calls) < _START_BELOW
        return any(len(calls) < most and now - calls[-1] >= gap for most, gap in _PACE)
