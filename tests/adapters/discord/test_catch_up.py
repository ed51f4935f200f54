"""Reading what was said while Panelist was away."""

import asyncio

import pytest

from panelist.adapters.discord.directory import id_at
from panelist.core.support.clock import SECOND, now
from tests.adapters.discord.rig import Rig
from tests.servers.discord import DiscordServer
from tests.servers.inbox import team_of
from tests.support import until


def missed_ids(rig):
    return [message.id for message in rig.inbox.missed]


def texts(rig):
    return [message.text for message in rig.inbox.messages]


async def test_a_new_session_catches_up(rig, server):
    await rig.listen()
    server.gateway.invalidate()
    missed = await rig.heard("never replayed")
    assert missed_ids(rig) == [missed.id]
    assert (await rig.heard("live again")).id not in missed_ids(rig)


async def test_catching_up_reads_only_where_something_happened(rig, server):
    for name in ("denied", "hidden"):
        server.add_channel(name)
        server.channel(name).last_message_id = str(1 << 62)
    server.deny("view_channel", channel="hidden")
    rig.inbox.team = team_of("analyst", access={"deny_channels": server.id_of("denied")})
    await server.say("too old", channel="random")
    first = await server.say("too old")
    closed = server.private_thread()
    await asyncio.sleep(0.01)
    rig.inbox.since = now()
    said = []
    for n in range(110):
        said.append(await server.say(f"@analyst {n}", thread=first if n % 20 == 0 else ""))
    said.append(await server.say("then archived", thread=closed))
    server.archive(closed)
    direct = await server.say("psst", channel="dm")
    rig.inbox.rooms = [rig.room("dm"), rig.room(thread=closed)]

    await rig.listen()
    assert [id for id in missed_ids(rig) if id != direct] == said
    assert direct in missed_ids(rig)
    assert next(m for m in rig.inbox.messages if m.id == said[1]).author.admin
    read = {call.path.split("/")[2] for call in server.called("GET /channels/*/messages")}
    assert read == {server.id_of("general"), first, closed, server.channel("dm").id}
    assert server.refusals == []


async def test_catching_up_includes_the_millisecond_that_it_starts_from(rig, server):
    rig.inbox.since += SECOND
    await server.say("on the dot", id=str(id_at(rig.inbox.since)))
    await rig.listen()
    assert texts(rig) == ["on the dot"]


async def test_missed_messages_come_before_live_ones(rig, server):
    await server.say("missed")
    server.fail_next("500", on=f"GET /channels/{server.id_of('general')}/messages")
    listening = asyncio.create_task(rig.listen())
    await server.connected()
    live = await rig.heard("live")
    await listening
    assert texts(rig) == ["missed", "live"]
    assert live.id not in missed_ids(rig)


async def test_an_old_event_that_comes_again_hides_no_missed_message(rig, server):
    old = await server.say("old")
    await server.say("missed")
    server.fail_next("500", on=f"GET /channels/{server.id_of('general')}/messages")
    listening = asyncio.create_task(rig.listen())
    await server.connected()
    await server.redeliver(old)
    await rig.heard("live")
    await listening
    assert list(dict.fromkeys(texts(rig))) == ["old", "missed", "live"]


@pytest.mark.slow
async def test_history_that_fails_holds_up_no_live_message_and_is_read_later(rig, server):
    await server.say("missed")
    server.fail_next("500", 4, on=f"GET /channels/{server.id_of('general')}/messages")
    listening = asyncio.create_task(rig.listen())
    await server.connected()
    await rig.heard("live")
    await listening
    await until(lambda: "missed" in texts(rig))


async def test_a_server_back_from_an_outage_is_caught_up(rig, server):
    await rig.listen()
    server.gateway.emit("GUILD_DELETE", {"id": server.world.guild_id, "unavailable": True})
    unheard = server.world.new_message(server.channel("general"), server.world.user("bob"), "hi")
    server.gateway.emit("GUILD_CREATE", server.world.guild_create())
    await until(lambda: missed_ids(rig) == [unheard["id"]])


async def test_catching_up_allows_for_a_slow_clock_at_discord():
    async with DiscordServer(clock_skew=-300) as server:
        rig = Rig(server)
        await server.say("missed")
        await rig.listen()
        assert texts(rig) == ["missed"]
        await rig.close()


async def test_a_live_message_waits_only_for_its_own_channel(rig, server):
    for number in range(30):
        server.add_channel(f"busy{number}")
    await server.say("missed")
    for number in range(30):
        await server.say("later", channel=f"busy{number}")
    rig.inbox.rooms = [rig.room("busy0")]
    # These take up every reader, and never end.
    stuck = ["busy0", "busy29", "busy28", "busy27"]
    for name in stuck:
        server.fail_next("hang-stored", on=f"GET /channels/{server.id_of(name)}/messages")
    rig.listening = asyncio.create_task((await rig.open()).listen())
    await until(lambda: len(server.called("GET /channels/*/messages")) == 4)
    await rig.heard("live")
    assert texts(rig) == ["missed", "live"]
    read = {call.path.split("/")[2] for call in server.called("GET /channels/*/messages")}
    assert read >= {server.id_of(name) for name in stuck}
