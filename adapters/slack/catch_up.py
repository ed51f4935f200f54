"""Reads what was said while no socket was open. Slack promises to keep no event for us."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from panelist.adapters.slack.api import Api, Json, SlackRefused, micros
from panelist.adapters.slack.history import joined_channels, messages_since, replies_since
from panelist.adapters.slack.incoming import Incoming
from panelist.core.adapter import Inbox
from panelist.core.errors import PanelistError
from panelist.core.messages import SECOND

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

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Catch up in the background. Live events may flow inside this block, and not before."""
        begun: asyncio.Future[None] = asyncio.Future()
        task = asyncio.create_task(self._run(begun))
        try:
            await asyncio.wait([begun, task], return_when=asyncio.FIRST_COMPLETED)
            if not begun.done():
                task.result()
            yield
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _run(self, begun: asyncio.Future[None]) -> None:
        async with self._inbox.catching_up("slack") as since:
            begun.set_result(None)
            pause = 1
            while True:
                try:
                    return await self._read_all(since)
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
        await self._store(channel, found.values(), since)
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

    async def _store(self, channel: _Channel, found: Iterable[Json], since: int) -> None:
        entries = sorted(filter(self._incoming.is_content, found), key=lambda e: micros(e["ts"]))
        missed = [entry for entry in entries if micros(entry["ts"]) >= since]
        edited = [e for e in entries if micros((e.get("edited") or {}).get("ts", "0")) >= since]
        await self._incoming.learn_names(missed + edited, 5)
        for entry in missed:
            await self._incoming.receive(channel.id, entry, channel.shared, live=False)
        for entry in edited:
            await self._incoming.edited(channel.id, entry)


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
