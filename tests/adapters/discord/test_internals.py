"""Names each private part of discord.py that the adapter uses, so that an upgrade fails here."""

import inspect
import re

import discord
from discord.gateway import DiscordWebSocket, KeepAliveHandler
from discord.http import Route

from panelist.adapters.discord import internals


def test_the_class_attributes_that_we_set_are_read_by_the_library():
    assert "self.BASE" in inspect.getsource(Route.__init__)
    assert "cls.DEFAULT_GATEWAY" in inspect.getsource(DiscordWebSocket.from_client)
    for switch in ("warn_nacl", "warn_dave"):
        assert f"VoiceClient.{switch}" in inspect.getsource(discord.Client.__init__)


def test_a_new_socket_is_reported_and_keeps_its_heartbeat_thread():
    assert "_connection._update_references(ws)" in inspect.getsource(DiscordWebSocket.from_client)
    assert "self._keep_alive" in inspect.getsource(DiscordWebSocket.__init__)
    assert callable(KeepAliveHandler.stop)


def test_the_methods_that_our_client_overrides():
    launch_shard = inspect.signature(discord.AutoShardedClient.launch_shard)
    assert list(launch_shard.parameters) == ["self", "gateway", "shard_id", "initial"]
    assert list(inspect.signature(discord.Client.dispatch).parameters)[:2] == ["self", "event"]


async def test_the_client_has_a_table_of_parsers_and_an_http_client():
    client = discord.Client(intents=discord.Intents.none())
    assert {"READY", "MESSAGE_CREATE"} <= internals.event_parsers(client).keys()
    assert "_connection.parsers" in inspect.getsource(DiscordWebSocket.from_client)
    await internals.close_http(client)


async def test_a_server_is_built_with_its_member_and_its_channels_flags(server):
    world = server.world
    server.add_channel("ideas", forum=True)
    server.deny("view_channel", channel="ideas")
    guild = internals.build_guild(
        discord.Client(intents=discord.Intents.none()),
        {**world.guild_json(), "channels": world.guild_channels()},
        world.member(world.bot),
    )
    assert guild.get_member(int(world.bot["id"])).name == "Panelist"
    assert internals.channel_flags(guild.get_channel(int(server.id_of("ideas")))) == 1 << 17


def test_application_flags():
    assert internals.application_flags(1 << 19).gateway_message_content_limited


def test_the_login_that_we_replace_does_nothing_else():
    source = inspect.getsource(discord.http.HTTPClient.static_login)
    assigned = set(re.findall(r"self\.(\w+) = ", source))
    assert assigned == {"connector", "__session", "_global_over", "token"}
    assert "ws_response_class=DiscordClientWebSocketResponse" in source
