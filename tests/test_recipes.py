"""Runs each team file of docs/recipes.md in a real gateway, on both platforms."""

import json
import re
from pathlib import Path

import aiohttp
import pytest

from tests.scenarios.signing import SECRET, github
from tests.scenarios.stage import staged
from tests.servers.gateway import GatewayProcess
from tests.support import until

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs/recipes.md").read_text("utf-8")
DIGEST, TRIAGE, REVIEW = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(params=["slack+sqlite", "discord+postgres"])
async def stage(request, clock):
    async with staged(request.param, process=GatewayProcess) as stage:
        yield stage


async def start(stage, chat, recipe, bot=""):
    recipe = recipe.replace("C0123456789", stage.server.id_of(chat.channel))
    defaults = '[defaults]\nmodel = "openai/scripted"\napi_base = "MODEL_URL"\n'
    await stage.start(recipe.replace("B0123456789", bot) + defaults)


async def test_a_weekly_digest(stage, clock):
    clock.set("2030-01-07T08:30+01:00")
    chat = stage.chat()
    await start(stage, chat, DIGEST)
    await chat.ask("@writer note that the launch moves to May")
    clock.set("2030-01-07T08:59:59+01:00")
    await chat.answered(2)
    assert chat.replies[1].thread == ""
    assert all(words in stage.model.requests[1].transcript for words in ("last week", "to May"))


async def test_alert_triage(stage):
    chat = stage.chat()
    monitor = "carol" if chat.on_slack else "monitor"  # On Discord, a bot is a user of its own.
    await chat.say("Monitoring is set up.", by=monitor, bot=True)
    await start(stage, chat, TRIAGE, bot=stage.server.id_of(monitor))
    await chat.say("[RESOLVED] db0", by=monitor, bot=True)
    alert = await chat.say("[FIRING] disk full on db1", by=monitor, bot=True)
    await chat.answered(1)
    assert [(reply.name, reply.thread) for reply in chat.seen] == [("analyst", alert)]
    assert "disk full on db1" in stage.model.requests[0].transcript


async def test_a_review_of_each_pull_request(stage):
    chat = stage.chat()
    stage.gateway.environment["PULLS_SECRET"] = SECRET
    await start(stage, chat, REVIEW)
    for action in ("labeled", "opened", "opened"):
        pull = {
            "title": f"Cache the prices ({action})",
            "diff_url": "https://github.com/a/b/7.diff",
        }
        body = json.dumps({"action": action, "pull_request": pull}, separators=(",", ":")).encode()
        url = f"{await until(lambda: stage.gateway.url)}/hooks/pulls"
        async with aiohttp.request("POST", url, data=body, headers=github(body)) as response:
            assert response.status == 200
    assert [name for name, _ in await chat.settled()] == ["critic"]
    assert "Cache the prices (opened)" in stage.model.requests[0].transcript
    assert SECRET not in stage.gateway.log
