"""From gateway events to the inbox, in their order of arrival within each channel."""

import asyncio
import logging
from dataclasses import dataclass, field
from functools import partial

from panelist.adapters.discord import slash
from panelist.adapters.discord.catchup import CatchUp
from panelist.adapters.discord.directory import PLATFORM, Directory
from panelist.adapters.discord.incoming import Reader
from panelist.adapters.discord.interactions import Interactions
from panelist.adapters.discord.lanes import Lanes, persist
from panelist.adapters.discord.rest import Json, Rejected, Rest
from panelist.adapters.discord.roles import Roles
from panelist.adapters.discord.webhooks import Webhooks
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Room
from panelist.core.support.clock import SECOND, now
from panelist.core.support.concurrency import wait

_log = logging.getLogger(__name__)
_STOP_SIGNS = ("🛑", "⏹", "⛔")
_GUILD_WAIT = 10
"""Seconds of silence after which the servers that READY promised are taken to be down."""


@dataclass(slots=True)
class _Arrival:
    """One catch-up: it lasts until the servers that it expects have come and been read."""

    expected: set[str]
    with_direct: bool = False
    not_after: int | None = None
    since: int = 0
    recent: list[Room] = field(default_factory=list)
    jobs: list[asyncio.Event] = field(default_factory=list)
    begun: asyncio.Event = field(default_factory=asyncio.Event)
    progress: asyncio.Event = field(default_factory=asyncio.Event)


