"""Reading what was said while we were away. A new session replays nothing."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import partial

from panelist.adapters.discord.directory import Directory, id_at, is_hidden, place_of
from panelist.adapters.discord.history import history
from panelist.adapters.discord.incoming import Reader
from panelist.adapters.discord.lanes import Lanes, persist
from panelist.adapters.discord.rest import FAILURES, Json, NoAnswer, Rejected, Rest
from panelist.core.adapter import Inbox, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.support.clock import SECOND

_log = logging.getLogger(__name__)
_WITH_MESSAGES = (0, 2, 5, 10, 11, 12, 13)
_MOST_UNLISTED = 100
"""Direct messages and archived threads, which give no hint whether anything was said in them."""


class CatchUp:
    def __init__(
        self,
        rest: Rest,
        directory: Directory,
        reader: Reader,
        inbox: Inbox,
        lanes: Lanes,
        arriving: Container[str],
    ) -> None:
        self._rest = rest
        self._directory = directory
        self._reader = reader
        self._inbox = inbox
        self._lanes = lanes
        self._arriving = arriving
        """The ids of live messages that wait in the lanes."""
        self._readers = asyncio.Semaphore(4)

    def guild(self, data: Json, since: int, recent: Iterable[Room]) -> list[asyncio.Event]:
        """Queue a server's channels and threads, ahead of their live events."""
        guild_id, first = str(data["id"]), self._first_id(since)
        guild = self._directory.cached_guild(guild_id)
        rooms, listed = [], set()
        for channel in (*data.get("channels", ()), *data.get("threads", ())):
            listed.add(room := self._directory.note(channel, guild_id))
            allowed = self._directory.permissions(guild, room)
            if (
                channel["type"] in _WITH_MESSAGES
                and int(channel.get("last_message_id") or first) >= first
                and not is_hidden(channel.get("flags") or 0)
                and (allowed is None or allowed.read_messages)
            ):
                rooms.append(room)
        archived = [r for r in recent if r.workspace == guild_id and r.thread and r not in listed]
        return self.rooms(rooms + archived[:_MOST_UNLISTED], since)

    def direct(self, since: int, recent: Iterable[Room]) -> list[asyncio.Event]:
        """Discord lists no direct messages for a bot, so only those that we know are read."""
        return self.rooms([room for room in recent if not room.workspace][:_MOST_UNLISTED], since)

    def rooms(self, rooms: Iterable[Room], since: int) -> list[asyncio.Event]:
        by_channel = defaultdict(list)
        for room in filter(self._inbox.admits, rooms):
            by_channel[room.channel].append(room)
        return [
            self._lanes.add(channel, partial(self._read, its_rooms, self._first_id(since)))
            for channel, its_rooms in by_channel.items()
        ]

    def _first_id(self, since: int) -> int:
        """A skew within the error of its measurement is taken for none."""
        skew = self._rest.clock_skew
        return id_at(since + (int((skew - 1) * SECOND) if skew < -2 else 0))

    async def _read(self, rooms: list[Room], first: int) -> None:
        """A channel and its threads, as one sequence."""
        missed: list[tuple[Room, Json]] = []
        for room in rooms:
            try:
                missed += await self._fetch(room, first)
            except (NoAnswer, RetryLater):
                # Live events wait behind this job, so it goes on trying elsewhere.
                self._lanes.spawn(persist(partial(self._read_late, room, first)))
        await self._deliver(missed, leave_live=True)

    async def _read_late(self, room: Room, first: int) -> None:
        await self._deliver(await self._fetch(room, first), leave_live=False)

    async def _fetch(self, room: Room, first: int) -> list[tuple[Room, Json]]:
        async with self._readers:
            await self._rest.calm()
            try:
                return [(room, data) async for data in history(self._rest, room, first - 1)]
            except Rejected as error:
                _log.info("Discord: cannot catch up in channel %s: %s", place_of(room), error)
                return []

    async def _deliver(self, missed: list[tuple[Room, Json]], *, leave_live: bool) -> None:
        members: dict[str, Json | None] = {}
        missed = sorted(missed, key=lambda pair: int(pair[1]["id"]))
        # Only the newest are left to their live events. An old event can come a second time, and
        # what follows that one may never come at all.
        while leave_live and missed and str(missed[-1][1]["id"]) in self._arriving:
            missed.pop()
        for room, data in missed:
            await persist(partial(self._receive, room, data, members))

    async def _receive(self, room: Room, data: Json, members: dict[str, Json | None]) -> None:
        author = data["author"]
        # History leaves out nicknames and roles, which a task or an admin's command may need.
        wanted = room.workspace and not author.get("bot") and "@" in data.get("content", "")
        if wanted and author["id"] not in members:
            members[author["id"]] = None
            with suppress(*FAILURES):
                path = f"/guilds/{room.workspace}/members/{author['id']}"
                members[author["id"]] = await self._rest.send("GET", path)
        data = {"member": members.get(author["id"]), **data}
        if message := await self._reader.read(room, data):
            receipt = await self._inbox.receive(message, live=False)
            if receipt.outcome == "duplicate" and data.get("edited_timestamp"):
                await self._inbox.edited(room, message.id, message.text)
