"""Failures and money."""

import asyncio
from math import inf
from os import getcwd

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from panelist.core.chat.messages import Room
from panelist.core.models.choice import PROVIDER_MODELS, describe_team, targets
from panelist.core.models.library import load, traits_of
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team
from tests.servers.model import Reply
from tests.support import clear_of_midnight, until

PRICED = {"model": "openai/gpt-4o-mini"}


def test_which_model_answers(monkeypatch):
    def model(agent=None, **defaults):
        team = Team(agents=[{"name": "a", **(agent or {})}], defaults=defaults)
        return targets(team.agents[0], team)[0].model

    assert model() == "local"
    assert "OPENAI_API_KEY" in describe_team(Team(agents=[{"name": "a"}]))[0]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "x")
    assert model().startswith("anthropic/")
    assert model(model="team/model") == "team/model"
    monkeypatch.setenv("PANELIST_MODEL", "env/model")
    assert model(model="team/model") == "env/model"
    assert model({"model": "own/model"}) == "own/model"


async def test_litellm_knows_each_providers_default():
    await load()
    for key, name in PROVIDER_MODELS.items():
        assert traits_of(name).provider == key.split("_")[0].lower()
        assert traits_of(name).prices or key == "OPENROUTER_API_KEY"
    assert not traits_of("openai/claude-behind-a-proxy").cache_markers


@pytest.mark.parametrize("key", PROVIDER_MODELS)
async def test_each_providers_own_wire_format_gets_the_transcript(rig, monkeypatch, key):
    bodies = []

    async def refuse(request):
        bodies.append(await request.text())
        return web.json_response({"error": {"message": "bad key"}}, status=401)

    app = web.Application()
    app.router.add_post("/{path:.*}", refuse)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv(key, "key-0123456789")
    async with TestServer(app) as server:
        await rig.boot(Team(agents=[{"name": "analyst", "api_base": str(server.make_url("/v1"))}]))
        await rig.ask("@analyst hi")
    [body] = bodies
    assert "Alice: @analyst hi" in body and "Your name is analyst." in body
    assert body.count("cache_control") == (2 if key == "ANTHROPIC_API_KEY" else 0)
    assert f"authentication failed for {PROVIDER_MODELS[key]}" in rig.notices[0]


async def test_the_default_openai_model_answers_over_chat_completions(rig):
    await rig.start(defaults={"model": None, "temperature": 0.2, "tools": [getcwd]})
    assert await rig.ask("@analyst hi") == ["analyst"]


async def test_a_model_that_nobody_knows_stops_the_start(rig):
    with pytest.raises(ConfigError, match=r"model of analyst: .*provider/model"):
        await rig.boot(Team(agents=[{"name": "analyst", "model": "gtp-4"}]))


@pytest.mark.parametrize(
    ("failure", "cause", "calls"),
    [
        (Reply(status=401, error="bad key sk-test-0123456789abcdef"), "API key", 1),
        (Reply(status=404), "no model openai/scripted", 1),
        (Reply(status=429, headers={"Retry-After": "0.01"}), "rate limited", 2),
        (Reply(status=429, headers={"Retry-After": "999"}), "rate limited", 1),
        (Reply(status=503), "server error (503)", 2),
        (Reply(["Half", 0.05], cut=True), "broke off", 2),
        (Reply(["<think>only this</think>"]), "empty", 3),
    ],
)
async def test_a_failing_agent_gets_a_notice_and_the_others_speak(rig, failure, cause, calls):
    await rig.start(defaults={"retries": 1})
    rig.model.script = lambda r: failure if r.agent == "analyst" else "Fine."
    assert await rig.ask("@analyst @writer go") == ["writer"]
    [notice] = rig.notices
    assert notice.startswith("analyst could not answer: ") and cause in notice
    assert "sk-test" not in notice
    assert len(rig.model.by("analyst")) == calls
    assert "could not answer" not in rig.model.by("writer")[0].transcript


async def test_a_stream_that_never_ends_is_cut_off(rig):
    await rig.start([{"name": "analyst", "timeout": 0.5}, "writer"])
    drip = Reply([piece for n in range(9000) for piece in (f"{n} ", 0.02)])
    rig.model.script = lambda r: drip if r.agent == "analyst" else "Fine."
    assert await rig.ask("@analyst @writer go") == ["writer"]
    assert "timed out after 0.5 s" in rig.notices[0]


async def test_a_fallback_model_takes_over(rig):
    await rig.start(defaults={"fallback_models": "openai/spare", "retries": 0})
    rig.model.script = lambda r: "Here." if r.body["model"] == "spare" else Reply(status=500)
    await rig.ask("@analyst go")
    assert (rig.replies, rig.notices) == (["Here."], [])


