"""Reads what was said while Panelist was away. Discord replays nothing in a new session."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakSet

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.common.queues import OrderedQueues
from panelist.adapters.discord.directory import PLATFORM, Directory, api_channel, id_at, is_hidden
from panelist.adapters.discord.errors import Rejected
from panelist.adapters.discord.history import history
from panelist.adapters.discord.incoming import Reader
from panelist.adapters.discord.rest import Json, Rest
from panelist.adapters.discord.retries import keep_trying
from panelist.core.adapter import Inbox, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.support.clock import SECOND, now
from panelist.core.support.concurrency import BackgroundTasks, wait

_log = logging.getLogger(__name__)
_TYPES_WITH_MESSAGES = (0, 2, 5, 10, 11, 12, 13)
"""Text, voice, announcement and stage channels, and the three kinds of thread."""
_MOST_UNLISTED = 100
"""How many direct messages, and how many of a server's archived threads, are read.

Discord does not say whether anything happened in them, so each one costs a request.
"""
_CHANNELS_AT_ONCE = 4
_GUILD_WAIT = 10
"""If no server arrives for this many seconds, those that are still missing count as down."""


@dataclass(slots=True)
class _Run:
    """One catch-up. It lasts until the servers that it expects have arrived and been read."""

    expected: set[str]
    with_direct_messages: bool = False
    outage_began: int | None = None
    since: int = 0
    recent_rooms: list[Room] = field(default_factory=list)
    jobs: list[asyncio.Task[None]] = field(default_factory=list)
    begun: asyncio.Event = field(default_factory=asyncio.Event)
    progress: asyncio.Event = field(default_factory=asyncio.Event)


class _Turns:
    """Lets a few channels be read at a time, in order, and any channel that is in a hurry."""

    def __init__(self) -> None:
        self._waiting: dict[str, asyncio.Event] = {}
        self._reading: set[asyncio.Event] = set()

    def join(self, channel: str) -> asyncio.Event:
        """Return an event that is set when it is the channel's turn. Give it to `leave` after."""
        turn = self._waiting.setdefault(channel, asyncio.Event())
        self._admit()
        return turn

    def leave(self, turn: asyncio.Event) -> None:
        self._reading.discard(turn)
        self._admit()

    def hurry(self, channel: str) -> None:
        if turn := self._waiting.pop(channel, None):
            self._reading.add(turn)
            turn.set()

    def _admit(self) -> None:
        while self._waiting and len(self._reading) < _CHANNELS_AT_ONCE:
            self.hurry(next(iter(self._waiting)))


