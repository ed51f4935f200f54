"""Counts our calls against Slack's rate limits, which all agents share.

Calls that can be left out or put off (previews, reactions, catching up) ask for room first and
stay inside the published limits. Essential calls (final text, a task's context) are
sent at once, and slow down only after a 429.
"""

import asyncio
from collections import defaultdict, deque
from time import monotonic

# Four fifths of each method's published limit. The rest is left for essential calls.
_CALLS_A_MINUTE = {
    "agents.sessions.setStatus": 40,
    "assistant.threads.setStatus": 480,
    "chat.appendStream": 80,
    "chat.startStream": 16,
    "chat.stopStream": 16,
    "chat.update": 40,
    "conversations.history": 40,
    "conversations.replies": 40,
    "reactions.add": 16,  # Each is undone by reactions.remove, which has the lower limit.
    "reactions.remove": 20,
}
_WINDOW_SECONDS = 61
_PACED_WINDOW_SECONDS = 90
_POST = "chat.postMessage"


class RateLimits:
    def __init__(self) -> None:
        self._calls: defaultdict[str, deque[float]] = defaultdict(deque)
        self._blocked_until: dict[tuple[str, str], float] = {}
        self._paced_until: dict[str, float] = {}

    def has_room(self, method: str, reserved: int = 0) -> bool:
        """Whether an optional call may be made now, leaving room for `reserved` later ones."""
        if self.seconds_to_wait(method):
            return False
        return len(self._recent_calls(method)) + reserved < _CALLS_A_MINUTE[method]

    async def wait_for_room(self, method: str) -> None:
        """Wait with a call that has time, so that a burst leaves room for the essential ones."""
        while not self.has_room_paced(method):
            await asyncio.sleep(0.25)

    def has_room_paced(self, method: str) -> bool:
        """Like `has_room`, but once half of the minute's calls are used it spaces out the rest.

        Streams and catching up then slow down instead of freezing until the minute is over.
        """
        allowed, calls = _CALLS_A_MINUTE[method], self._recent_calls(method)
        if len(calls) > allowed / 2 and monotonic() - calls[-1] < _PACED_WINDOW_SECONDS / allowed:
            return False
        return self.has_room(method)

    def seconds_to_wait(self, method: str, channel: str = "") -> float:
        """How long it is until Slack will take this call again."""
        return max(self._blocked_until.get(_limit_key(method, channel), 0) - monotonic(), 0)

    def record_call(self, method: str, channel: str) -> None:
        now = monotonic()
        if method in _CALLS_A_MINUTE:
            self._recent_calls(method).append(now)
        elif method == _POST and self._paced_until.get(channel, 0) > now:
            self._blocked_until[_limit_key(method, channel)] = now + 1

    def record_429(self, method: str, channel: str, seconds: float) -> None:
        """Block the method for `seconds`. A channel then gets one post a second for a while."""
        until = monotonic() + seconds
        self._blocked_until[_limit_key(method, channel)] = until
        if method == _POST:
            self._paced_until[channel] = until + 5

    def _recent_calls(self, method: str) -> deque[float]:
        calls, window_start = self._calls[method], monotonic() - _WINDOW_SECONDS
        while calls and calls[0] < window_start:
            calls.popleft()
        return calls


def _limit_key(method: str, channel: str) -> tuple[str, str]:
    """Slack limits posts for each channel, and every other method for the whole workspace."""
    return method, channel if method == _POST else ""
