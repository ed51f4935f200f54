"""The adapter stays connected, and refuses requests that Slack did not send."""

import asyncio
import json

import aiohttp
import pytest

from panelist.adapters.slack.adapter import SlackAdapter
from panelist.core.support.errors import ConfigError
from tests.adapters.slack.harness import heard, listening, opened, running
from tests.servers.proxy import ProxyServer
from tests.servers.slack import SlackServer
from tests.servers.slack.delivery import SIGNING_SECRET, signed
from tests.servers.slack.server import APP_TOKEN, BOT_TOKEN
from tests.support import until


@pytest.mark.parametrize("harsh", [False, True])
@pytest.mark.parametrize("repeats", [False, True])
async def test_it_reconnects_and_reads_what_it_missed(inbox, harsh, repeats):
    server = SlackServer(harsh=harsh, read_lag=0, redelivers_after_outage=repeats)
    async with server as slack:
        async with listening(slack, inbox) as adapter:
            slack.holds["apps.connections.open"] = allowed = asyncio.Event()
            await slack.drop_sockets()
            await until(lambda: not adapter.ready and not slack.delivery.sockets)
            missed = await slack.say("@analyst are you there?")
            allowed.set()
            await until(lambda: inbox.catch_ups == 2 and adapter.caught_up)
            # An event that Slack repeats does not wait for the background read. It may have its
            # room read once more, and the core drops the second copy.
            expected = [[missed], [missed, missed]] if repeats else [[missed]]
            assert [message.id for message in inbox.missed] in expected
            assert (await heard(slack, inbox, "again")).text == "again"
            assert len(slack.delivery.sockets) == 1
        await until(lambda: not slack.delivery.sockets)


@pytest.mark.slow
async def test_it_outlasts_failures_and_a_closed_http_session(slack, inbox):
    async with listening(slack, inbox) as adapter:
        await adapter._api.session.close()
        for fault in ("500", "drop-stored", "429"):
            slack.fail_next(fault, method="apps.connections.open")
        slack.fail_next("500", 3, method="users.conversations")
        await slack.drop_sockets()
        await until(lambda: inbox.catch_ups == 2 and adapter.caught_up)
        assert (await heard(slack, inbox, "hello")).author.name == "alice"


@pytest.mark.slow
@pytest.mark.parametrize("reason", ["warning", "refresh_requested"])
async def test_a_refresh_has_no_gap_and_reads_no_history(slack, inbox, reason, caplog):
    async with listening(slack, inbox) as adapter:
        [old] = slack.delivery.sockets
        slack.calls.clear()
        slack.holds["apps.connections.open"] = allowed = asyncio.Event()
        await slack.disconnect(reason)
        await until(lambda: slack.called("apps.connections.open"))
        await heard(slack, inbox, "on the old socket")
        allowed.set()
        await until(lambda: old not in slack.delivery.sockets)
        await heard(slack, inbox, "on the new socket")
        assert (adapter.ready, len(slack.delivery.sockets)) == (True, 1)
    assert (inbox.catch_ups, slack.called("conversations.history")) == (1, [])
    assert "Slack reports" not in caplog.text


async def test_a_refresh_that_comes_too_late_is_caught_up(slack, inbox):
    async with listening(slack, inbox) as adapter:
        slack.holds["apps.connections.open"] = allowed = asyncio.Event()
        await slack.disconnect()
        await slack.drop_sockets()
        await until(lambda: not adapter.ready)
        missed = await slack.say("@analyst are you there?")
        allowed.set()
        await until(lambda: [message.id for message in inbox.missed] == [missed])


@pytest.mark.slow
@pytest.mark.parametrize("error", ["team_added_to_org", "org_login_required", "not_yet_invented"])
async def test_only_a_token_error_ends_the_reconnecting(slack, inbox, error):
    async with opened(slack, inbox) as adapter, running(adapter) as listener:
        slack.errors["apps.connections.open"] = error
        await slack.drop_sockets()
        await until(lambda: slack.refusals)
        del slack.errors["apps.connections.open"]
        await slack.connected()
        slack.errors["apps.connections.open"] = "token_revoked"
        await slack.drop_sockets()
        with pytest.raises(ConfigError, match="SLACK_APP_TOKEN"):
            await listener


async def test_calls_the_socket_and_files_all_go_through_the_proxy(slack, inbox, monkeypatch):
    async with ProxyServer() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        async with listening(slack, inbox) as adapter:
            message = await heard(slack, inbox, "look", files=[("a.txt", "text/plain", b"a")])
            await adapter._api.session.close()
            assert await adapter.download(message.attachments[0], 10) == b"a"
            await proxy.__aexit__()
            await until(lambda: not adapter.ready)
        assert proxy.saw("/api/auth.test")
        assert proxy.saw("/files/")

        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        async with listening(slack, inbox):
            await heard(slack, inbox, "without the proxy, which is down")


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