class CatchUp:
    def __init__(
        self,
        rest: Rest,
        directory: Directory,
        reader: Reader,
        inbox: Inbox,
        background: BackgroundTasks,
        queues: OrderedQueues,
    ) -> None:
        self._rest = rest
        self._directory = directory
        self._reader = reader
        self._inbox = inbox
        self._background = background
        self._queues = queues
        self.live_ids: set[str] = set()
        """The ids of the live messages that are waiting in the queues."""
        self._turns = _Turns()
        self._holds: WeakSet[asyncio.Event] = WeakSet()
        self._awaited: dict[str, _Run] = {}
        self._down_since: dict[str, int] = {}

    async def session_started(self, ready: Json) -> None:
        expected = {str(guild["id"]) for guild in ready["guilds"]}
        shard, _ = ready["shard"]
        await self._begin(_Run(expected, with_direct_messages=shard == 0))

    def hurry(self, channel: str) -> None:
        """Read this channel at once if it has yet to be read, because a live event waits."""
        self._turns.hurry(channel)

    def live_task_started(self) -> None:
        for may_go_on in self._holds:
            may_go_on.set()

    def guild_went_down(self, guild_id: str) -> None:
        self._down_since.setdefault(guild_id, now())

    async def guild_arrived(self, data: Json) -> None:
        guild_id = str(data["id"])
        down_since = self._down_since.get(guild_id)
        if guild_id not in self._awaited and down_since:
            limits = (await self._inbox.team_in(Room(PLATFORM, guild_id, ""))).limits
            oldest = now() - int(limits.catch_up_minutes * 60 * SECOND)
            await self._begin(_Run({guild_id}, outage_began=max(down_since, oldest)))
        self._down_since.pop(guild_id, None)
        # No run waits for a server that has only just invited the bot, so its past is not read.
        if run := self._awaited.pop(guild_id, None):
            run.jobs += self._queue_guild(data, run.since, run.recent_rooms)
            run.expected.discard(guild_id)
            run.progress.set()

    async def _begin(self, run: _Run) -> None:
        """Start a run, and return once the core has fixed the time from which to read."""

        async def work() -> None:
            try:
                await keep_trying(partial(self._complete, run))
            finally:
                run.begun.set()

        self._background.start(work())
        await run.begun.wait()

    async def _complete(self, run: _Run) -> None:
        """Hold back new discussions until everything is read, or until a live task needs to run.

        A live task keeps its place all the same, as its channel's missed messages come first.
        """
        run.recent_rooms = await self._inbox.recent_rooms(PLATFORM)
        async with self._inbox.catching_up(PLATFORM) as since:
            if not run.begun.is_set():
                run.since = min(since, run.outage_began or since)
                self._awaited |= dict.fromkeys(run.expected, run)
                if run.with_direct_messages:
                    # Discord does not list a bot's direct messages, so only known ones are read.
                    direct = [room for room in run.recent_rooms if not room.workspace]
                    run.jobs += self._queue_rooms(direct[:_MOST_UNLISTED], run.since)
                run.begun.set()
            may_go_on = asyncio.Event()
            self._holds.add(may_go_on)
            reading = self._background.start(self._wait_for_servers(run))
            reading.add_done_callback(lambda _: may_go_on.set())
            await may_go_on.wait()

    async def _wait_for_servers(self, run: _Run) -> None:
        while run.expected and await wait(run.progress, _GUILD_WAIT):
            run.progress.clear()
        for guild_id in run.expected:
            self._down_since.setdefault(guild_id, run.since)
            if self._awaited.get(guild_id) is run:
                del self._awaited[guild_id]
        if run.jobs:
            await asyncio.wait(run.jobs)

    def _queue_guild(self, data: Json, since: int, recent: list[Room]) -> list[asyncio.Task[None]]:
        """Queue a server's channels and threads, ahead of their live events."""
        guild_id, first = str(data["id"]), self._first_id(since)
        guild = self._directory.cached_guild(guild_id)
        rooms, listed = [], set()
        channels = [*data.get("channels", ()), *data.get("threads", ())]
        channels.sort(key=lambda channel: int(channel.get("last_message_id") or 0), reverse=True)
        for channel in channels:
            room = self._directory.remember_room(channel, guild_id)
            listed.add(room)
            allowed = self._directory.permissions(guild, room)
            if (
                channel["type"] in _TYPES_WITH_MESSAGES
                and int(channel.get("last_message_id") or first) >= first
                and not is_hidden(channel.get("flags") or 0)
                and (allowed is None or allowed.read_messages)
            ):
                rooms.append(room)
        archived = [r for r in recent if r.workspace == guild_id and r.thread and r not in listed]
        # Tasks are likeliest where the team has worked lately, and then where people last wrote.
        known = set(recent)
        rooms.sort(key=lambda room: room not in known)
        return self._queue_rooms(rooms + archived[:_MOST_UNLISTED], since)

    def _queue_rooms(self, rooms: Iterable[Room], since: int) -> list[asyncio.Task[None]]:
        by_channel = defaultdict(list)
        for room in filter(self._inbox.admits, rooms):
            by_channel[room.channel].append(room)
        jobs = []
        for channel, its_rooms in by_channel.items():
            turn = self._turns.join(channel)
            read = partial(self._read_in_turn, turn, its_rooms, self._first_id(since))
            jobs.append(self._queues.add(channel, read))
        return jobs

    def _first_id(self, since: int) -> int:
        """Return the id from which to read, which is earlier if Discord's clock is behind."""
        skew = self._rest.clock_skew
        # The skew is measured only to about a second, so a small one is ignored.
        if skew < -2:
            since += int((skew - 1) * SECOND)
        return id_at(since)

    async def _read_in_turn(self, turn: asyncio.Event, rooms: list[Room], first: int) -> None:
        await turn.wait()
        try:
            await keep_trying(partial(self._read, rooms, first))
        finally:
            # The next channel waits, so that live tasks have requests left for their context.
            self._background.start(self._leave_when_quiet(turn))

    async def _leave_when_quiet(self, turn: asyncio.Event) -> None:
        await self._rest.wait_for_quiet()
        self._turns.leave(turn)

    async def _read(self, rooms: list[Room], first: int) -> None:
        """Read a channel and its threads, and deliver their messages as one sequence."""
        missed: list[tuple[Room, Json]] = []
        for room in rooms:
            try:
                missed += await self._fetch(room, first)
            except (OutcomeUnknown, RetryLater):
                # Live events wait behind this job, so the retries move to a task of their own.
                self._background.start(keep_trying(partial(self._read_late, room, first)))
        await self._deliver(missed, leave_live=True)

    async def _read_late(self, room: Room, first: int) -> None:
        await self._deliver(await self._fetch(room, first), leave_live=False)

    async def _fetch(self, room: Room, first: int) -> list[tuple[Room, Json]]:
        try:
            return [(room, data) async for data in history(self._rest, room, first - 1)]
        except Rejected as error:
            _log.info("Discord: cannot catch up in channel %s: %s", api_channel(room), error)
            return []

    async def _deliver(self, missed: list[tuple[Room, Json]], *, leave_live: bool) -> None:
        missed = sorted(missed, key=lambda pair: int(pair[1]["id"]))
        # Only the newest messages are left to their live events. Discord can send an old event
        # again, and the events after it may never come.
        while leave_live and missed and str(missed[-1][1]["id"]) in self.live_ids:
            missed.pop()
        for room, data in missed:
            await keep_trying(partial(self._receive, room, data))

    async def _receive(self, room: Room, data: Json) -> None:
        if message := await self._reader.read(room, data):
            receipt = await self._inbox.receive(message, live=False)
            if receipt.outcome == "duplicate" and data.get("edited_timestamp"):
                await self._inbox.changed(message)
