"""Discord's rate limits: the buckets that headers announce, and the two that they do not."""

import time
from collections import defaultdict, deque
from zlib import crc32

from tests.servers.discord.world import Refusal

BUCKETS = {
    "webhook": (5, 2.0),
    "message": (5, 5.0),
    "edit": (5, 5.0),
    "typing": (5, 5.0),
    "reaction": (1, 0.25),
    "read": (5, 1.0),
    "other": (10, 1.0),
}
"""Requests per window of seconds, for each channel, server or webhook."""


class TooMany(Refusal):
    def __init__(self, seconds, scope, headers=()):
        seconds = round(seconds + 0.001, 3)
        more = {"retry_after": seconds, "global": scope == "global"}
        super().__init__(429, 0, "You are being rate limited.", **more)
        self.headers = {"Retry-After": str(int(seconds) + 1), "X-RateLimit-Scope": scope}
        self.headers.update(headers)


class Limits:
    def __init__(self, enabled):
        self.enabled = enabled
        self.minute = 60.0
        """The window of the 30 webhook messages. A test that waits it out may shorten it."""
        self.stopped_at = None
        """A `time.monotonic()`. While it is set no window ends, however slow the requests are."""
        self._windows = {}
        self._recent = defaultdict(deque)

    def take(self, kind, major):
        """Spend one request of a bucket and return its headers."""
        if not self.enabled:
            return {}
        limit, seconds = BUCKETS[kind]
        now = self.stopped_at or time.monotonic()
        ends, used = self._windows.get((kind, major), (0, 0))
        if now >= ends:
            ends, used = now + seconds, 0
        self._windows[kind, major] = ends, used + 1
        headers = {
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(max(0, limit - used - 1)),
            "X-RateLimit-Reset-After": f"{ends - now + 0.001:.3f}",
            "X-RateLimit-Reset": f"{time.time() + ends - now:.3f}",
            "X-RateLimit-Bucket": f"{crc32(kind.encode()):08x}",
        }
        if used >= limit:
            raise TooMany(ends - now, "user", headers)
        return headers

    def take_global(self, authorised):
        """Requests without a token are counted by address, apart from the bot's."""
        self._slide(("global", authorised), 50, 1.0, "global")

    def take_hidden(self, channel_id):
        self._slide(channel_id, 30, self.minute, "shared")

    def _slide(self, key, limit, seconds, scope):
        if not self.enabled:
            return
        now, recent = self.stopped_at or time.monotonic(), self._recent[key]
        while recent and recent[0] <= now - seconds:
            recent.popleft()
        if len(recent) >= limit:
            raise TooMany(recent[0] + seconds - now, scope)
        recent.append(now)
