"""Reads what was said while we were not connected. Slack does not promise to keep events for us."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial

from tenacity import RetryCallState, retry, retry_if_exception_type, wait_exponential

from panelist.adapters.slack.api import Api, Json, SlackRefused
from panelist.adapters.slack.history import joined_channels, messages_since, replies_since
from panelist.adapters.slack.incoming import Incoming
from panelist.adapters.slack.timestamps import to_stored_time
from panelist.core.adapter import Inbox
from panelist.core.support.clock import SECOND
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import PanelistError

log = logging.getLogger(__name__)

_CALLS_AT_ONCE = 4
_MOST_OLD_THREADS = 100
"""Each thread costs one call, and Slack allows 50 of those a minute."""
_READ_LAG = 5 * SECOND
"""How long a new message may take to show in the history."""


@dataclass(slots=True)
class _Channel:
    id: str
    shared: bool = False
    threads: dict[str, int] = field(default_factory=dict)
    """The threads to read, each with the time of its latest reply, or 0 if that is unknown."""

    @property
    def top_read_key(self) -> str:
        """This key holds the time up to which the top of the channel is stored.

        Only a catch-up moves it, because a live event could move it past a gap.
        """
        return f"slack:{self.id}:top-read"

    @property
    def threads_read_key(self) -> str:
        """This key holds the time, by Slack's clock, up to which the threads were all read."""
        return f"slack:{self.id}:threads-read"


def _log_failure(state: RetryCallState) -> None:
    error = state.outcome.exception() if state.outcome else None
    trace = None if isinstance(error, PanelistError) else error
    log.warning("Slack: catching up will be tried again: %s", error, exc_info=trace)


class CatchUp:
    def __init__(self, api: Api, inbox: Inbox, incoming: Incoming) -> None:
        self._api = api
        self._inbox = inbox
        self._incoming = incoming
        self._holds = AsyncExitStack()
        self._reading: list[asyncio.Task[None]] = []

    async def begin(self) -> None:
        """Catch up in the background. A connection's events may flow once this has returned.

        The reading outlives the connection, and new discussions are held until one reading is
        complete. Otherwise a socket that drops would let a live task overtake a missed one.
        """
        await cancel(self._reading)
        since = await self._holds.enter_async_context(self._inbox.catching_up("slack"))
        self._reading = [asyncio.create_task(self._run(since))]

    async def close(self) -> None:
        await cancel(self._reading)
        await self._holds.aclose()

    @retry(
        retry=retry_if_exception_type(Exception),
        wait=wait_exponential(max=300),
        before_sleep=_log_failure,
    )
    async def _run(self, since: int) -> None:
        await self._read_all(since)
        await self._holds.aclose()

    async def _read_all(self, since: int) -> None:
        """Rate limits can stretch this over minutes, so the likeliest places are read first."""
        channels = await self._channels()
        await _run_all(partial(self._read_top, channel, since) for channel in channels)
        threads = [
            (latest_reply, channel, ts)
            for channel in channels
            for ts, latest_reply in channel.threads.items()
        ]
        threads.sort(key=lambda thread: thread[0], reverse=True)
        await _run_all(partial(self._read_thread, channel, ts, since) for _, channel, ts in threads)
        for channel in channels:
            if latest := max(channel.threads.values(), default=0):
                await self._inbox.remember(channel.threads_read_key, str(latest - _READ_LAG))

    async def _channels(self) -> list[_Channel]:
        recent = await self._inbox.recent_rooms("slack")
        rooms = [room for room in recent if room.workspace == self._api.me.team]
        threads: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for room in [room for room in rooms if room.thread][:_MOST_OLD_THREADS]:
            threads[room.channel][room.thread] = 0
        is_shared = dict.fromkeys((room.channel for room in rooms), False)
        try:
            for channel in await joined_channels(self._api):
                is_shared[channel["id"]] = bool(channel.get("is_ext_shared"))
        except SlackRefused as error:
            log.info("Slack: catching up on recently used channels only: %s", error)
        admitted = (id for id in is_shared if self._inbox.admits(self._incoming.room(id)))
        return [_Channel(id, is_shared[id], threads[id]) for id in admitted]

    async def _read_top(self, channel: _Channel, since: int) -> None:
        # The history has no thread replies, but a thread's first message gives the time of its
        # latest one. So the last page is read whole, even where it reaches back before `since`.
        found = await messages_since(self._api, channel.id, since, whole_page=True)
        stored_up_to = int(await self._inbox.recall(channel.top_read_key) or 0)
        await self._store(channel, found.values(), since, stored_up_to)
        newest = max(map(to_stored_time, found), default=0) - _READ_LAG
        if newest > max(since, stored_up_to):
            await self._inbox.remember(channel.top_read_key, str(newest))
        threads_read_to = int(await self._inbox.recall(channel.threads_read_key) or 0)
        self._choose_threads(channel, found, unread_from=max(since, threads_read_to))

    def _choose_threads(self, channel: _Channel, found: dict[str, Json], unread_from: int) -> None:
        our_ids = {self._api.me.user, self._api.me.bot}
        for ts, entry in found.items():
            writers = set(entry.get("reply_users") or ())
            latest = to_stored_time(entry.get("latest_reply") or "0")
            only_we_replied = bool(writers) and writers <= our_ids
            if only_we_replied or 0 < latest < unread_from:
                channel.threads.pop(ts, None)
            elif latest or entry.get("reply_count"):
                channel.threads[ts] = latest

    async def _read_thread(self, channel: _Channel, ts: str, since: int) -> None:
        found = await replies_since(self._api, channel.id, ts, since)
        found.pop(ts, None)
        await self._store(channel, found.values(), since)

    async def _store(
        self, channel: _Channel, found: Iterable[Json], since: int, stored_up_to: int = 0
    ) -> None:
        entries = sorted(filter(self._incoming.is_content, found), key=_sent_at)
        missed = [entry for entry in entries if _sent_at(entry) >= max(since, stored_up_to)]
        edited = [entry for entry in entries if _edited_at(entry) >= since]
        await self._incoming.look_up_names(missed + edited, seconds=5)
        for entry in missed:
            await self._incoming.receive(channel.id, entry, channel.shared, live=False)
        for entry in edited:
            await self._incoming.edited(channel.id, entry)


def _sent_at(entry: Json) -> int:
    return to_stored_time(entry["ts"])


def _edited_at(entry: Json) -> int:
    return to_stored_time((entry.get("edited") or {}).get("ts", "0"))


async def _run_all(reads: Iterable[Callable[[], Awaitable[None]]]) -> None:
    """Run the reads in order, a few at a time. The first failure is raised after all have run."""
    waiting = iter(reads)
    failures: list[Exception] = []

    async def work() -> None:
        for read in waiting:
            try:
                await read()
            except SlackRefused as error:
                log.info("Slack: left out of catching up: %s", error)
            except Exception as error:
                failures.append(error)

    await asyncio.gather(*(work() for _ in range(_CALLS_AT_ONCE)))
    if failures:
        raise failures[0]
