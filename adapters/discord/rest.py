"""Requests to Discord's HTTP API, one attempt each.

discord.py's own clients repeat a POST after a 5xx answer or a reset, which doubles a webhook
message, and they sleep out an empty bucket before they hand back the new message's id.
"""

import asyncio
import json
import logging
import re
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import discord

from panelist.adapters.common.recent import Recent
from panelist.core.adapter import RetryLater
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import redact

Json = dict[str, Any]
Upload = tuple[str, bytes]

_log = logging.getLogger(__name__)
_AGENT = f"DiscordBot (https://github.com/Rapptz/discord.py, {discord.__version__})"
_MAJOR = re.compile(r"/(?:channels|guilds|webhooks|interactions)/\d+")
_MINOR = re.compile(r"(?<=/)\d+|(?<=/reactions/).*")
_TOKENED = re.compile(r"(/(?:webhooks|interactions)/\d+)/[^/]+")
_LONGEST_WAIT = 5.5
"""A longer wait for a bucket is left to the caller."""
_CROWDED = 35
"""Of the 50 requests that Discord allows each second, what optional calls may fill."""


class Rejected(PanelistError):
    """Discord answered with a 4xx other than 429, so it did nothing."""

    def __init__(self, status: int, body: Any) -> None:
        body = body if isinstance(body, dict) else {}
        self.status = status
        self.code: int = body.get("code", 0)
        self.detail = f"{body.get('message', '')} {body.get('errors', '')}".lower()
        super().__init__(f"{body.get('message', 'refused')} (HTTP {status}, code {self.code})")


class NoAnswer(PanelistError):
    """A 5xx, a timeout or a broken connection: Discord may have acted."""


class Unreachable(RetryLater):
    """No connection was made, so nothing was sent."""

    def __init__(self, address: str) -> None:
        super().__init__(2.0)
        self.args = (redact(f"cannot connect to {address}"),)


class BadToken(RetryLater):
    """The token was reset. Replies wait for the next start, which is to bring a new one."""

    def __init__(self) -> None:
        super().__init__(60.0)
        self.args = ("Discord refused the token",)


FAILURES = (Rejected, NoAnswer, RetryLater)


@dataclass(slots=True)
class _Bucket:
    remaining: int = 1
    resets: float = 0.0


@dataclass(slots=True)
class _Scope:
    """Routes that may share a bucket. They go one at a time, so that its count is exact."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    names: dict[str, str] = field(default_factory=dict)
    buckets: dict[str, _Bucket] = field(default_factory=dict)

    def bucket(self, route: str) -> _Bucket:
        """Until Discord has named a route's bucket, assume the emptiest."""
        if route in self.names:
            return self.buckets[self.names[route]]
        live = [bucket for bucket in self.buckets.values() if bucket.resets > time.monotonic()]
        return min(live, key=lambda bucket: bucket.remaining, default=_Bucket())

    def learn(self, route: str, headers: Mapping[str, str], pause: float | None) -> None:
        if pause is not None:
            remaining, seconds = 0, pause
        elif "X-RateLimit-Remaining" in headers:
            remaining = int(headers["X-RateLimit-Remaining"])
            seconds = float(headers.get("X-RateLimit-Reset-After", 1))
        else:
            return
        self.names[route] = name = headers.get("X-RateLimit-Bucket", self.names.get(route, route))
        self.buckets[name] = _Bucket(remaining, time.monotonic() + seconds)


