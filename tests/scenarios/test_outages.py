"""Crashes, restarts, cut connections, refusals and other things that could hold up a room."""

import asyncio

import aiohttp
import pytest

from tests.chaos.oracle import attributed
from tests.chaos.outages import refusing_writes
from tests.scenarios.stage import AGENTS, only_on, team_file
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow


async def test_a_kill_in_mid_stream_resumes_at_that_turn_and_catches_up(stage):
    await stage.start()
    chat, script = stage.chat(), stage.model.script
    half = Reply(["The first half of a thought ", asyncio.Event()])
    stage.model.script = lambda request: half if request.agent == "writer" else script(request)
    await chat.say("@analyst @writer go")
    (preview,) = await until(lambda: [m for m in chat.previews if m.name == "writer"])
    await stage.gateway.kill()

    await chat.say("@analyst are you there?", by="bob")
    stage.model.script = script
    await stage.gateway.start()
    await chat.answered(3)
    assert [name for name, _ in await chat.settled()] == ["analyst", "writer", "analyst"]
    assert (chat.replies[1].id, chat.previews) == (preview.id, [])
    assert "first half" not in attributed(chat.replies[1])[1]
    agents = sorted(request.agent for request in stage.model.requests)
    assert agents == ["analyst", "analyst", "critic", "writer", "writer"]


async def test_a_kill_in_mid_post_leaves_one_copy_and_costs_no_model_call(stage):
    await stage.start(team_file("stream = false"))
    chat = stage.chat()
    await chat.slash("priority critic=9")
    await chat.slash("speaker priority")
    stage.server.fail_next("hang-stored")
    await chat.ask("@analyst go")
    await stage.gateway.restart()
    assert len(await chat.settled()) == len(stage.model.by("analyst")) == 1
    assert await chat.ask("@panel who is first?", 3) == ["critic", "writer", "analyst"]


async def test_a_first_start_answers_nothing_older_but_reads_it(stage):
    chat = stage.chat()
    await chat.say("@writer this was before your time")
    first = await chat.say("the launch is on 9 May")
    await chat.say("are we sure?", by="carol", thread=first)
    await stage.start()
    await chat.ask("@analyst which date?", by="bob", thread=first)
    assert "alice: the launch is on 9 May\ncarol: are we sure?" in stage.model.requests[0].last
    assert [name for name, _ in await chat.settled()] == ["analyst"]


async def test_a_summary_reads_what_was_said_before_we_came(stage):
    chat, other = stage.chat(), stage.chat()
    await chat.say("we chose plan B", by="carol")
    first = await other.say("the launch is on 9 May")
    await other.say("make it June", by="carol", thread=first)
    await stage.start(team_file(limits="catch_up_minutes = 0"))
    await chat.slash("summary")
    await chat.answered(1)
    assert "carol: we chose plan B" in stage.model.requests[0].last
    assert await other.ask("@panel summary", thread=first) == ["manager"]
    assert "alice: the launch is on 9 May\ncarol: make it June" in stage.model.requests[1].last


async def test_a_missed_mention_past_the_age_limit_is_not_answered(stage):
    chat = stage.chat()
    await stage.start(team_file(limits="catch_up_minutes = 0.01"))
    await stage.gateway.kill()
    await chat.say("@analyst long ago")
    await asyncio.sleep(0.6)
    reads = len(stage.server.calls)
    await stage.gateway.start()
    if chat.on_slack:
        # Else catching up may come upon the next task before its event, and find it too old.
        channel = stage.server.id_of(chat.channel)
        await until(
            lambda: any(
                method == "conversations.history" and args["channel"] == channel
                for method, args in stage.server.calls[reads:]
            )
        )
    assert await chat.settled() == []


@only_on("slack+", "discord")
async def test_readiness_fails_while_the_link_is_down_and_nothing_is_missed(stage):
    server = stage.server
    await stage.start()
    chat = stage.chat()
    if server.name == "discord":
        server.gateway.close_with = 4000
        server.gateway.invalidate()
    else:
        server.errors["apps.connections.open"] = "internal_error"
    await server.drop_sockets()
    async with asyncio.timeout(60):
        while (await stage.gateway.get("/readyz"))[0] != 503:
            await asyncio.sleep(0.05)
    assert server.name in (await stage.gateway.get("/readyz"))[1]
    await chat.say("@analyst while the link is down")
    if server.name == "discord":
        server.gateway.close_with = None
    else:
        server.errors.clear()
    await stage.gateway.ready()
    assert [name for name, _ in await chat.settled()] == ["analyst"]


@only_on("slack+", "discord")
async def test_heartbeats_and_another_channel_go_on_while_a_model_call_is_open(stage):
    server, slow, other = stage.server, stage.chat(), stage.chat()
    if not slow.on_slack:
        server.gateway.heartbeat_seconds = 0.1
    await stage.start()

    def beats():
        return server.delivery.pongs if slow.on_slack else server.gateway.heartbeats

    go = slow.hold("analyst")
    await slow.say("@analyst take your time")
    await until(lambda: stage.model.requests)
    for _ in range(3):
        before = beats()
        if slow.on_slack:
            await server.delivery.ping()
        await until(lambda before=before: beats() > before)
    assert await other.ask("@critic and over here?") == ["critic"]
    assert slow.seen == []
    go.set()
    await slow.answered(1)
    if slow.on_slack:
        assert len(server.called("apps.connections.open")) == 1
    else:
        assert (len(server.gateway.identifies), server.gateway.resumes) == (1, 0)


