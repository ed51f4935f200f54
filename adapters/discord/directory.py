"""Looks up the bot's identity, servers, channels and people, with or without a connection."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

import discord
from cachetools import LRUCache, TTLCache

from panelist.adapters.discord import internals
from panelist.adapters.discord.errors import FAILURES, BadToken, Rejected
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.chat.messages import Place, Room
from panelist.core.support.errors import ConfigError

PLATFORM = "discord"
PORTAL = "https://discord.com/developers/applications"
BAD_TOKEN = f"Discord refused DISCORD_TOKEN; reset the token on the Bot page at {PORTAL}"
NO_INTENT = (
    "the Message Content intent is off, so agents cannot read mentions; "
    f"switch it on under Privileged Gateway Intents on the Bot page at {PORTAL}"
)
THREAD_TYPES = (10, 11, 12)
_PRIVATE_THREAD = 12
_MOST_FETCHED_SERVERS = 25
_HIDDEN = 1 << 17
_EPOCH = 1_420_070_400_000_000
_FRESH_SECONDS = 60


def time_of(snowflake: str) -> int:
    """Return when an id was made, in microseconds. Its counter orders ids within a millisecond."""
    milliseconds, counter = int(snowflake) >> 22, int(snowflake) & 0xFFF
    return _EPOCH + milliseconds * 1000 + min(counter, 999)


def id_at(moment: int) -> int:
    """Return the lowest id that could have been made at that time."""
    return max(0, (moment - _EPOCH) // 1000) << 22


def api_channel(room: Room) -> str:
    """Return the room's channel id in the API, where a thread is a channel too."""
    return room.thread or room.channel


def name_of(user: Json, member: Json | None = None) -> str:
    return str((member or {}).get("nick") or user.get("global_name") or user.get("username", ""))


def is_hidden(flags: int) -> bool:
    """Whether a channel's flags say that the bot cannot view it. Discord still lists it."""
    return bool(flags & _HIDDEN)


class _Thread(NamedTuple):
    title: str
    private: bool


