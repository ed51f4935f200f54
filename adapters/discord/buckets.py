"""Tracks the rate limits that Discord announces in its response headers."""

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from cachetools import LRUCache

PATH_WITH_TOKEN = re.compile(r"(/(?:webhooks|interactions)/\d+)/[^/]+")
_MAJOR_PARAMETER = re.compile(r"/(?:channels|guilds|webhooks|interactions)/\d+")
"""Discord counts requests separately for each channel, server and webhook."""
_MINOR_PARAMETER = re.compile(r"(?<=/)\d+|(?<=/reactions/).*")


@dataclass(slots=True)
class Bucket:
    remaining: int = 1
    resets_at: float = 0.0


@dataclass(slots=True)
class Scope:
    """Routes that may share a bucket. Their requests go one at a time, so its count is exact."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    bucket_names: dict[str, str] = field(default_factory=dict)
    buckets: dict[str, Bucket] = field(default_factory=dict)

    def bucket(self, route: str) -> Bucket:
        """Return the route's bucket. Until Discord has named it, assume the emptiest one."""
        if route in self.bucket_names:
            return self.buckets[self.bucket_names[route]]
        now = time.monotonic()
        current = [bucket for bucket in self.buckets.values() if bucket.resets_at > now]
        return min(current, key=lambda bucket: bucket.remaining, default=Bucket())

    def update(self, route: str, headers: Mapping[str, str], pause: float | None) -> None:
        """Learn from a response. `pause` is the wait that it asked for, if it was a 429."""
        if pause is not None:
            remaining, seconds = 0, pause
        elif "X-RateLimit-Remaining" in headers:
            remaining = int(headers["X-RateLimit-Remaining"])
            seconds = float(headers.get("X-RateLimit-Reset-After", 1))
        else:
            return
        name = headers.get("X-RateLimit-Bucket", self.bucket_names.get(route, route))
        self.bucket_names[route] = name
        self.buckets[name] = Bucket(remaining, time.monotonic() + seconds)


class Buckets:
    def __init__(self) -> None:
        self._scopes: LRUCache[str, Scope] = LRUCache(20_000)

    def locate(self, method: str, path: str) -> tuple[Scope, str]:
        """Return a request's scope, and its route: the method and the path without ids."""
        found = _MAJOR_PARAMETER.match(path)
        major = found[0] if found else ""
        without_token = PATH_WITH_TOKEN.sub(r"\1", path)
        tail = _MINOR_PARAMETER.sub("*", without_token.removeprefix(major))
        route = f"{method} {tail}"
        if major.startswith("/webhooks/"):
            # The key includes the token, because all interactions share one webhook id.
            key = "/".join(path.split("/")[:4])
        elif "/reactions/" in tail:
            # Adding and removing a reaction share one bucket.
            key = f"{major} {tail}"
        else:
            key = f"{major} {route}"
        return self._scopes.setdefault(key, Scope()), route
