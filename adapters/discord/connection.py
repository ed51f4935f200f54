"""Keeps the gateway connection up, through discord.py, without logging in too often."""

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
from yarl import URL

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.discord import internals
from panelist.adapters.discord.directory import BAD_TOKEN, NO_INTENT, Directory
from panelist.adapters.discord.errors import BadToken
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import ConfigError, PanelistError

_log = logging.getLogger(__name__)
Listener = Callable[[str, Json], None]
_INTENTS = discord.Intents(
    guilds=True, webhooks=True, messages=True, reactions=True, message_content=True
)
_RAW_EVENTS = (
    "MESSAGE_CREATE",
    "MESSAGE_UPDATE",
    "MESSAGE_DELETE",
    "MESSAGE_DELETE_BULK",
    "MESSAGE_REACTION_ADD",
    "INTERACTION_CREATE",
    "WEBHOOKS_UPDATE",
)
"""These bypass discord.py. We read them as raw data, the form in which history comes too."""
_CACHED_EVENTS = ("READY", "GUILD_CREATE", "GUILD_DELETE", "GUILD_ROLE_UPDATE", "CHANNEL_UPDATE")
"""These are passed on after discord.py has updated its cache from them."""
_BAD_SHARDS = "Discord refused the shard settings; raise the shard count or leave it unset"
_FATAL_CLOSE_CODES = {
    4004: BAD_TOKEN,
    4010: _BAD_SHARDS,
    4011: _BAD_SHARDS,
    4012: "Discord no longer serves this version of its API; upgrade Panelist",
    4013: "Discord refused the intents that we asked for; upgrade Panelist",
    4014: NO_INTENT,
}
_SPARE_LOGINS = 20

internals.silence_voice_warnings()
# At DEBUG level discord.py logs every event, with people's text.
logging.getLogger("discord.gateway").setLevel(logging.INFO)


class LoginPace:
    """Spaces out logins, because Discord resets the token of a bot that makes 1,000 in a day.

    A shard may log in 15 times an hour, and after that once in three minutes. That makes at most
    840 a day.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.gap = 5.0
        """The seconds between any two logins."""
        self._clock = clock
        self._last = float("-inf")
        self._logins: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=15))

    def delay(self, shard: int) -> float:
        """Return how many seconds this shard must wait before it logs in."""
        now, logins = self._clock(), self._logins[shard]
        allowed_at = self._last + self.gap
        if len(logins) == logins.maxlen and now - logins[0] < 3600:
            allowed_at = max(allowed_at, logins[-1] + 180)
        return max(0, allowed_at - now)

    def count_login(self, shard: int) -> None:
        self._last = self._clock()
        self._logins[shard].append(self._last)


class Client(discord.AutoShardedClient):
    """One login. discord.py resumes a cut socket by itself; any other failure ends the client."""

    def __init__(
        self,
        listener: Listener = lambda name, data: None,
        pace: LoginPace | None = None,
        **shards: Any,
    ) -> None:
        super().__init__(intents=_INTENTS, max_messages=None, guild_ready_timeout=0.1, **shards)
        self.live_shards: set[int] = set()
        self.flapping = asyncio.Event()
        """Set when the socket keeps closing, so that this client should be replaced."""
        self._pace = pace or LoginPace()
        self._launched: set[int] = set()
        self._drops: deque[float] = deque(maxlen=20)
        self._sockets: WeakSet[internals.Socket] = WeakSet()
        internals.on_new_socket(self, self._sockets.add)
        parsers = internals.event_parsers(self)
        for name in _RAW_EVENTS:
            parsers[name] = self._parser(name, None, listener)
        for name in _CACHED_EVENTS:
            parsers[name] = self._parser(name, parsers[name], listener)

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
            raise OutcomeUnknown("the gateway's handshake failed")
        self._launched.add(shard_id)
        await super().launch_shard(gateway, shard_id, initial=initial)

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        delay = self._pace.delay(shard_id or 0)
        if delay > 30:
            # The open socket would time out first, so the wait happens between two clients.
            self.flapping.set()
        await asyncio.sleep(delay)
        self._pace.count_login(shard_id or 0)

    def stop_heartbeats(self) -> None:
        """Stop the heartbeat threads that `close` misses.

        A thread starts at HELLO, but `close` learns of its socket only after IDENTIFY or RESUME.
        """
        for socket in self._sockets:
            internals.stop_heartbeat(socket)


class Connection:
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
        self.pace = LoginPace()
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
        """Connect and reconnect until cancelled. Raise `ConfigError` if that cannot succeed."""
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
        await self._wait_until_login_is_safe(offer.get("session_start_limit") or {}, shards)
        internals.set_addresses(self._rest.api_url, offer["url"])
        client = Client(listener, self.pace, shard_ids=shards, shard_count=count)
        internals.use_our_session(client)
        tasks: list[asyncio.Task[Any]] = []
        # The callbacks run in reverse order. All of them run, even if a cancellation interrupts.
        async with AsyncExitStack() as ending:
            ending.push_async_callback(internals.close_http, client)
            ending.callback(client.stop_heartbeats)
            ending.push_async_callback(cancel, tasks)
            # The client is closed first, because it swallows a cancellation while it reconnects.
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

    async def _wait_until_login_is_safe(self, limit: Json, shards: list[int]) -> None:
        """Obey both our own pace and Discord's count, which also covers a crash loop's logins."""
        wait = max(self.pace.delay(shard) for shard in shards)
        if limit.get("remaining", 1000) < len(shards) + _SPARE_LOGINS:
            wait = max(wait, limit.get("reset_after", 0) / 1000)
        if wait > 30:
            _log.warning(
                "Discord: too many logins lately; waiting %d s, or Discord would reset the token",
                wait,
            )
        await asyncio.sleep(wait)


def _fix_for(error: Exception) -> str | None:
    """Return what the owner must do, or None if trying again may help."""
    if isinstance(error, ConfigError):
        return str(error)
    if isinstance(error, discord.PrivilegedIntentsRequired):
        return NO_INTENT
    if isinstance(error, discord.ConnectionClosed):
        return _FATAL_CLOSE_CODES.get(error.code)
    return BAD_TOKEN if isinstance(error, BadToken) else None
