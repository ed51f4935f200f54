"""Sends requests to Discord's HTTP API.

discord.py's own HTTP clients are not used, for two reasons. They repeat a POST after a 5xx answer
or a reset connection, which posts a webhook message twice. They also wait for an empty rate limit
bucket to refill before they return the new message's id, and a crash in that time loses the id.
"""

import asyncio
import json
import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import discord
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from panelist.adapters.common.errors import NOT_CONNECTED, OutcomeUnknown, Unreachable
from panelist.adapters.discord.buckets import PATH_WITH_TOKEN, Buckets
from panelist.adapters.discord.errors import FAILURES, BadToken, Rejected
from panelist.adapters.discord.retries import error_of
from panelist.core.adapter import RetryLater
from panelist.core.chat.posts import OutgoingFile
from panelist.core.support.clock import SECOND, now
from panelist.core.support.network import new_session
from panelist.core.support.secrets import redact

Json = dict[str, Any]

_log = logging.getLogger(__name__)
_USER_AGENT = f"DiscordBot (https://github.com/Rapptz/discord.py, {discord.__version__})"
_LONGEST_WAIT = 5.5
"""Seconds. A longer wait for a rate limit is left to the caller."""
_CROWDED = 35
"""Discord allows 50 requests a second. Optional requests are dropped from this many on."""
_RETRY_PAUSES = (0.2, 1.0)


class Rest:
    def __init__(self, token: str, api_url: str) -> None:
        self.token = token
        self.api_url = api_url.rstrip("/")
        self.clock_skew = 0.0
        """How many seconds Discord's clock is ahead of ours, accurate to about one second."""
        self._session: aiohttp.ClientSession | None = None
        self._buckets = Buckets()
        self._sent: deque[float] = deque(maxlen=_CROWDED)
        self._paused_until = 0.0

    @property
    def session(self) -> aiohttp.ClientSession:
        """The HTTP session. It sends no token by default, so it is safe for downloads too."""
        if self._session is None or self._session.closed:
            self._session = new_session(
                headers={"User-Agent": _USER_AGENT},
                timeout=aiohttp.ClientTimeout(total=60, sock_connect=10, sock_read=15),
            )
        return self._session

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    @property
    def crowded(self) -> bool:
        moment = time.monotonic()
        second_is_full = len(self._sent) == _CROWDED and moment < self._sent[0] + 1
        return second_is_full or moment < self._paused_until

    async def wait_for_quiet(self) -> None:
        """Wait, for a second at most, until background work would not crowd out a reply."""
        deadline = time.monotonic() + 1
        while self.crowded and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    def has_room(self, method: str, path: str, requests: int = 1) -> bool:
        """Whether that many requests could go out now, without waiting."""
        scope, route = self._buckets.locate(method, path)
        bucket = scope.bucket(route)
        enough = bucket.remaining >= requests or bucket.resets_at <= time.monotonic()
        return enough and not self.busy(method, path)

    def busy(self, method: str, path: str) -> bool:
        """Whether an optional request would queue behind others, or crowd them out."""
        scope, _ = self._buckets.locate(method, path)
        return self.crowded or scope.lock.locked()

    async def get(self, path: str, **query: str | int) -> Any:
        return await self.send_with_retries("GET", path, query=query)

    async def send_with_retries(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str | int] | None = None,
    ) -> Any:
        """Make up to three attempts at a request that is safe to repeat."""
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_worth_retrying),
            wait=_retry_pause,
            stop=stop_after_attempt(len(_RETRY_PAUSES) + 1),
            reraise=True,
        )
        return await retrying(self.send, method, path, body, query=query)

    async def try_send(self, method: str, path: str, body: Any = None) -> Any:
        """Send a request that nothing depends on. Return None if it fails."""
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
        file: OutgoingFile | None = None,
    ) -> Any:
        """Make one attempt. Raises `Rejected`, `RetryLater` or `OutcomeUnknown`."""
        scope, route = self._buckets.locate(method, path)
        async with scope.lock:
            bucket = scope.bucket(route)
            free_at = 0.0 if bucket.remaining else bucket.resets_at
            if not path.startswith("/interactions/"):
                free_at = max(free_at, self._paused_until)
            wait = free_at - time.monotonic()
            if wait > _LONGEST_WAIT:
                raise RetryLater(wait)
            if wait > 0:
                await asyncio.sleep(wait)
            # The request is counted now, in case the answer with the true count never comes.
            bucket.remaining = max(0, bucket.remaining - 1)
            self._sent.append(time.monotonic())
            status, headers, data = await self.exchange(method, path, body, query or {}, file)
            pause = self._pause(headers, data) if status == 429 else None
            scope.update(route, headers, pause)
        if pause is not None:
            raise RetryLater(pause, rate_limited=True)
        if status >= 500 or status == 408:
            raise OutcomeUnknown(f"Discord answered HTTP {status}")
        if status == 401 and not PATH_WITH_TOKEN.match(path):
            raise BadToken
        if status >= 300:
            raise Rejected(status, data)
        return data

    async def exchange(
        self,
        method: str,
        path: str,
        body: Any,
        query: Mapping[str, str | int],
        file: OutgoingFile | None,
    ) -> tuple[int, Mapping[str, str], Any]:
        """Send one request, and return the status, headers and decoded body of its answer."""
        content: Json = {"json": body}
        if file:
            form = aiohttp.FormData(quote_fields=False)
            form.add_field("payload_json", json.dumps(body), content_type="application/json")
            form.add_field(
                "files[0]", file.data, filename=file.name, content_type=file.media_type or None
            )
            content = {"data": form}
        headers = {} if PATH_WITH_TOKEN.match(path) else {"Authorization": f"Bot {self.token}"}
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
        except NOT_CONNECTED as error:
            raise Unreachable("Discord", error) from None
        except (aiohttp.ClientError, OSError) as error:
            raise OutcomeUnknown(f"Discord did not answer ({type(error).__name__})") from None
        with suppress(KeyError, ValueError):
            stamped = parsedate_to_datetime(response.headers["Date"]).timestamp()
            self.clock_skew = stamped + 0.5 - now() / SECOND
        try:
            return response.status, response.headers, json.loads(raw)
        except ValueError:
            return response.status, response.headers, None

    def _pause(self, headers: Mapping[str, str], data: Any) -> float:
        """Return the wait that a 429 asks for. A 429 without JSON bans our whole IP address."""
        body = data if isinstance(data, dict) else {"global": True}
        pause = float(body.get("retry_after") or headers.get("Retry-After") or 1)
        if body.get("global"):
            self._paused_until = time.monotonic() + pause
        return pause


def _is_worth_retrying(error: BaseException) -> bool:
    if isinstance(error, RetryLater):
        return error.seconds <= _LONGEST_WAIT
    return isinstance(error, OutcomeUnknown)


def _retry_pause(state: RetryCallState) -> float:
    error = error_of(state)
    if isinstance(error, RetryLater) and error.rate_limited:
        return error.seconds
    return _RETRY_PAUSES[min(state.attempt_number, len(_RETRY_PAUSES)) - 1]
