"""The rate limits that every agent shares.

What can be left out (previews, signs of life) asks first and stays inside Slack's published
limits. What cannot (final text, history) is sent at once, and slows down only after a 429.
"""

from collections import defaultdict, deque
from time import monotonic

# Calls a minute: four fifths of each method's tier, which leaves room for what cannot wait.
_SHARE = {
    "chat.appendStream": 80,
    "chat.startStream": 16,
    "chat.stopStream": 16,
    "chat.update": 40,
    "reactions.add": 16,  # Each is taken back by reactions.remove, which has the lower tier.
    "reactions.remove": 20,
}
_WINDOW = 61
_POST = "chat.postMessage"


class Budget:
    def __init__(self) -> None:
        self._calls: defaultdict[str, deque[float]] = defaultdict(deque)
        self._closed_until: dict[tuple[str, str], float] = {}
        self._paced_until: dict[str, float] = {}

    def spare(self, method: str, promised: int = 0) -> bool:
        """Whether a call that could be left out may be made, on top of `promised` later ones."""
        return self._used(method) + promised < _SHARE[method] and not self.pause(method)

    def spare_evenly(self, method: str) -> bool:
        """Like `spare`, but spreads the second half out, so that streams slow and never freeze."""
        share = _SHARE[method]
        if self._used(method) > share / 2 and monotonic() - self._calls[method][-1] < 90 / share:
            return False
        return self.spare(method)

    def pause(self, method: str, channel: str = "") -> float:
        """Seconds until Slack will take this call again."""
        return max(self._closed_until.get(_limit(method, channel), 0) - monotonic(), 0)

    def spend(self, method: str, channel: str) -> None:
        now = monotonic()
        if method in _SHARE:
            self._used(method)
            self._calls[method].append(now)
        elif method == _POST and self._paced_until.get(channel, 0) > now:
            self._closed_until[_limit(method, channel)] = now + 1

    def refused(self, method: str, channel: str, seconds: float) -> None:
        """Note a 429. A channel that drew one gets one post a second for a short while."""
        until = monotonic() + seconds
        self._closed_until[_limit(method, channel)] = until
        if method == _POST:
            self._paced_until[channel] = until + 5

    def _used(self, method: str) -> int:
        calls, start = self._calls[method], monotonic() - _WINDOW
        while calls and calls[0] < start:
            calls.popleft()
        return len(calls)


def _limit(method: str, channel: str) -> tuple[str, str]:
    """Posts are limited in each channel; everything else in the whole workspace."""
    return method, channel if method == _POST else ""
