"""Logging in and staying connected."""

import asyncio
import threading

import pytest

from panelist.adapters.discord.connection import LoginPace
from panelist.core.adapter import RetryLater
from panelist.core.support.errors import ConfigError
from tests.adapters.discord.rig import Rig
from tests.servers.discord import DiscordServer
from tests.servers.proxy import ProxyServer
from tests.support import until


def missed_ids(rig):
    return [message.id for message in rig.inbox.missed]


async def test_a_cut_socket_resumes_with_nothing_lost(rig, server):
    adapter = await rig.listen()
    await server.drop_sockets()
    await rig.heard("during the cut")
    await until(lambda: adapter.ready)
    assert (server.gateway.resumes, len(server.gateway.identifies)) == (1, 1)
    assert missed_ids(rig) == []


async def test_shards_follow_discords_advice(rig, server):
    server.gateway.shards = 3
    adapter = await rig.listen()
    await until(lambda: adapter.ready)
    await rig.heard("in the server")
    await rig.heard("direct", channel="dm")
    assert [shard for _, shard in server.gateway.identifies] == [[0, 3], [1, 3], [2, 3]]


async def test_shards_spread_over_processes(rig, server):
    rigs = [rig, Rig(server)]
    for shard, each in enumerate(rigs):
        await each.listen(shard_ids=[shard], shard_count=2)
    owner = (int(server.world.guild_id) >> 22) % 2
    await rigs[owner].heard("in the server")
    await rigs[0].heard("direct", channel="dm")
    assert sum(len(each.inbox.messages) for each in rigs) == 2
    await rigs[1].close()


@pytest.mark.parametrize("options", [{"shard_ids": [0]}, {"shard_ids": [2], "shard_count": 2}])
async def test_impossible_shards(server, options):
    with pytest.raises(ConfigError, match="shard count"):
        server.adapter(**options)


@pytest.mark.parametrize(
    ("code", "fix"), [(4004, "reset the token"), (4011, "shard"), (4014, "Message Content")]
)
async def test_a_fatal_close_gives_the_fix_after_one_try(rig, server, code, fix):
    server.gateway.close_with = code
    adapter = await rig.open()
    with pytest.raises(ConfigError, match=fix):
        await adapter.listen()
    assert len(server.gateway.identifies) == 1
    assert not adapter.ready


async def test_a_wrong_token(rig, server):
    adapter = server.adapter()
    server.token = "another"
    with pytest.raises(ConfigError, match="DISCORD_TOKEN"):
        await adapter.open(rig.inbox)
    await adapter.close()


async def test_a_token_that_no_header_can_hold(rig, server):
    server.token = "one\ntwo"
    with pytest.raises(ConfigError, match="copy it again"):
        await rig.open()


@pytest.mark.slow
async def test_an_api_that_is_down_is_worth_a_retry(rig):
    async with DiscordServer() as stopped:
        adapter = stopped.adapter()
    with pytest.raises(RetryLater, match="cannot connect"):
        await adapter.open(rig.inbox)
    await adapter.close()


@pytest.mark.slow
async def test_start_up_outlasts_a_failing_gateway(rig, server, caplog):
    server.fail_next("404", on="GET /gateway/bot")
    working, server.gateway.url = server.gateway.url, server.gateway.url + "nowhere"
    listening = asyncio.create_task(rig.listen())
    await until(lambda: "Failed to connect" in caplog.text)
    server.gateway.url = working
    await listening
    await rig.heard("hello")


@pytest.mark.slow
async def test_a_gateway_that_ends_every_session_draws_no_storm(rig, server, caplog):
    server.gateway.close_with = 4000
    rig.listening = asyncio.create_task((await rig.open()).listen())
    await until(lambda: "too many logins" in caplog.text)
    assert len(server.gateway.identifies) == 15


def test_a_day_of_failures_stays_below_the_limit():
    seconds, starts = 0.0, 0
    pace = LoginPace(clock=lambda: seconds)
    while (seconds := seconds + pace.delay(0)) < 86_400:
        pace.count_login(0)
        starts += 1
    assert 400 < starts <= 840


async def test_a_crash_loop_stops_short_of_the_limit(rig, server, caplog):
    server.gateway.starts_left = 5
    rig.listening = asyncio.create_task((await rig.open()).listen())
    await until(lambda: "waiting 3600 s" in caplog.text)
    assert server.gateway.identifies == []


async def test_hanging_up_closes_the_socket(rig, server):
    adapter = await rig.listen()
    assert adapter.ready
    await rig.hang_up()
    await until(lambda: not server.gateway.links)
    assert not adapter.ready


@pytest.mark.parametrize("moment", ["connected", "first handshake", "later handshake"])
async def test_no_heartbeat_thread_outlives_the_adapter(rig, server, moment):
    earlier = set(threading.enumerate())

    def beating():
        return [t for t in set(threading.enumerate()) - earlier if "keep-alive" in t.name]

    # A thread that nobody stops then sleeps on, and cannot end by failing to send.
    server.gateway.heartbeat_seconds = 3600
    adapter = await rig.open()
    pace = adapter.connection.pace
    rig.listening = asyncio.create_task(adapter.listen())
    if moment != "first handshake":
        await until(lambda: adapter.ready)
    if moment != "connected":
        # The IDENTIFY that follows the next HELLO has to wait its turn.
        greeted = server.gateway.heartbeats
        before = set(server.gateway.links)
        pace.delay = lambda shard: 29 if server.gateway.links - before else 0
        server.gateway.invalidate()
        await until(lambda: server.gateway.heartbeats > greeted)
    assert beating()
    await rig.close()
    await until(lambda: not beating())


async def test_the_api_and_the_gateway_are_reached_through_the_proxy(rig, server, monkeypatch):
    async with ProxyServer() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        await rig.listen()
        await rig.heard("hello")
        assert sum("/users/@me " in head for head in proxy.requests) == 2
        (link,) = server.gateway.links
    # The socket dies with the proxy, so it ran through it.
    await until(lambda: link not in server.gateway.links)
