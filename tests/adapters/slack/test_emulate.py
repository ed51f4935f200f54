"""The adapter against `emulate`, a Slack simulator by Vercel Labs. It has no events or streams."""

import asyncio
import json
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from slack_sdk.web.async_client import AsyncWebClient

from panelist.adapters.slack.adapter import SlackAdapter
from panelist.adapters.slack.manifest import SCOPES
from panelist.core.adapter import Refused
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Part, Post
from panelist.core.support.clock import now
from tests.adapters.slack.harness import ANALYST
from tests.servers.ports import free_port
from tests.support import require, until

pytestmark = pytest.mark.slow
TOOLS = Path(__file__).parents[3] / ".ci/tools"
BOT_TOKEN, ALICE_TOKEN = "xoxb-emulated-bot", "xoxp-emulated-alice"
APP = {"client_id": "1.2", "client_secret": "s", "name": "Panelist", "redirect_uris": []}
SEED = {
    "users": [{"name": "alice", "real_name": "Alice", "is_admin": True}],
    "channels": [{"name": "plans"}],
    "oauth_apps": [{**APP, "bot_name": "panel", "scopes": list(SCOPES)}],
    "tokens": [
        {"token": BOT_TOKEN, "user": "panel", "scopes": list(SCOPES)},
        {"token": ALICE_TOKEN, "user": "alice", "scopes": list(SCOPES)},
    ],
    "strict_scopes": True,
}


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
async def api_url(tmp_path):
    program = TOOLS / "emulate/node_modules/.bin/emulate"
    require(program.exists(), "emulate; run .ci/setup/slack.sh")
    port = free_port()
    (tmp_path / "seed.json").write_text(json.dumps({"slack": SEED}))
    options = f"--service slack --seed seed.json --port {port} --base-url http://127.0.0.1:{port}"
    command = [TOOLS / "node24/bin/node", program, "start", *options.split()]
    process = await asyncio.create_subprocess_exec(
        *command, cwd=tmp_path, stdout=subprocess.DEVNULL
    )
    try:
        await until(lambda: accepts(port))
        yield f"http://127.0.0.1:{port}/api/"
    finally:
        process.kill()
        await process.wait()


async def test_a_thread_from_task_to_replies(api_url, inbox):
    client = AsyncWebClient(ALICE_TOKEN, api_url)

    async def alice(method, **form):
        return (await client.api_call(method, data=form)).data

    [channel] = (
        c["id"] for c in (await alice("conversations.list"))["channels"] if c["name"] == "plans"
    )
    first = (await alice("chat.postMessage", channel=channel, text="Launch on 9 May"))["ts"]
    task = (await alice("chat.postMessage", channel=channel, thread_ts=first, text="When?"))["ts"]
    room = Room("slack", (await alice("auth.test"))["team_id"], channel, first)

    adapter = SlackAdapter(BOT_TOKEN, signing_secret="unused", api_url=api_url)
    await adapter.open(inbox)
    try:
        [earlier] = await adapter.earlier(room, task, 10)
        assert (earlier.text, earlier.room, earlier.author.admin) == (
            "Launch on 9 May",
            room.top,
            True,
        )
        assert earlier.author.name.lower() == "alice"

        await adapter.activity(room, task, None)
        post = Post(room, "k1", ANALYST, Part("9 May."), "9 May.", asker=earlier.author.id)
        with pytest.raises(Refused):
            await adapter.preview(post, None)
        id = await adapter.post(post)
        await adapter.remove(room, await adapter.post(post))
        assert await adapter.find(post, now(), frozenset()) == [id]
        assert await adapter.find(replace(post, key="k2"), now(), frozenset()) == []

        long = replace(post, key="k3", part=Part("It begins.", file="It begins. It ends."))
        await adapter.finish(long, await adapter.post(long))
        await adapter.finish(replace(post, part=Part("10 May.")), id)
        thread = (await alice("conversations.replies", channel=channel, ts=first))["messages"]
    finally:
        await adapter.close()

    _, asked, reply, opening, upload = thread
    assert [reaction["name"] for reaction in asked["reactions"]] == ["eyes"]
    assert (reply["username"], reply["icon_emoji"]) == ("Analyst", ":fox_face:")
    assert reply["text"].startswith("*Analyst") and reply["text"].endswith("10 May.")
    assert (opening["text"], upload["files"][0]["size"]) == ("It begins.", 19)
