"""`panelist run` as a process, against both loopback platforms."""

import asyncio
import json
import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers.discord import DiscordServer
from tests.servers.gateway import GatewayProcess
from tests.servers.model import Reply
from tests.servers.slack import SlackServer
from tests.support import until

pytestmark = pytest.mark.slow


def team(model, *names):
    agents = "".join(f'[[agents]]\nname = "{name}"\n' for name in names)
    defaults = f'model = "openai/gpt-4o-mini"\napi_base = "{model.url}"\nretries = 0'
    return f"stream = false\n[defaults]\n{defaults}\n{agents}"


def replies(platform):
    return [(seen.name, seen.text) for seen in platform.seen() if seen.name]


async def series(gateway):
    families = text_string_to_metric_families((await gateway.get("/metrics"))[1])
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.fixture
async def slack():
    async with SlackServer(rate_limits=False) as server:
        yield server


@pytest.fixture
async def discord():
    async with DiscordServer(rate_limits=False) as server:
        yield server


async def test_a_day_in_the_life(model, slack, discord):
    """One process for what needs none of its own: both platforms, metrics, logs, reload, lock."""
    model.script = lambda request: (
        Reply(status=429) if "overload" in request.last else f"confidential {request.agent}"
    )
    environment = {
        **slack.environment(),
        **discord.environment(),
        "PANELIST_LOG_FORMAT": "json",
        "PANELIST_LOG_LEVEL": "debug",
    }
    async with GatewayProcess(team(model, "analyst"), environment) as gateway:
        assert await gateway.get("/healthz") == (200, "ok\n")
        for platform in (slack, discord):
            await platform.say("@analyst confidential question")
        await until(lambda: replies(slack) and replies(discord))
        assert replies(slack) == replies(discord) == [("analyst", "confidential analyst")]

        await slack.say("@analyst overload", channel="random")
        await until(lambda: slack.seen("random"))
        counted = await series(gateway)
        assert all(name.startswith("panelist_") for name, *_ in counted)
        assert counted["panelist_turns_total", "discord", "written"] == 1
        assert counted["panelist_turns_total", "slack", "failed"] == 1
        assert counted["panelist_rate_limited_total", "model"] == 1
        assert counted["panelist_first_word_seconds_count",] == 2
        assert counted["panelist_tokens_total", "reply", "openai/gpt-4o-mini"] >= 12
        assert counted["panelist_cost_dollars_total", "openai/gpt-4o-mini"] > 0
        assert counted["panelist_platform_up", "slack"] == 1

        gateway.team_file.write_text(team(model, "analyst") + "promt = 1")
        await gateway.logged("keeping the old team: panelist.toml: agent analyst: promt")
        gateway.team_file.write_text(team(model, "analyst", "poet"))
        await gateway.logged("reloaded panelist.toml: analyst, poet")
        await discord.say("@poet a line")
        await until(lambda: ("poet", "confidential poet") in replies(discord))

        second = GatewayProcess(None, environment, folder=gateway.folder, ready=False)
        async with second:
            assert await second.exited() == 2
            assert second.log.count("\n") == 1
            assert "another gateway is already running" in second.log

        assert await gateway.terminate() == 0
        records = [json.loads(line) for line in gateway.log.splitlines()]
        assert any(r["message"].startswith("Model: openai/gpt-4o-mini") for r in records)
        assert any(r.get("room", "").startswith("slack:") and r.get("task") for r in records)
        assert not any("traceback" in record for record in records)
        assert "confidential" not in gateway.log


async def test_sigterm_stops_intake_and_lets_the_discussion_end(model):
    go = asyncio.Event()
    model.script = lambda request: Reply([go, f"from {request.agent}"])
    async with (
        SlackServer(http=True, rate_limits=False) as slack,
        GatewayProcess(team(model, "analyst", "writer"), slack.environment()) as gateway,
    ):
        await slack.say("@analyst @writer go")
        await until(lambda: model.requests)
        assert (await series(gateway))["panelist_queue_depth",] == 1
        gateway.signal(signal.SIGTERM)
        await gateway.logged("stopping")
        assert (await gateway.get("/healthz"))[0] == 200
        assert (await gateway.get("/readyz"))[0] == 503
        go.set()
        assert await gateway.exited() == 0
        assert replies(slack) == [("analyst", "from analyst"), ("writer", "from writer")]


async def test_a_second_signal_cuts_the_wait_and_the_next_start_resumes(model, discord):
    model.script = lambda _: Reply([asyncio.Event()])
    async with GatewayProcess(team(model, "analyst"), discord.environment()) as gateway:
        await discord.say("@analyst go")
        await until(lambda: model.requests)
        gateway.signal(signal.SIGINT)
        await gateway.logged("stopping")
        assert await gateway.terminate() == 0
        assert "Traceback" not in gateway.log
        model.script = lambda _: "at last"
        await gateway.start()
        assert await until(lambda: replies(discord)) == [("analyst", "at last")]


async def test_a_refused_platform_stops_alone(model, slack, discord):
    environment = {**slack.environment(), **discord.environment(), "DISCORD_TOKEN": "not.the.token"}
    async with GatewayProcess(team(model, "analyst"), environment, ready=False) as gateway:
        await gateway.logged("discord stopped")
        await gateway.logged("ready on slack")
        assert "DISCORD_TOKEN" in gateway.log
        status, body = await gateway.get("/readyz")
        assert (status, json.loads(body)["platforms"]) == (
            503,
            {"slack": "up", "discord": "stopped"},
        )
        await slack.say("@analyst still there?")
        await until(lambda: replies(slack))


async def test_it_exits_with_2_when_no_platform_is_left(model, discord):
    environment = {**discord.environment(), "DISCORD_TOKEN": "not.the.token"}
    async with GatewayProcess(team(model, "analyst"), environment, ready=False) as gateway:
        assert await gateway.exited() == 2
        assert "DISCORD_TOKEN" in gateway.log.splitlines()[-1]
        assert "Traceback" not in gateway.log
        assert "not.the.token" not in gateway.log
