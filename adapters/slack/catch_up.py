"""Reads what was said while we were not connected. Slack does not promise to keep events for us."""

import asyncio
import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tenacity import RetryCallState, retry, retry_if_exception_type, wait_exponential

from panelist.adapters.slack.api import Api, Json, SlackRefused, is_direct
from panelist.adapters.slack.channels import Channels
from panelist.adapters.slack.history import joined_channels, messages_since, replies_since
from panelist.adapters.slack.incoming import Incoming
from panelist.adapters.slack.timestamps import to_stored_time
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Room
from panelist.core.support.clock import SECOND, now
from panelist.core.support.concurrency import BackgroundTasks, cancel, together
from panelist.core.support.errors import PanelistError, StoreError

log = logging.getLogger(__name__)

_CALLS_AT_ONCE = 2
_LIVE_WAIT_SECONDS = 1.5
_MENTION = re.compile(r"@|<!subteam")
_MOST_OLD_THREADS = 100
"""Each thread costs one call, and Slack allows 50 of those a minute."""
_READ_LAG = 5 * SECOND
"""How long a new message may take to show in the history."""
_LATE_READS_KEY = "slack:late-reads"
"""This key holds the gaps that stored tasks wait for, so that they also wait after a crash."""


class _Gap(NamedTuple):
    """What a room may have missed before a live message."""

    channel: str
    thread: str
    shared: bool
    until: int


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
    """Reads every channel in the background, which can take minutes in a large workspace.

    No task waits for that. A live message only waits for `read_before`, in its own channel.
    """

    def __init__(
        self,
        api: Api,
        inbox: Inbox,
        incoming: Incoming,
        channels: Channels,
        background: BackgroundTasks,
    ) -> None:
        self._api = api
        self._inbox = inbox
        self._incoming = incoming
        self._channels = channels
        self._background = background
        self._reading: list[asyncio.Task[None]] = []
        self._since = 0
        self._began = 0
        self._holds = AsyncExitStack()
        self._late_reads: list[_Gap] = []
        self._read: set[Room] = set()
        """The rooms whose missed messages this catch-up has stored."""

    @property
    def finished(self) -> bool:
        return bool(self._reading) and self._reading[0].done()

    async def begin(self) -> None:
        """Start catching up. A connection's events may flow once this has returned."""
        self._began = now()
        await cancel(self._reading)
        self._since = await self._hold_discussions()
        self._read = set()
        if not self._reading:
            await self._resume_late_reads()
        self._reading = [asyncio.create_task(self._run())]
        await self._release_discussions()

    async def close(self) -> None:
        await cancel(self._reading)
        await self._holds.aclose()

    async def read_before(self, channel: str, event: Json, shared: bool) -> None:
        """Store what was missed before a live message, so that it overtakes no missed task."""
        room = self._incoming.room(channel, event)
        if self.finished or room in self._read or not self._inbox.admits(room):
            return
        # Chatter is not worth a call. The store puts a missed message in its place later.
        may_be_task = room.thread or is_direct(channel) or _MENTION.search(event.get("text") or "")
        if not may_be_task or self._api.rate_limits.seconds_to_wait("conversations.history"):
            return
        # Slack may repeat an event from before the outage, and then the gap reaches past it.
        gap = _Gap(channel, room.thread, shared, max(_sent_at(event), self._began))
        reading = self._background.start(self._read_gap(gap))
        # If the connection is replaced meanwhile, this read does not cover the new gap.
        read_rooms = self._read
        await asyncio.wait([reading], timeout=_LIVE_WAIT_SECONDS)
        read_rooms.add(room)
        if not reading.done():
            # The event must be acknowledged now, so the core keeps its task back instead.
            await self._hold_discussions()
            self._release_after(reading, gap)
            await self._save_late_reads()

    async def _resume_late_reads(self) -> None:
        with suppress(StoreError):
            for fields in json.loads(await self._inbox.recall(_LATE_READS_KEY) or "[]"):
                gap = _Gap(*fields)
                self._release_after(self._background.start(self._read_gap(gap)), gap)

    def _release_after(self, reading: asyncio.Task[None], gap: _Gap) -> None:
        async def release() -> None:
            await asyncio.wait([reading])
            self._late_reads.remove(gap)
            await self._release_discussions()
            with suppress(StoreError):  # A gap that stays stored is only read once more.
                await self._save_late_reads()

        self._late_reads.append(gap)
        self._background.start(release())

    async def _save_late_reads(self) -> None:
        await self._inbox.remember(_LATE_READS_KEY, json.dumps(self._late_reads))

    async def _hold_discussions(self) -> int:
        """Keep new discussions back for a few seconds at most. Return the time to read from."""
        return await self._holds.enter_async_context(self._inbox.catching_up("slack"))

    async def _release_discussions(self) -> None:
        if not self._late_reads:
            await self._holds.aclose()

    async def _read_gap(self, gap: _Gap) -> None:
        found: dict[str, Json] = {}
        with suppress(SlackRefused):
            if self._incoming.room(gap.channel) not in self._read:
                found |= await messages_since(self._api, gap.channel, self._since)
            if gap.thread:
                found |= await replies_since(self._api, gap.channel, gap.thread, self._since)
        missed = [entry for entry in found.values() if _sent_at(entry) < gap.until]
        await self._store(_Channel(gap.channel, gap.shared), missed)

    @retry(
        retry=retry_if_exception_type(Exception),
        wait=wait_exponential(max=300),
        before_sleep=_log_failure,
    )
    async def _run(self) -> None:
        """The channels that were used last week are read first, with their threads."""
        failures: list[Exception] = []
        for channels in await self._recent_and_other_channels():
            failures += await self._read_channels(channels)
        if failures:
            raise failures[0]

    async def _read_channels(self, channels: list[_Channel]) -> list[Exception]:
        """Read the channels in order, and their threads as they turn up. Return what failed."""
        threads: asyncio.Queue[tuple[_Channel, str]] = asyncio.Queue()
        waiting = iter(channels)
        failures: list[Exception] = []

        async def read_tops() -> None:
            for channel in waiting:
                with _collecting(failures):
                    await self._read_top(channel)
                for ts in sorted(channel.threads, key=channel.threads.__getitem__, reverse=True):
                    threads.put_nowait((channel, ts))

        async def read_threads() -> None:
            while True:
                channel, ts = await threads.get()
                with _collecting(failures):
                    await self._read_thread(channel, ts)
                threads.task_done()

        thread_readers = [asyncio.create_task(read_threads()) for _ in range(_CALLS_AT_ONCE)]
        try:
            await together(*(read_tops() for _ in range(_CALLS_AT_ONCE)))
            await threads.join()
        finally:
            await cancel(thread_readers)
        for channel in [] if failures else channels:
            if latest := max(channel.threads.values(), default=0):
                await self._inbox.remember(channel.threads_read_key, str(latest - _READ_LAG))
        return failures

    async def _recent_and_other_channels(self) -> tuple[list[_Channel], list[_Channel]]:
        recent_rooms = await self._inbox.recent_rooms("slack")
        rooms = [room for room in recent_rooms if room.workspace == self._api.me.team]
        recent = {room.channel: _Channel(room.channel) for room in rooms}
        for room in [room for room in rooms if room.thread][:_MOST_OLD_THREADS]:
            recent[room.channel].threads[room.thread] = 0
        others = []
        try:
            for info in sorted(await joined_channels(self._api), key=_likelihood, reverse=True):
                self._channels.note(info)
                channel = recent.get(info["id"]) or _Channel(info["id"])
                channel.shared = bool(info.get("is_ext_shared"))
                if channel.id not in recent:
                    others.append(channel)
        except SlackRefused as error:
            log.info("Slack: catching up on recently used channels only: %s", error)
        return self._admitted(recent.values()), self._admitted(others)

    def _admitted(self, channels: Iterable[_Channel]) -> list[_Channel]:
        return [each for each in channels if self._inbox.admits(self._incoming.room(each.id))]

    async def _read_top(self, channel: _Channel) -> None:
        # The history has no thread replies, but a thread's first message gives the time of its
        # latest one. So the last page is read whole, even where it reaches back before `since`.
        since = self._since
        found = await messages_since(self._api, channel.id, since, whole_page=True, paced=True)
        stored_up_to = int(await self._inbox.recall(channel.top_read_key) or 0)
        await self._store(channel, found.values(), stored_up_to)
        self._read.add(self._incoming.room(channel.id))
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

    async def _read_thread(self, channel: _Channel, ts: str) -> None:
        found = await replies_since(self._api, channel.id, ts, self._since, paced=True)
        found.pop(ts, None)
        await self._store(channel, found.values())
        self._read.add(replace(self._incoming.room(channel.id), thread=ts))

    async def _store(self, channel: _Channel, found: Iterable[Json], stored_up_to: int = 0) -> None:
        entries = sorted(filter(self._incoming.is_content, found), key=_sent_at)
        missed = [entry for entry in entries if _sent_at(entry) >= max(self._since, stored_up_to)]
        edited = [entry for entry in entries if _edited_at(entry) >= self._since]
        await self._incoming.look_up_names(missed + edited, seconds=5)
        for entry in missed:
            await self._incoming.receive(channel.id, entry, channel.shared, live=False)
        for entry in edited:
            await self._incoming.changed(channel.id, entry, channel.shared)


def _likelihood(info: Json) -> tuple[bool, int]:
    """Every direct message is a task, and a channel that changed lately is more likely in use."""
    return bool(info.get("is_im")), info.get("updated") or 0


def _sent_at(entry: Json) -> int:
    return to_stored_time(entry["ts"])


def _edited_at(entry: Json) -> int:
    return to_stored_time((entry.get("edited") or {}).get("ts", "0"))


@contextmanager
def _collecting(failures: list[Exception]) -> Iterator[None]:
    """One place that cannot be read holds up no other."""
    try:
        yield
    except SlackRefused as error:
        log.info("Slack: left out of catching up: %s", error)
    except Exception as error:
        failures.append(error)