class Events:
    def __init__(
        self,
        rest: Rest,
        directory: Directory,
        webhooks: Webhooks,
        roles: Roles,
        reader: Reader,
        inbox: Inbox,
    ) -> None:
        self._rest = rest
        self._directory = directory
        self._webhooks = webhooks
        self._roles = roles
        self._reader = reader
        self._inbox = inbox
        self.lanes = Lanes()
        self._queue: asyncio.Queue[tuple[str, Json]] = asyncio.Queue()
        self._arriving: set[str] = set()
        self._catch_up = CatchUp(rest, directory, reader, inbox, self.lanes, self._arriving)
        self._interactions = Interactions(rest, directory, inbox)
        self._awaited: dict[str, _Arrival] = {}
        self._down_since: dict[str, int] = {}

    def put(self, name: str, data: Json) -> None:
        """Called on the socket's own task, so it never waits."""
        if name == "INTERACTION_CREATE":
            self.lanes.spawn(self._interactions.handle(data, self._settled))
        elif name in ("WEBHOOKS_UPDATE", "CHANNEL_UPDATE"):
            self._webhooks.doubt(str(data.get("channel_id") or data.get("id")))
        elif not (name.startswith("MESSAGE") and self._webhooks.plainly_ours(data)):
            if name == "MESSAGE_CREATE":
                self._arriving.add(str(data.get("id")))
            self._queue.put_nowait((name, data))

    async def run(self) -> None:
        self.lanes.spawn(persist(self._register_commands))
        while True:
            name, data = await self._queue.get()
            try:
                await persist(partial(self._route, name, data))
            except Exception:
                _log.exception("Discord: could not read a %s event", name)

    def sync_roles(self, guild_id: str) -> None:
        async def job() -> None:
            if guild := self._directory.cached_guild(guild_id):
                await self._roles.sync(guild)

        self.lanes.add(f"roles {guild_id}", job)

    async def _register_commands(self) -> None:
        try:
            await slash.sync(self._rest, self._directory.application_id)
        except Rejected as error:
            _log.warning("Discord did not register /panel, though `@panel help` works: %s", error)

    async def _settled(self, room: Room) -> None:
        await self.lanes.settled(room.channel, 0.5)

    async def _route(self, name: str, data: Json) -> None:
        if name == "READY":
            expected = {str(guild["id"]) for guild in data["guilds"]}
            await self._begin(_Arrival(expected, with_direct=data["shard"][0] == 0))
        elif name == "GUILD_CREATE":
            await self._guild_came(data)
        elif name == "GUILD_DELETE":
            if data.get("unavailable"):
                self._down_since.setdefault(str(data["id"]), now())
        elif name == "GUILD_ROLE_UPDATE":
            # It may be the bot's own role, with Manage Roles granted at last.
            if str((data["role"].get("tags") or {}).get("bot_id")) == self._directory.user_id:
                self.sync_roles(str(data["guild_id"]))
        else:
            channel_id = str(data["channel_id"])
            room = self._directory.known_room(str(data.get("guild_id") or ""), channel_id)
            # A thread that we had to look up keeps its own lane until that is empty.
            lane = room.channel if room and channel_id not in self.lanes else channel_id
            self.lanes.add(lane, partial(self._pass_on, name, data))

    async def _guild_came(self, data: Json) -> None:
        if data.get("unavailable"):
            return
        guild_id = str(data["id"])
        down_since = self._down_since.get(guild_id)
        if guild_id not in self._awaited and down_since:
            limits = (await self._inbox.team_in(Room(PLATFORM, guild_id, ""))).limits
            oldest = now() - int(limits.catch_up_minutes * 60 * SECOND)
            await self._begin(_Arrival({guild_id}, not_after=max(down_since, oldest)))
        self._down_since.pop(guild_id, None)
        # A server that has only now invited us is not caught up with.
        if arrival := self._awaited.pop(guild_id, None):
            arrival.jobs += self._catch_up.guild(data, arrival.since, arrival.recent)
            arrival.expected.discard(guild_id)
            arrival.progress.set()
        self.sync_roles(guild_id)

    async def _begin(self, arrival: _Arrival) -> None:
        """Hold back later events until the core has fixed the time from which to read."""

        async def work() -> None:
            try:
                await persist(partial(self._see_through, arrival))
            finally:
                arrival.begun.set()

        self.lanes.spawn(work())
        await arrival.begun.wait()

    async def _see_through(self, arrival: _Arrival) -> None:
        arrival.recent = await self._inbox.recent_rooms(PLATFORM)
        async with self._inbox.catching_up(PLATFORM) as since:
            if not arrival.begun.is_set():
                arrival.since = min(since, arrival.not_after or since)
                self._awaited |= dict.fromkeys(arrival.expected, arrival)
                if arrival.with_direct:
                    arrival.jobs += self._catch_up.direct(arrival.since, arrival.recent)
                arrival.begun.set()
            while arrival.expected and await wait(arrival.progress, _GUILD_WAIT):
                arrival.progress.clear()
            for guild_id in arrival.expected:
                self._down_since.setdefault(guild_id, arrival.since)
                if self._awaited.get(guild_id) is arrival:
                    del self._awaited[guild_id]
            for job in arrival.jobs:
                await job.wait()

    async def _pass_on(self, name: str, data: Json) -> None:
        if name == "MESSAGE_REACTION_ADD" and not _is_stop(data):
            return
        inbox, room = self._inbox, await self._directory.room(data)
        if name == "MESSAGE_CREATE":
            self._arriving.discard(str(data["id"]))
            if message := await self._reader.read(room, data):
                await inbox.receive(message)
        elif name == "MESSAGE_UPDATE":
            if {"author", "content"} <= data.keys() and (
                new := await self._reader.read(room, data)
            ):
                await inbox.edited(room, new.id, new.text)
        elif name == "MESSAGE_REACTION_ADD":
            member = data.get("member")
            user = (member or {}).get("user") or {"id": data["user_id"], "username": "someone"}
            person = self._directory.person(
                self._directory.cached_guild(room.workspace), user, member
            )
            if not person.bot:
                await inbox.stop_by_reaction(room, person, str(data["message_id"]))
        else:
            for message_id in data.get("ids") or [data["id"]]:
                await inbox.deleted(room, str(message_id))


def _is_stop(reaction: Json) -> bool:
    return (reaction["emoji"].get("name") or "").rstrip("\ufe0f") in _STOP_SIGNS
