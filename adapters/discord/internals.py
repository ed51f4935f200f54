"""Every private or undocumented name of discord.py that Panelist uses.

discord.py is pinned to one version because of them. Before an upgrade, check each function here.
"""

import asyncio
from collections.abc import Callable
from typing import Any

import discord
from discord.gateway import DiscordClientWebSocketResponse, DiscordWebSocket
from discord.http import Route
from yarl import URL

from panelist.core.support.network import new_session

Socket = DiscordWebSocket
EventParser = Callable[[Any], None]


def set_addresses(api_url: str, gateway_url: str) -> None:
    """Point discord.py at an API and a gateway. It keeps both in classes, for the whole process.

    The default gateway matters even to a sharded client, which dials it after an invalid session.
    """
    Route.BASE = api_url
    DiscordWebSocket.DEFAULT_GATEWAY = URL(gateway_url)


def silence_voice_warnings() -> None:
    """Stop discord.py from warning at every start that its voice libraries are not installed."""
    discord.VoiceClient.warn_nacl = False
    discord.VoiceClient.warn_dave = False


def event_parsers(client: discord.Client) -> dict[str, EventParser]:
    """Return the client's table of functions for raw gateway events. Changes to it take effect."""
    return client._connection.parsers


def on_new_socket(client: discord.Client, callback: Callable[[Socket], None]) -> None:
    """Call back with each gateway socket. The method that this replaces serves only voice."""
    client._connection._update_references = callback  # type: ignore[method-assign,assignment]


def stop_heartbeat(socket: Socket) -> None:
    if socket._keep_alive:
        socket._keep_alive.stop()


def use_our_session(client: discord.Client) -> None:
    """Make the client connect through `new_session`, which honours proxies and certificates.

    discord.py takes no session. It makes its own as it logs in, so that step is replaced.
    """
    http: Any = client.http

    async def static_login(token: str) -> Any:
        http._HTTPClient__session = new_session(ws_response_class=DiscordClientWebSocketResponse)
        http._global_over = asyncio.Event()
        http._global_over.set()
        http.token = token
        return await http.request(Route("GET", "/users/@me"))

    http.static_login = static_login


async def close_http(client: discord.Client) -> None:
    await client.http.close()


def build_guild(client: discord.Client, data: Any, bot_member: Any) -> discord.Guild:
    """Make a server object from API responses, without adding it to the client's cache."""
    guild = discord.Guild(data=data, state=client._connection)
    guild._add_member(discord.Member(data=bot_member, guild=guild, state=client._connection))
    return guild


def channel_flags(channel: discord.abc.GuildChannel) -> int:
    """Return a channel's raw flags. Only some kinds of channel keep them."""
    return int(getattr(channel, "_flags", 0))


def application_flags(value: int) -> discord.ApplicationFlags:
    return discord.ApplicationFlags._from_value(value)
