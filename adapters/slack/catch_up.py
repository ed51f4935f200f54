"""Reads what was said while no socket was open. Slack promises to keep no event for us."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from panelist.adapters.slack.api import Api, Json, SlackRefused, micros
from panelist.adapters.slack.history import joined_channels, messages_since, replies_since
from panelist.adapters.slack.incoming import Incoming
from panelist.core.adapter import Inbox
from panelist.core.support.clock import SECOND
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import PanelistError

log = logging.getLogger(__name__)
T = TypeVar("T")

_CALLS_AT_ONCE = 4
_MOST_OLD_THREADS = 100
"""Each costs a call, of which Slack allows 50 a minute."""
_READ_LAG = 5 * SECOND


@dataclass(slots=True)
class _Channel:
    id: str
    shared: bool = False
    threads: dict[str, int] = field(default_factory=dict)
    """Those to read, each with the time of its latest reply; 0 where that is unknown."""


class CatchUp:
    def __init__(self, api: Api, inbox: Inbox, incoming: Incoming) -> None:
        self._api, self._inbox, self._incoming = api, inbox, incoming
        self._holds = AsyncExitStack()
        self._reading: list[asyncio.Task[None]] = []

    async def begin(self) -> None:
        """Catch up in the background. A connection's events may flow once this has returned.

        The reading outlives the connection, and new discussions are held until one reading is
        complete: otherwise a socket that drops would let a live task overtake a missed one.
        """
        await cancel(self._reading)
        since = await self._holds.enter_async_context(self._inbox.catching_up("slack"))
        self._reading = [asyncio.create_task(self._run(since))]

    async def close(self) -> None:
        await cancel(self._reading)
        await self._holds.aclose()

    async def _run(self, since: int) -> None:
        pause = 1
        while True:
            try:
                await self._read_all(since)
                return await self._holds.aclose()
            except Exception as error:
                trace = not isinstance(error, PanelistError)
                log.warning("Slack: catching up will be tried again: %s", error, exc_info=trace)
                await asyncio.sleep(pause)
                pause = min(2 * pause, 300)

    async def _read_all(self, since: int) -> None:
        """Rate limits can stretch this over minutes, so the likeliest places come first."""
        channels = await self._channels()
        await _each(channels, lambda channel: self._read_top(channel, since))
        threads = [(channel, ts) for channel in channels for ts in channel.threads]
        threads.sort(key=lambda pair: -pair[0].threads[pair[1]])
        await _each(threads, lambda pair: self._read_thread(*pair, since))
        for channel in channels:
            if latest := max(channel.threads.values(), default=0):
                await self._inbox.remember(_threads_read(channel), str(latest - _READ_LAG))

    async def _channels(self) -> list[_Channel]:
        recent = await self._inbox.recent_rooms("slack")
        rooms = [room for room in recent if room.workspace == self._api.me.team]
        threads: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for room in [room for room in rooms if room.thread][:_MOST_OLD_THREADS]:
            threads[room.channel][room.thread] = 0
        shared = dict.fromkeys((room.channel for room in rooms), False)
        try:
            for channel in await joined_channels(self._api):
                shared[channel["id"]] = bool(channel.get("is_ext_shared"))
        except SlackRefused as error:
            log.info("Slack: catching up on recently used channels only: %s", error)
        admitted = (id for id in shared if self._inbox.admits(self._incoming.room(id)))
        return [_Channel(id, shared[id], threads[id]) for id in admitted]

    async def _read_top(self, channel: _Channel, since: int) -> None:
        # History has no thread replies, but each first message tells of its latest one. So the
        # last page is read whole, even where it reaches back before `since`.
        found = await messages_since(self._api, channel.id, since, whole_page=True)
        stored_up_to = int(await self._inbox.recall(_top_read(channel)) or 0)
        await self._store(channel, found.values(), since, stored_up_to)
        if (newest := max(map(micros, found), default=0) - _READ_LAG) > max(since, stored_up_to):
            await self._inbox.remember(_top_read(channel), str(newest))
        unread_from = max(since, int(await self._inbox.recall(_threads_read(channel)) or 0))
        me = self._api.me
        for ts, entry in found.items():
            writers, latest = entry.get("reply_users"), micros(entry.get("latest_reply") or "0")
            if (writers and set(writers) <= {me.user, me.bot}) or 0 < latest < unread_from:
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
        entries = sorted(filter(self._incoming.is_content, found), key=lambda e: micros(e["ts"]))
        missed = [entry for entry in entries if micros(entry["ts"]) >= max(since, stored_up_to)]
        edited = [e for e in entries if micros((e.get("edited") or {}).get("ts", "0")) >= since]
        await self._incoming.learn_names(missed + edited, 5)
        for entry in missed:
            await self._incoming.receive(channel.id, entry, channel.shared, live=False)
        for entry in edited:
            await self._incoming.edited(channel.id, entry)


def _top_read(channel: _Channel) -> str:
    """The key of the time up to which a catch-up stored the top of the channel. Only catching up
    moves it: a live event could push it past a gap."""
    return f"slack:{channel.id}:top-read"


def _threads_read(channel: _Channel) -> str:
    """The key of the time, by Slack's clock, up to which a finished catch-up read the threads."""
    return f"slack:{channel.id}:threads-read"


async def _each(places: list[T], read: Callable[[T], Awaitable[None]]) -> None:
    """A few at a time, in order. One that fails holds up no other, and is raised at the end."""
    waiting, failures = iter(places), []

    async def work() -> None:
        for place in waiting:
            try:
                await read(place)
            except SlackRefused as error:
                log.info("Slack: left out of catching up: %s", error)
            except Exception as error:
                failures.append(error)

    await asyncio.gather(*(work() for _ in range(_CALLS_AT_ONCE)))
    if failures:
        raise failures[0]
