"""The contract of a back end. Every test runs on the direct one and through litellm."""

import asyncio

import pytest

from panelist.core.models.direct_backend import DirectBackend
from panelist.core.models.failures import ModelFailure
from panelist.core.models.types import ModelRequest, ToolSpec, Usage
from tests.core.models.conftest import KEY, MESSAGES
from tests.servers.model import Reply
from tests.servers.ports import free_port
from tests.servers.providers import OpenAI, OpenRouter, Vllm
from tests.support import until

WEATHER = ToolSpec("weather", "Gives the weather.", {"type": "object", "properties": {}})


@pytest.fixture
async def openai(serve, backend):
    server = await serve(OpenAI)
    server.settings["backend"] = backend
    return server


@pytest.fixture
async def own(serve, backend):
    server = await serve(Vllm)
    server.settings["backend"] = backend
    return server


async def test_the_setting_chooses_the_back_end(client, own, backend):
    route = await client.route(**own.settings)
    assert isinstance(route.backend, DirectBackend) is (backend == "auto")


async def test_text_arrives_as_it_is_written(client, openai):
    seen = asyncio.Event()
    openai.script = lambda r: Reply(["Grüß ", seen, "dich 👋"])
    calling = asyncio.create_task(client.call(**openai.settings))
    await until(lambda: client.shown == ["Grüß "], 60)
    seen.set()
    completion = await calling
    assert (completion.text, completion.cut_short) == ("Grüß dich 👋", False)
    assert (completion.usage.reply_tokens, completion.usage.dollars) == (3, None)
    assert openai.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert openai.requests[0].wire["model"] == "gpt-5.4-mini"


async def test_tool_calls_are_put_together(client, openai):
    openai.script = lambda r: Reply(calls=[("weather", {"city": "Oslo"}), ("weather", {})])
    request = ModelRequest(MESSAGES, [WEATHER], tool_choice="required")
    completion = await client.call(request, **openai.settings)
    assert [(call.id, call.name, call.arguments) for call in completion.calls] == [
        ("call_1", "weather", '{"city": "Oslo"}'),
        ("call_2", "weather", "{}"),
    ]
    assert openai.requests[0].wire["tools"] == [WEATHER.declaration]
    assert openai.requests[0].wire["tool_choice"] == "required"


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"temperature": 0.2}, {"temperature": 0.2, "max_completion_tokens": 4096}),
        ({"reasoning": "off", "top_p": 0.5}, {"reasoning_effort": "none", "top_p": 0.5}),
        (
            {"reasoning": "low", "temperature": 0.2},
            {"reasoning_effort": "low", "temperature": None, "max_completion_tokens": 8192},
        ),
        ({"reasoning": "high", "max_tokens": 900}, {"max_completion_tokens": 900}),
        ({"model": "openai/gpt-5.5"}, {"max_completion_tokens": 16_384}),
        ({"params": {"seed": 7, "our_flag": [1]}}, {"seed": 7, "our_flag": [1]}),
        ({"params": {"extra_body": {"top_k": 3}}}, {"top_k": 3, "extra_body": None}),
        (
            {"model": "openai/renamed", "base_model": "openai/gpt-5.5", "reasoning": "low"},
            {"model": "renamed", "max_completion_tokens": 8192, "reasoning_effort": "low"},
        ),
    ],
)
async def test_settings_reach_openai_in_a_form_that_it_takes(client, openai, settings, sent):
    await client.call(**openai.settings | settings)
    assert {name: openai.requests[0].wire.get(name) for name in sent} == sent


async def test_settings_reach_an_unknown_model(client, own):
    params = {"chat_template_kwargs": {"enable_thinking": False}, "extra_headers": {"x-team": "a"}}
    await client.call(**own.settings, reasoning="low", params=params)
    [request] = own.requests
    assert request.wire["model"] == "Qwen/Qwen3-8B"
    assert request.wire["chat_template_kwargs"] == {"enable_thinking": False}
    assert (request.wire["reasoning_effort"], request.headers["x-team"]) == ("low", "a")


@pytest.mark.parametrize("variable", ["OPENAI_API_BASE", "OPENAI_BASE_URL"])
async def test_the_usual_variables_apply(client, openai, backend, monkeypatch, variable):
    monkeypatch.setenv(variable, openai.url + "/")
    monkeypatch.setenv("OPENAI_ORGANIZATION", "org-ours")
    await client.call(model="gpt-5.4-mini", backend=backend)
    headers = {name.lower(): value for name, value in openai.requests[0].headers.items()}
    assert headers["openai-organization"] == "org-ours"


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        (Usage(1000, 100), 1000 * 5e-6 + 100 * 30e-6),
        (Usage(1000, 100, cache_read_tokens=800), 200 * 5e-6 + 800 * 0.5e-6 + 100 * 30e-6),
        (Usage(300_000, 100), 300_000 * 10e-6 + 100 * 45e-6),
        (Usage(1000, 100, dollars=3), 3),
    ],
)
async def test_prices(client, backend, usage, dollars):
    route = await client.route(model="openai/gpt-5.5", backend=backend)
    assert route.price(usage) == pytest.approx(dollars)


