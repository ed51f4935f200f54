"""The gateway connection, through discord.py: kept up for ever, and never in an IDENTIFY storm."""

import asyncio
import logging
import random
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any
from weakref import WeakSet

import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from panelist.adapters.discord.directory import BAD_TOKEN, NO_INTENT, Directory
from panelist.adapters.discord.rest import BadToken, Json, NoAnswer, Rest
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import ConfigError, PanelistError

_log = logging.getLogger(__name__)
Listener = Callable[[str, Json], None]
_INTENTS = discord.Intents(
    guilds=True, webhooks=True, messages=True, reactions=True, message_content=True
)
_TAKEN = (
    "MESSAGE_CREATE",
    "MESSAGE_UPDATE",
    "MESSAGE_DELETE",
    "MESSAGE_DELETE_BULK",
    "MESSAGE_REACTION_ADD",
    "INTERACTION_CREATE",
    "WEBHOOKS_UPDATE",
)
"""Read as raw data, the form that history has too. discord.py need not see them."""
_SHARED = ("READY", "GUILD_CREATE", "GUILD_DELETE", "GUILD_ROLE_UPDATE", "CHANNEL_UPDATE")
"""Passed on after discord.py has brought its cache up to date."""
_SHARDS = "Discord refused the shard settings; raise the shard count or leave it unset"
_FATAL = {
    4004: BAD_TOKEN,
    4010: _SHARDS,
    4011: _SHARDS,
    4012: "Discord no longer serves this version of its API; upgrade Panelist",
    4013: "Discord refused the intents that we asked for; upgrade Panelist",
    4014: NO_INTENT,
}
_SPARE_STARTS = 20

# Else it warns at every start that voice is not installed.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
# At DEBUG it logs every event, with people's text.
logging.getLogger("discord.gateway").setLevel(logging.INFO)


class Pace:
    """Discord resets the token of a bot that sends 1,000 IDENTIFYs in a day.

    A shard gets 15 an hour at the usual gap and then one in three minutes: 840 a day at most.
    """

    def __init__(self) -> None:
        self.gap = 5.0
        self._last = float("-inf")
        self._sent: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=15))

    def delay(self, shard: int) -> float:
        now, sent = time.monotonic(), self._sent[shard]
        storm = len(sent) == sent.maxlen and now - sent[0] < 3600
        return max(0, self._last + self.gap - now, sent[-1] + 180 - now if storm else 0)

    def note(self, shard: int) -> None:
        self._last = time.monotonic()
        self._sent[shard].append(self._last)


class Client(discord.AutoShardedClient):
    """One life of the connection. discord.py resumes by itself; any other trouble ends it."""

    def __init__(
        self, listener: Listener = lambda name, data: None, pace: Pace | None = None, **shards: Any
    ) -> None:
        super().__init__(intents=_INTENTS, max_messages=None, guild_ready_timeout=0.1, **shards)
        self.live_shards: set[int] = set()
        self.flapping = asyncio.Event()
        self._pace = pace or Pace()
        self._launched: set[int] = set()
        self._drops: deque[float] = deque(maxlen=20)
        self._sockets: WeakSet[DiscordWebSocket] = WeakSet()
        # The only hook that is given each new socket. Its own work is for voice, which we lack.
        self._connection._update_references = self._sockets.add  # type: ignore[method-assign,assignment]
        parsers = self._connection.parsers
        for name in (*_TAKEN, *_SHARED):
            parsers[name] = self._parser(name, parsers[name] if name in _SHARED else None, listener)

    def _parser(
        self, name: str, original: Callable[[Json], None] | None, listener: Listener
    ) -> Callable[[Json], None]:
        def parse(data: Json) -> None:
            if name == "READY":
                data.setdefault("shard", [0, 1])
            if original:
                original(data)
            listener(name, data)

        return parse

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if event in ("shard_connect", "shard_resumed"):
            self.live_shards.add(args[0])
        elif event == "shard_disconnect":
            self.live_shards.discard(args[0])
            # discord.py resumes at once, however often the socket closes.
            self._drops.append(time.monotonic())
            if len(self._drops) == self._drops.maxlen and self._drops[-1] - self._drops[0] < 10:
                self.flapping.set()
        super().dispatch(event, *args, **kwargs)

    async def launch_shard(self, gateway: URL, shard_id: int, *, initial: bool = False) -> None:
        # After a failed handshake discord.py calls this again, recursively and without end.
        if shard_id in self._launched:
            raise NoAnswer("the gateway's handshake failed")
        self._launched.add(shard_id)
        await super().launch_shard(gateway, shard_id, initial=initial)

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        delay = self._pace.delay(shard_id or 0)
        if delay > 30:
            # The open socket would time out first, so the wait happens between two clients.
            self.flapping.set()
        await asyncio.sleep(delay)
        self._pace.note(shard_id or 0)

    def stop_heartbeats(self) -> None:
        """A socket's heartbeat thread starts at HELLO, but `close` knows of the socket only once
        its IDENTIFY or RESUME has gone out."""
        for socket in self._sockets:
            if socket._keep_alive:
                socket._keep_alive.stop()