@only_on("slack+")
async def test_a_socket_that_drops_while_catching_up_lets_no_task_overtake_a_missed_one(stage):
    server, chat = stage.server, stage.chat()
    await stage.start()
    await stage.gateway.kill()
    await chat.say("@analyst missed")
    history = server.holds["conversations.history"] = asyncio.Event()
    await stage.gateway.start()
    live = await chat.say("@writer live")
    await until(lambda: live in server.delivery.acks)
    await server.drop_sockets()
    await server.connected()
    history.set()
    await chat.answered(2)
    assert chat.speakers == ["analyst", "writer"]


@only_on("slack+")
async def test_a_crash_while_catching_up_lets_no_task_overtake_a_missed_one(stage):
    server, chat = stage.server, stage.chat()
    await stage.start()
    await stage.gateway.kill()
    await chat.say("@analyst missed")
    history = server.holds["conversations.history"] = asyncio.Event()
    await stage.gateway.start()
    live = await chat.say("@writer live")
    await until(lambda: live in server.delivery.acks)
    await stage.gateway.restart()
    await asyncio.sleep(1)  # The stored task would start at once.
    history.set()
    await chat.answered(2)
    assert [request.agent for request in stage.model.requests] == ["analyst", "writer"]


@only_on("slack+")
async def test_a_second_socket_is_warned_of_and_ours_closes_at_shutdown(stage):
    delivery = stage.server.delivery
    async with (
        aiohttp.ClientSession() as old,
        old.ws_connect(delivery.socket_url(stage.server.url)),
    ):
        await stage.start()
        await stage.gateway.logged("Slack reports 2 connections")
        assert await stage.gateway.terminate() == 0
        await until(lambda: len(delivery.sockets) == 1)


async def test_a_refused_post_is_reported_and_blocks_no_other_channel(stage):
    await stage.start()
    closed, other = stage.chat(), stage.chat()
    if closed.on_slack:
        stage.server.errors["chat.postMessage"] = "restricted_action"
        stage.server.errors["chat.startStream"] = "restricted_action"
    else:
        stage.server.deny("manage_webhooks", "send_messages", channel=closed.channel)
    await closed.say("@analyst go")
    await stage.gateway.logged("The platform refused a post")

    async def explained():
        return "the platform refused the post" in (await closed.slash("why")).text

    await until(explained)  # it is logged before it is committed
    if closed.on_slack:
        stage.server.errors.clear()
    assert await other.ask("@analyst go") == ["analyst"]


async def test_a_finished_reply_and_a_missed_task_outlast_a_full_disk(stage):
    async def blames_the_disk():
        status, text = await stage.gateway.get("/readyz")
        assert status == 503
        return "disk" in text

    await stage.start()
    chat = stage.chat()
    go = chat.hold("analyst")
    await chat.say("@analyst before")
    await until(lambda: stage.model.requests)
    with refusing_writes(stage.gateway):
        go.set()
        await chat.say("@writer meanwhile")
        # On Postgres, the first trial writes may fail on sessions that the outage ended.
        await until(blames_the_disk)
        await asyncio.sleep(2)
        assert chat.replies == []
    await chat.answered(2)
    assert sorted(name for name, _ in await chat.settled()) == ["analyst", "writer"]
    assert len(stage.model.by("analyst")) == 1
    await stage.gateway.ready()


async def test_a_waiting_approval_holds_up_nobody_in_the_channel(stage):
    clerk = '[[agents]]\nname = "clerk"\ntools = ["send_file"]\napprove = ["send_file"]\n'
    await stage.start(team_file("", AGENTS + clerk))
    chat, script = stage.chat(), stage.model.script
    call = Reply(calls=[("send_file", {"name": "a.txt", "text": "A"})])
    stage.model.script = lambda r: call if r.agent == "clerk" and not r.tool_results else script(r)
    await chat.say("@clerk send it")
    [request] = await until(lambda: [message for message in chat.seen if message.buttons])
    assert await chat.ask("@writer for me?", by="bob") == ["writer"]
    assert await chat.ask("@critic meanwhile?") == ["critic"]
    await stage.server.press(request.id, "Approve")
    await until(lambda: any(message.files for message in chat.seen))
    assert chat.speakers == ["writer", "critic", "clerk", "clerk"]


@only_on("slack")
async def test_three_peoples_threads_are_answered_at_once(stage):
    await stage.start()
    chat = stage.chat()
    go = chat.hold("analyst")
    asked = {await chat.say("@analyst go", by=person) for person in ("alice", "bob", "carol")}
    await until(lambda: len(stage.model.requests) == 3)
    go.set()
    await chat.answered(3)
    assert {reply.thread for reply in chat.replies} == asked