async def test_the_owner_may_state_the_price_and_the_window(client, own):
    assert (await client.route(**own.settings)).price(Usage(1, 1)) is None
    price = {"input": 0.5, "output": 2}
    route = await client.route(**own.settings, price=price, context_window=32_768)
    assert route.price(Usage(2_000_000, 1_000_000)) == pytest.approx(3)
    assert route.traits.window == 32_768


@pytest.mark.parametrize(
    "name", ["openai/gpt-5.4-mini", "anthropic/claude-haiku-5.5", "google/gemini-3.5-flash-lite"]
)
async def test_a_model_at_openrouter_has_its_makers_traits(client, backend, name):
    route = await client.route(model=f"openrouter/{name}", backend=backend)
    assert route.traits.vision and route.traits.window > 200_000
    assert route.price(Usage(1000, 1000)) > 0


@pytest.mark.parametrize("provider", [OpenRouter, OpenAI, Vllm])
async def test_cached_tokens_and_a_reported_charge_are_read(client, serve, backend, provider):
    server = await serve(provider)
    usage = {"cost": 0.25, "prompt_tokens_details": {"cached_tokens": 2}}
    server.script = lambda r: Reply(["Hi"], usage=usage)
    completion = await client.call(**server.settings, backend=backend)
    assert (completion.usage.dollars, completion.usage.cache_read_tokens) == (0.25, 2)


@pytest.mark.parametrize(
    "beside",
    [
        {"chunk": {"citations": ["https://a.example/1", "https://b.example/2"]}},
        {
            "delta": {
                "annotations": [
                    {"type": "url_citation", "url_citation": {"url": url, "title": "A page"}}
                    for url in ("https://a.example/1", "https://b.example/2")
                ]
            }
        },
    ],
)
async def test_sources_are_listed(client, openai, beside):
    openai.script = lambda r: Reply(["It rose[1][2]."], beside=beside)
    completion = await client.call(**openai.settings)
    assert completion.text == (
        "It rose[1][2].\n\nSources:\n[1] https://a.example/1\n[2] https://b.example/2"
    )


async def test_a_server_that_ignores_max_tokens_is_cut_off(client, own):
    own.script = lambda r: Reply([*(f"word{n} " for n in range(500)), asyncio.Event()])
    completion = await client.call(**own.settings, max_tokens=100)
    assert completion.cut_short and 400 < len(completion.text) < 850
    await until(lambda: own.requests[0].cancelled)


async def test_cancelling_drops_the_connection(client, own):
    own.script = lambda r: Reply(["Half", asyncio.Event()])
    calling = asyncio.create_task(client.call(**own.settings))
    await until(lambda: client.shown, 60)
    calling.cancel()
    await until(lambda: own.requests[0].cancelled)


async def test_a_dense_script_is_cut_off_after_fewer_characters(client, own):
    own.script = lambda r: Reply([*["今日は", "晴れ。"] * 500, asyncio.Event()])
    completion = await client.call(**own.settings, max_tokens=100)
    assert completion.cut_short and 150 < len(completion.text) < 330


async def test_a_long_reply_that_costs_nothing_is_whole_unless_the_owner_set_a_limit(client, own):
    own.script = lambda r: Reply(["word " * 40] * 110)
    completion = await client.call(**own.settings)
    assert (len(completion.text), completion.cut_short) == (22_000, False)
    assert (await client.call(**own.settings, price={"input": 1, "output": 1})).cut_short


async def test_a_reply_that_the_server_aborted_is_no_reply(client, own):
    own.script = lambda r: Reply(["Half a "], finish="abort")
    with pytest.raises(ModelFailure) as caught:
        await client.call(**own.settings)
    assert caught.value.kind in ("passing", "server")


async def test_the_failure_of_a_second_try_is_named_by_its_own_cause(client, openai):
    no_schema, no_credit = Reply(status=400, error="no schemas"), openai.refusal("no credit")
    openai.script = lambda r: no_schema if "response_format" in r.wire else no_credit
    with pytest.raises(ModelFailure, match="out of credit"):
        await client.call(ModelRequest(MESSAGES, schema={"type": "object"}), **openai.settings)


async def test_a_refused_connection_is_named(client, own):
    with pytest.raises(ModelFailure, match="could not connect") as caught:
        await client.call(**own.settings | {"api_base": f"http://127.0.0.1:{free_port()}/v1"})
    assert caught.value.kind == "passing"


async def test_the_wait_that_the_provider_asks_for_is_read(client, openai):
    openai.script = lambda r: openai.refusal("rate", headers={"Retry-After": "45"})
    with pytest.raises(ModelFailure) as caught:
        await client.call(**openai.settings)
    assert (caught.value.kind, caught.value.wait) == ("rate", 45)


async def test_the_providers_reason_is_kept_without_the_key_or_the_prompt(client, own, monkeypatch):
    monkeypatch.setenv("OWN_KEY", KEY)
    said = "the merger closes on Friday"
    own.script = lambda r: Reply(status=400, error=f"field x is odd near <{said}> for {KEY}")
    request = ModelRequest([MESSAGES[0], {"role": "user", "content": f"Alice:\n{said}"}])
    with pytest.raises(ModelFailure) as caught:
        await client.call(request, **own.settings, api_key_env="OWN_KEY")
    assert "field x is odd near <[prompt]> for [secret]" in caught.value.detail