class Gateway:
    def __init__(
        self,
        rest: Rest,
        directory: Directory,
        shard_ids: Sequence[int] | None,
        shard_count: int | None,
    ) -> None:
        if shard_ids is not None and not (
            shard_count and shard_ids and all(0 <= shard < shard_count for shard in shard_ids)
        ):
            raise ConfigError("Discord shard ids need a shard count, and must lie below it")
        self.pace = Pace()
        self._rest = rest
        self._directory = directory
        self._shard_ids = shard_ids and sorted(set(shard_ids))
        self._shard_count = shard_count
        self._client: Client | None = None

    @property
    def ready(self) -> bool:
        client = self._client
        return client is not None and client.live_shards >= set(client.shard_ids or ())

    async def run(self, listener: Listener) -> None:
        """Runs until it is cancelled, or ends in a `ConfigError`."""
        pause = 0.5
        while True:
            began = time.monotonic()
            try:
                await self._connect(listener)
                cause = "closed"
            except Exception as error:
                if fix := _fix_for(error):
                    raise ConfigError(fix) from None
                cause = str(error) if isinstance(error, PanelistError) else type(error).__name__
            pause = 0.5 if time.monotonic() - began > 60 else min(2 * pause, 30)
            _log.warning("Discord: no gateway connection (%s); trying again", cause)
            await asyncio.sleep(pause * random.uniform(0.5, 1))

    async def _connect(self, listener: Listener) -> None:
        offer = await self._rest.get("/gateway/bot")
        count = self._shard_count or offer.get("shards") or 1
        shards = list(self._shard_ids or range(count))
        await self._wait_for_starts(offer.get("session_start_limit") or {}, shards)
        # discord.py keeps both addresses in its classes, and dials the default after an op 9.
        Route.BASE = self._rest.api_url
        DiscordWebSocket.DEFAULT_GATEWAY = URL(offer["url"])
        client = Client(listener, self.pace, shard_ids=shards, shard_count=count)
        tasks: list[asyncio.Task[Any]] = []
        # These run last to first, and all of them even if a cancellation lands among them.
        async with AsyncExitStack() as ending:
            ending.push_async_callback(client.http.close)
            ending.callback(client.stop_heartbeats)
            ending.push_async_callback(cancel, tasks)
            # Closing comes first: while it reconnects, discord.py swallows a cancellation.
            ending.push_async_callback(self._close, client)
            await client.login(self._rest.token)
            self._directory.client = self._client = client
            tasks.append(asyncio.create_task(client.connect(reconnect=False)))
            tasks.append(asyncio.create_task(client.flapping.wait()))
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()

    async def _close(self, client: Client) -> None:
        self._client = None
        with suppress(Exception):
            async with asyncio.timeout(2):
                await client.close()

    async def _wait_for_starts(self, limit: Json, shards: list[int]) -> None:
        """Discord's own count also covers earlier processes, such as those of a crash loop."""
        wait = max(self.pace.delay(shard) for shard in shards)
        if limit.get("remaining", 1000) < len(shards) + _SPARE_STARTS:
            wait = max(wait, limit.get("reset_after", 0) / 1000)
        if wait > 30:
            _log.warning(
                "Discord: too many logins lately; waiting %d s, or Discord would reset the token",
                wait,
            )
        await asyncio.sleep(wait)


def _fix_for(error: Exception) -> str | None:
    """What the owner must do, if trying again cannot help."""
    if isinstance(error, discord.PrivilegedIntentsRequired):
        return NO_INTENT
    if isinstance(error, discord.ConnectionClosed):
        return _FATAL.get(error.code)
    return BAD_TOKEN if isinstance(error, BadToken | discord.LoginFailure) else None
