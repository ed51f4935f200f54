from os import getcwd

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from panelist.core.models.choice import PROVIDER_MODELS
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team


@pytest.mark.slow
async def test_each_providers_default_has_a_price_and_a_window(client):
    for key, name in PROVIDER_MODELS.items():
        traits = (await client.route(model=name)).traits
        assert traits.provider == key.split("_")[0].lower()
        assert traits.prices and not traits.guessed
    assert not (await client.route(model="openai/claude-behind-a-proxy")).traits.cache_markers


@pytest.mark.slow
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


@pytest.mark.slow
async def test_a_model_that_nobody_knows_stops_the_start(rig):
    with pytest.raises(ConfigError, match=r"model of analyst: .*provider/model"):
        await rig.boot(Team(agents=[{"name": "analyst", "model": "gtp-4"}]))