class Rest:
    def __init__(self, token: str, api_url: str) -> None:
        self.token = token
        self.api_url = api_url.rstrip("/")
        self.clock_skew = 0.0
        """Seconds that Discord's clock runs ahead of ours, to within about one."""
        self._session: aiohttp.ClientSession | None = None
        self._scopes: Recent[str, _Scope] = Recent(20_000)
        self._sent: deque[float] = deque(maxlen=_CROWDED)
        self._paused_until = 0.0

    @property
    def session(self) -> aiohttp.ClientSession:
        """It carries no token of its own, so it may fetch files too."""
        if self._session is None or self._session.closed:
            self._session = aiohttp.ClientSession(
                headers={"User-Agent": _AGENT},
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(total=60, sock_connect=10, sock_read=15),
            )
        return self._session

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    @property
    def crowded(self) -> bool:
        now = time.monotonic()
        return now < self._paused_until or (len(self._sent) == _CROWDED and now < self._sent[0] + 1)

    async def calm(self) -> None:
        """Wait, for a second at most, until background work would not crowd out a reply."""
        deadline = time.monotonic() + 1
        while self.crowded and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    def has_room(self, method: str, path: str, requests: int = 1) -> bool:
        """Whether that many requests could go out now, without waiting."""
        scope, route = self._locate(method, path)
        bucket = scope.bucket(route)
        enough = bucket.remaining >= requests or bucket.resets <= time.monotonic()
        return enough and not self.busy(method, path)

    def busy(self, method: str, path: str) -> bool:
        """Whether an optional request would queue behind others, or crowd them out."""
        return self.crowded or self._locate(method, path)[0].lock.locked()

    async def get(self, path: str, **query: str | int) -> Any:
        return await self.insist("GET", path, query=query)

    async def insist(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str | int] | None = None,
    ) -> Any:
        """Up to three attempts at a request that is safe to repeat."""
        for pause in (0.2, 1.0):
            try:
                return await self.send(method, path, body, query=query)
            except RetryLater as later:
                if later.seconds > _LONGEST_WAIT:
                    raise
                await asyncio.sleep(later.seconds if later.rate_limited else pause)
            except NoAnswer:
                await asyncio.sleep(pause)
        return await self.send(method, path, body, query=query)

    async def attempt(self, method: str, path: str, body: Any = None) -> Any:
        """A request that nothing depends on: None if it fails."""
        try:
            return await self.send(method, path, body)
        except FAILURES as error:
            _log.debug("Discord: %s %s failed: %s", method, redact(path), error)
            return None

    async def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str | int] | None = None,
        file: Upload | None = None,
    ) -> Any:
        """One attempt. Raises `Rejected`, `RetryLater` or `NoAnswer`."""
        scope, route = self._locate(method, path)
        async with scope.lock:
            bucket = scope.bucket(route)
            free_at = 0.0 if bucket.remaining else bucket.resets
            if not path.startswith("/interactions/"):
                free_at = max(free_at, self._paused_until)
            if (wait := free_at - time.monotonic()) > _LONGEST_WAIT:
                raise RetryLater(wait)
            if wait > 0:
                await asyncio.sleep(wait)
            # Counted now, in case the answer with the true count never comes.
            bucket.remaining = max(0, bucket.remaining - 1)
            self._sent.append(time.monotonic())
            status, headers, data = await self.exchange(method, path, body, query or {}, file)
            pause = self._pause(headers, data) if status == 429 else None
            scope.learn(route, headers, pause)
        if pause is not None:
            raise RetryLater(pause, rate_limited=True)
        if status >= 500 or status == 408:
            raise NoAnswer(f"Discord answered HTTP {status}")
        if status == 401 and not _TOKENED.match(path):
            raise BadToken
        if status >= 300:
            raise Rejected(status, data)
        return data

    async def exchange(
        self, method: str, path: str, body: Any, query: Mapping[str, str | int], file: Upload | None
    ) -> tuple[int, Mapping[str, str], Any]:
        """The status, headers and decoded body of one request."""
        content: Json = {"json": body}
        if file:
            form = aiohttp.FormData(quote_fields=False)
            form.add_field("payload_json", json.dumps(body), content_type="application/json")
            form.add_field("files[0]", file[1], filename=file[0], content_type="text/markdown")
            content = {"data": form}
        headers = {} if _TOKENED.match(path) else {"Authorization": f"Bot {self.token}"}
        try:
            async with self.session.request(
                method,
                self.api_url + path,
                params=query,
                headers=headers,
                allow_redirects=False,
                **content,
            ) as response:
                raw = await response.read()
        # The cause is dropped, since its text may hold an address with a webhook's token.
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise Unreachable(self.api_url) from None
        except (aiohttp.ClientError, OSError) as error:
            raise NoAnswer(f"Discord did not answer ({type(error).__name__})") from None
        with suppress(KeyError, ValueError):
            stamped = parsedate_to_datetime(response.headers["Date"]).timestamp()
            self.clock_skew = stamped + 0.5 - time.time()
        try:
            return response.status, response.headers, json.loads(raw)
        except ValueError:
            return response.status, response.headers, None

    def _pause(self, headers: Mapping[str, str], data: Any) -> float:
        """How long a 429 asks us to wait. One with no JSON is a ban on our whole address."""
        body = data if isinstance(data, dict) else {"global": True}
        pause = float(body.get("retry_after") or headers.get("Retry-After") or 1)
        if body.get("global"):
            self._paused_until = time.monotonic() + pause
        return pause

    def _locate(self, method: str, path: str) -> tuple[_Scope, str]:
        major = found[0] if (found := _MAJOR.match(path)) else ""
        rest = _MINOR.sub("*", _TOKENED.sub(r"\1", path).removeprefix(major))
        route = f"{method} {rest}"
        if major.startswith("/webhooks/"):
            # With its token: the answers to all interactions go through one webhook id.
            key = "/".join(path.split("/")[:4])
        else:
            key = f"{major} {rest if '/reactions/' in rest else route}"
        return self._scopes.setdefault(key, _Scope()), route