async def test_an_agent_overrides_the_teams_sampling_and_key(rig, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-0123456789")
    own = {"name": "analyst", "temperature": 0, "max_tokens": 50, "api_key_env": "OTHER_KEY"}
    await rig.start([own, "writer"], defaults={"temperature": 0.9, "top_p": 0.5})
    await rig.ask("@analyst @writer go")
    analyst, writer = (request.body for request in rig.model.requests)
    assert (analyst["temperature"], analyst["top_p"], analyst["max_tokens"]) == (0, 0.5, 50)
    assert writer["temperature"] == 0.9
    assert rig.model.requests[0].headers["Authorization"] == "Bearer other-0123456789"


async def test_a_secret_reaches_no_chat_model_or_database(rig):
    rig.board.preview_interval = 0
    await rig.start()
    rig.model.script = lambda r: Reply(["It is sk-test-01234", 0.1, "56789abcdef."])
    await rig.ask("@analyst is sk-test-0123456789abcdef the key?")
    assert rig.replies == ["It is [secret]."]
    rows = [await rig.store.db.query(f"SELECT * FROM {table}") for table in ("messages", "turns")]
    assert "sk-test" not in f"{rows}{rig.board.previews}{rig.model.requests[0].transcript}"


async def test_the_refusal_names_the_cap_that_was_hit(rig):
    await clear_of_midnight()
    agents = [{"name": "analyst", "daily_dollars": 100}, "writer"]
    await rig.start(agents, defaults=PRICED | {"max_tokens": 10}, limits={"total_dollars": 0.0002})
    for _ in range(8):
        await rig.ask("@analyst @writer go")
    assert 0 < len(rig.replies) < 16
    assert "whole installation ($0.0002, limits.total_dollars)" in rig.notices[0]
    assert "00:00 UTC" in rig.notices[0]
    assert len(rig.notices) <= 8
    spent = await rig.store.db.query("SELECT micros FROM spend WHERE scope = 'total'")
    stored = await rig.store.db.query("SELECT sum(micros) FROM turns")
    assert 0 < spent[0][0] == stored[0][0] <= 200


async def test_a_budget_holds_under_parallel_turns_and_is_in_tokens_without_a_price(rig):
    await clear_of_midnight()
    await rig.start(speaker="debate", defaults={"max_tokens": 1000}, limits={"person_tokens": 3000})
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Mine."])
    await rig.say("@panel go")
    await until(lambda: rig.store.db.query("SELECT 1 FROM turns WHERE state = 'failed'"))
    await until(lambda: len(rig.model.requests) == 2)
    release.set()
    await rig.settled()
    assert len(rig.model.requests) == 2
    assert "one person (3,000 tokens, limits.person_tokens)" in rig.notices[0]
    assert "of 3,000 tokens" in (await rig.command("usage")).text


async def test_a_channels_budget_covers_its_threads(rig):
    await rig.start(defaults=PRICED)
    await rig.command("budget 0")
    assert await rig.ask("@analyst go", room=Room("test", "W", "general", "t")) == []
    assert "this room ($0.00, /panel budget)" in rig.notices[0]
    assert await rig.ask("@analyst go", room=Room("test", "W", "other")) == ["analyst"]


@pytest.mark.parametrize("key", ["tasks_per_minute", "room_queue", "total_queue"])
async def test_a_flood_is_refused_at_once(rig, key):
    await rig.start(limits={key: 2})
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Done."])
    for _ in range(3):
        await rig.say("@analyst go")
    await until(lambda: rig.board.whispers)
    assert f"limits.{key}" in rig.board.whispers[0][1]
    release.set()
    await rig.settled()
    assert len(rig.replies) == 2


async def test_one_busy_room_leaves_calls_for_the_rest(rig):
    await rig.start(speaker="debate", limits={"model_calls": 2, "person_tokens": inf})
    rig.model.script = lambda r: "Quick." if "small" in r.last else Reply([asyncio.Event()])
    await rig.say("@panel big")
    await until(lambda: rig.model.requests)
    assert await rig.ask("@writer small", room=Room("test", "W", "other")) == ["writer"]
    assert len(rig.model.requests) == 2


async def test_check_tries_each_model(rig):
    await rig.start(["analyst", {"name": "writer", "model": "openai/gone"}])
    rig.model.script = lambda r: Reply(status=404) if r.body["model"] == "gone" else "ok"
    findings = {finding.subject: finding.level for finding in await rig.engine.check()}
    assert findings == {"model openai/scripted": "ok", "model openai/gone": "failure"}
