"""Staying connected, catching up, and refusing requests that Slack did not send."""

import asyncio
import json

import aiohttp
import pytest

from panelist.adapters.slack.adapter import SlackAdapter
from panelist.adapters.slack.api import timestamp
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import ConfigError
from panelist.core.team.policy import Access
from tests.adapters.slack.harness import heard, listening, opened, post_of, room_of, running
from tests.servers.inbox import team_of
from tests.servers.slack import SlackServer
from tests.servers.slack.delivery import SIGNING_SECRET, signed
from tests.servers.slack.server import APP_TOKEN, BOT_TOKEN
from tests.support import until


@pytest.mark.parametrize("loss", ["drop_sockets", "disconnect"])
async def test_it_reconnects_and_reads_what_it_missed(either, inbox, loss):
    async with listening(either, inbox) as adapter:
        either.holds["apps.connections.open"] = allowed = asyncio.Event()
        await getattr(either, loss)()
        await until(lambda: not adapter.ready and not either.delivery.sockets)
        missed = await either.say("@analyst are you there?")
        allowed.set()
        await until(lambda: inbox.catch_ups == 2)
        assert [message.id for message in inbox.missed] == [missed]
        assert (await heard(either, inbox, "again")).text == "again"
        assert len(either.delivery.sockets) == 1
    await until(lambda: not either.delivery.sockets)


async def test_it_outlasts_failures_and_a_closed_http_session(slack, inbox):
    async with listening(slack, inbox) as adapter:
        await adapter._api.session.close()
        for fault in ("500", "drop-stored", "429"):
            slack.fail_next(fault, method="apps.connections.open")
        slack.fail_next("500", 3, method="users.conversations")
        await slack.drop_sockets()
        await until(lambda: inbox.catch_ups == 2)
        assert (await heard(slack, inbox, "hello")).author.name == "alice"


async def test_a_second_connection_is_warned_of(slack, inbox, caplog):
    async with listening(slack, inbox):
        assert "Slack reports" not in caplog.text
        async with listening(slack, inbox):
            await until(lambda: "2 connections" in caplog.text)


@pytest.mark.parametrize(
    ("bot_token", "app_token", "fix"),
    [
        ("xoxb-revoked", APP_TOKEN, "SLACK_BOT_TOKEN.*xoxb-"),
        (APP_TOKEN, APP_TOKEN, "SLACK_BOT_TOKEN.*xoxb-"),
        (BOT_TOKEN, BOT_TOKEN, "SLACK_APP_TOKEN.*connections:write"),
    ],
)
async def test_a_bad_token_is_fatal_and_names_the_fix(slack, inbox, bot_token, app_token, fix):
    adapter = SlackAdapter(bot_token, app_token=app_token, api_url=f"{slack.url}/api")
    with pytest.raises(ConfigError, match=fix):
        await adapter.open(inbox)
        await adapter.listen()
    await adapter.close()


async def test_socket_mode_turned_off_is_fatal(slack, inbox):
    async with opened(slack, inbox) as adapter, running(adapter) as listener:
        await slack.connected()
        await slack.disconnect("link_disabled")
        with pytest.raises(ConfigError, match="turn it on"):
            await listener


async def test_one_way_in_is_needed_and_the_socket_is_preferred(slack, inbox):
    with pytest.raises(ConfigError, match=r"SLACK_APP_TOKEN.*SLACK_SIGNING_SECRET"):
        SlackAdapter(BOT_TOKEN, signing_secret=" ")
    both = {"app_token": APP_TOKEN, "signing_secret": SIGNING_SECRET}
    adapter = SlackAdapter(BOT_TOKEN, api_url=f"{slack.url}/api/", **both)
    await adapter.open(inbox)
    async with running(adapter):
        await until(lambda: slack.delivery.sockets)
    await adapter.close()


async def test_http_takes_only_fresh_signed_requests_of_a_sane_size(inbox):
    event = {"type": "message", "channel": "C1", "user": "U1", "text": "hi", "ts": "1.000001"}
    body = json.dumps({"type": "event_callback", "event": event}).encode()
    huge = body + b" " * 2**20
    challenge = b'{"type": "url_verification", "challenge": "c4"}'

    async with SlackServer(http=True) as slack, aiohttp.ClientSession() as session:

        async def send(data, headers):
            headers = {**headers, "Content-Type": "application/json"}
            async with session.post(slack.delivery.request_url, data=data, headers=headers) as r:
                return r.status, await r.text()

        async with opened(slack, inbox) as adapter:
            assert (await send(body, signed(body)))[0] == 503
            async with running(adapter):
                for data, headers, status in [
                    (body, {}, 401),
                    (challenge, {}, 401),
                    (body, signed(body, secret="another"), 401),
                    (body, signed(body, age=301), 401),
                    (body + b" ", signed(body), 401),
                    (b"\xff", signed(b"\xff"), 401),
                    (huge, signed(huge), 413),
                    (b"{broken", signed(b"{broken"), 400),
                ]:
                    assert (await send(data, headers))[0] == status
                assert inbox.live == []
                assert json.loads((await send(challenge, signed(challenge)))[1]) == {
                    "challenge": "c4"
                }
                assert (await send(body, signed(body)))[0] == 200
    assert [message.text for message in inbox.live] == ["hi"]