class Directory:
    def __init__(self, rest: Rest, client: discord.Client) -> None:
        self.client = client
        """Its cache is full while the gateway is connected, and empty in a worker."""
        self.user_id = self.application_id = ""
        self.application: Json = {}
        self.stated_permissions: TTLCache[str, discord.Permissions] = TTLCache(1000, 5)
        """The bot's permissions by channel, as a command that was just given there stated them."""
        self._rest = rest
        self._threads: LRUCache[str, _Thread] = LRUCache(50_000)
        self._rooms: LRUCache[str, Room] = LRUCache(50_000)
        self._guilds: LRUCache[str, tuple[float, discord.Guild | None]] = LRUCache(1000)

    async def sign_in(self) -> Json:
        """Learn our own ids, and return the bot's user."""
        if not (self._rest.token.isascii() and self._rest.token.isprintable()):
            raise ConfigError("DISCORD_TOKEN has a character that no token has; copy it again")
        try:
            user: Json = await self._rest.get("/users/@me")
            self.application = await self._rest.get("/oauth2/applications/@me")
        except BadToken:
            raise ConfigError(BAD_TOKEN) from None
        self.user_id, self.application_id = str(user["id"]), str(self.application["id"])
        return user

    def remember_room(self, channel: Json, guild_id: str) -> Room:
        """Remember which room a channel object stands for."""
        id = str(channel["id"])
        if channel.get("type") in THREAD_TYPES and channel.get("parent_id"):
            room = Room(PLATFORM, guild_id, str(channel["parent_id"]), id)
            is_private = channel["type"] == _PRIVATE_THREAD
            self._threads[id] = _Thread(channel.get("name") or "", is_private)
        else:
            room = Room(PLATFORM, guild_id, id)
        self._rooms[id] = room
        return room

    def known_room(self, guild_id: str, channel_id: str) -> Room | None:
        if not guild_id:
            return Room(PLATFORM, "", channel_id)
        guild = self.cached_guild(guild_id)
        channel = guild and guild.get_channel_or_thread(int(channel_id))
        if isinstance(channel, discord.Thread):
            # discord.py forgets a thread when it is archived.
            self._threads[channel_id] = _Thread(channel.name, channel.is_private())
            return Room(PLATFORM, guild_id, str(channel.parent_id), channel_id)
        return Room(PLATFORM, guild_id, channel_id) if channel else self._rooms.get(channel_id)

    async def room(self, event: Json) -> Room:
        """Return an event's room. Events give a thread's id, but not its channel's."""
        guild_id, channel_id = str(event.get("guild_id") or ""), str(event["channel_id"])
        if room := self.known_room(guild_id, channel_id):
            return room
        channel = event.get("channel") or await self._rest.get(f"/channels/{channel_id}")
        return self.remember_room(channel, guild_id)

    def cached_guild(self, guild_id: str) -> discord.Guild | None:
        guild = self.client.get_guild(int(guild_id)) if guild_id.isdigit() else None
        return guild if guild and not guild.unavailable else None

    async def guild(self, guild_id: str) -> discord.Guild | None:
        """Return the server with its roles and channels, or None in a DM or on failure."""
        if (guild := self.cached_guild(guild_id)) or not guild_id:
            return guild
        fetched_at, guild = self._guilds.get(guild_id, (-_FRESH_SECONDS, None))
        if time.monotonic() - fetched_at >= _FRESH_SECONDS:
            with suppress(*FAILURES):
                guild = await self.fetch_guild(guild_id)
            self._guilds[guild_id] = time.monotonic(), guild
        return guild

    async def guilds(self) -> list[discord.Guild]:
        """Return the bot's servers. Without a connection, only the first few are fetched."""
        if cached := [guild for guild in self.client.guilds if not guild.unavailable]:
            return cached
        listed = (await self._rest.get("/users/@me/guilds"))[:_MOST_FETCHED_SERVERS]
        fetched = [await self.guild(str(server["id"])) for server in listed]
        return [guild for guild in fetched if guild]

    async def find_room(self, channel_id: str) -> Room | None:
        if not (channel_id.isascii() and channel_id.isdigit()):
            return None
        try:
            channel = await self._rest.get(f"/channels/{channel_id}")
        except Rejected:
            return None
        room = self.remember_room(channel, str(channel.get("guild_id") or ""))
        # The access lists may name the channel's category, which is known from its server.
        await self.guild(room.workspace)
        return room

    async def fetch_guild(self, guild_id: str) -> discord.Guild:
        paths = ("", "/channels", f"/members/{self.user_id}")
        data, channels, me = await asyncio.gather(
            *(self._rest.get(f"/guilds/{guild_id}{path}") for path in paths)
        )
        return internals.build_guild(self.client, {**data, "channels": channels}, me)

    def permissions(self, guild: discord.Guild | None, room: Room) -> discord.Permissions | None:
        """Return the bot's permissions in a room, or None if they are not known."""
        me = guild and guild.get_member(int(self.user_id))
        channel = guild and guild.get_channel(int(room.channel))
        if not me or not channel:
            return None
        hidden = is_hidden(internals.channel_flags(channel))
        return discord.Permissions.none() if hidden else channel.permissions_for(me)

    def category_of(self, room: Room) -> str | None:
        guild = self._any_copy_of(room.workspace)
        channel = guild and guild.get_channel(int(room.channel))
        return str(channel.category_id) if channel and channel.category_id else None

    def is_private_thread(self, room: Room) -> bool:
        """A thread that we know nothing about counts as private."""
        if not room.thread:
            return False
        thread = self._known_thread(room)
        return thread is None or thread.private

    async def describe(self, room: Room) -> Place:
        guild = await self.guild(room.workspace)
        channel = guild and guild.get_channel(int(room.channel))
        topic = getattr(channel, "topic", None) or ""
        return Place(channel.name if channel else "", topic, await self.thread_title(room))

    async def thread_title(self, room: Room) -> str:
        if not room.thread:
            return ""
        if self._known_thread(room) is None and (
            data := await self._rest.try_send("GET", f"/channels/{room.thread}")
        ):
            self.remember_room(data, room.workspace)
        thread = self._known_thread(room)
        return thread.title if thread else ""

    def _known_thread(self, room: Room) -> _Thread | None:
        guild = self.cached_guild(room.workspace)
        if thread := guild and guild.get_thread(int(room.thread)):
            return _Thread(thread.name, thread.is_private())
        return self._threads.get(room.thread)

    def _any_copy_of(self, guild_id: str) -> discord.Guild | None:
        """Return the server from the gateway's cache, or as it was last fetched."""
        _, fetched = self._guilds.get(guild_id, (0.0, None))
        return self.cached_guild(guild_id) or fetched
