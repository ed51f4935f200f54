"""A cache of things that Slack must be asked about, such as people and channels."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.slack.api import FAILURES, Api, Json
from panelist.core.adapter import RetryLater
from panelist.core.support.concurrency import BackgroundTasks

log = logging.getLogger(__name__)
Value = TypeVar("Value")

LOOKUP_WAIT = 1.2
"""Seconds that an event waits for names. Slack wants its acknowledgement within three."""
_RETRY_SECONDS = 15


class _Entry(NamedTuple, Generic[Value]):
    value: Value | None
    """None if every lookup so far has failed."""
    refresh_at: float


class Lookups(Generic[Value]):
    """Fetches values by id in the background. An old value is used while it is being refreshed."""

    def __init__(
        self,
        background: BackgroundTasks,
        fetch: Callable[[str], Awaitable[Value]],
        fresh_seconds: float,
    ) -> None:
        self._background = background
        self._fetch = fetch
        self._fresh_seconds = fresh_seconds
        self._entries: LRUCache[str, _Entry[Value]] = LRUCache(20_000)
        self._running: dict[str, asyncio.Task[None]] = {}

    def get(self, id: str) -> Value | None:
        entry = self._entries.get(id)
        return entry.value if entry else None

    def put(self, id: str, value: Value) -> None:
        self._entries[id] = _Entry(value, monotonic() + self._fresh_seconds)

    def forget(self, id: str) -> None:
        self._entries.pop(id, None)

    def _is_old(self, id: str) -> bool:
        entry = self._entries.get(id)
        return entry is None or entry.refresh_at <= monotonic()

    def start(self, ids: Iterable[str]) -> list[asyncio.Task[None]]:
        """Fetch the values that are missing or old.

        Return the lookups of the missing ones. Only those are worth waiting for.
        """
        missing = []
        for id in filter(self._is_old, ids):
            if id not in self._running:
                self._running[id] = self._background.start(self._refresh(id))
            if self.get(id) is None:
                missing.append(self._running[id])
        return missing

    async def wait(self, ids: Iterable[str], seconds: float | None = LOOKUP_WAIT) -> None:
        """Start the lookups, and wait for the missing values for at most `seconds`."""
        if missing := self.start(ids):
            await asyncio.wait(missing, timeout=seconds)

    async def wait_until_fresh(self, ids: Sequence[str]) -> None:
        """Wait for the old values too, however long that takes."""
        self.start(ids)
        if running := [self._running[id] for id in ids if id in self._running]:
            await asyncio.wait(running)

    async def _refresh(self, id: str) -> None:
        try:
            self.put(id, await self._fetch(id))
        except FAILURES as error:
            log.info("Slack: could not look up %s: %s", id, error)
            self._entries[id] = _Entry(self.get(id), monotonic() + _RETRY_SECONDS)
        finally:
            del self._running[id]


async def call_until_answered(api: Api, method: str, **arguments: str) -> Json:
    """Keep trying until Slack answers or refuses. This is for answers that decide access."""

    def warn_once(state: RetryCallState) -> None:
        if state.attempt_number == 1 and state.outcome:
            log.warning("Slack: %s will be tried again: %s", method, state.outcome.exception())

    retrying = AsyncRetrying(
        retry=retry_if_exception_type((RetryLater, OutcomeUnknown)),
        wait=wait_exponential(multiplier=0.5, max=_RETRY_SECONDS),
        before_sleep=warn_once,
    )
    return await retrying(api.call_with_retries, method, **arguments)