@pytest.mark.parametrize("http", [False, True])
@pytest.mark.parametrize("harsh", [False, True])
async def test_catching_up_reads_channels_threads_and_direct_messages_in_order(inbox, http, harsh):
    async with SlackServer(http=http, harsh=harsh, redelivers_after_outage=False) as slack:
        ancient = await slack.say("a thread that we know, pages back")
        old = [await slack.say(f"old {n}") for n in range(220)][-1]
        inbox.since, inbox.rooms = now() + 1, [room_of(slack, ancient)]
        inbox.team = team_of("analyst", access=Access(deny_channels=slack.id_of("random")))
        await asyncio.sleep(0.002)
        missed = [await slack.say("new")]
        for thread in (ancient, old, missed[0], ""):
            missed.append(await slack.say("reply", thread=thread))
        missed += [await slack.say(f"more {n}", thread=old) for n in range(20)]
        direct = await slack.say("psst", channel="dm")
        await slack.say("not for us", channel="random")
        await slack.edit(old, "reworded")
        async with listening(slack, inbox):
            pass
    found = [m for m in inbox.missed if not m.direct]
    assert sorted(m.id for m in found) == missed
    for room in {m.room for m in found}:
        ids = [m.id for m in found if m.room == room]
        assert ids == sorted(ids)
    assert [(m.id, m.author.name) for m in inbox.missed if m.direct] == [(direct, "alice")]
    assert inbox.changes == [("edited", "", old, "reworded")]


async def test_catching_up_falls_back_on_recent_rooms_and_passes_a_refusal(slack, inbox):
    slack.errors["users.conversations"] = "missing_scope"
    slack.add_channel("left", member=False)
    inbox.rooms = [room_of(slack, channel="left"), room_of(slack, "1.000001"), room_of(slack)]
    missed = await slack.say("hello")
    async with listening(slack, inbox):
        assert [message.id for message in inbox.missed] == [missed]


async def test_catching_up_skips_what_it_stored_before_but_never_a_gap(slack, inbox):
    inbox.since -= 60 * SECOND
    channel, author = slack.id_of("general"), slack.id_of("alice")
    for text, age in (("old", 40), ("newest", 20)):
        wire = {"text": text, "user": author, "ts": timestamp(now() - age * SECOND)}
        slack.space.add_message(channel, wire)
    async with listening(slack, inbox):
        assert [message.text for message in inbox.missed] == ["old", "newest"]
        slack.space.add_message(channel, {"text": "its event was lost", "user": author})
        await heard(slack, inbox, "live")
    inbox.missed.clear()
    async with listening(slack, inbox):
        assert [m.text for m in inbox.missed] == ["newest", "its event was lost", "live"]


async def test_catching_up_spends_no_call_on_a_thread_with_nothing_new(inbox):
    async with SlackServer(harsh=False, redelivers_after_outage=False) as slack:
        ours, quiet, busy = [await slack.say("task") for _ in range(3)]
        async with opened(slack) as adapter:
            await adapter.post(post_of(slack, adapter, "Answer.", ours))
        for thread in (quiet, busy):
            await slack.say("reply", thread=thread)
        a_minute_on = f"{float(busy) + 60:.6f}"
        await slack.say("later", thread=busy, ts=a_minute_on)
        inbox.rooms = [room_of(slack, thread) for thread in (ours, quiet, busy)]
        for _ in range(2):
            async with listening(slack, inbox):
                pass
    read = [args["ts"] for args in slack.called("conversations.replies")]
    assert sorted(read) == [quiet, busy, busy]


async def test_a_thread_that_cannot_be_read_holds_up_nothing_and_is_tried_again(slack, inbox):
    ids = [await slack.say("hello", channel=name) for name in ("general", "random")]
    slack.errors["conversations.replies"] = "internal_error"
    late = await slack.say("in a thread", thread=ids[0])
    async with opened(slack, inbox) as adapter, running(adapter):
        await until(lambda: len(slack.called("conversations.replies")) >= 3)
        assert {message.id for message in inbox.missed} == set(ids)
        del slack.errors["conversations.replies"]
        await until(lambda: late in {message.id for message in inbox.missed})
