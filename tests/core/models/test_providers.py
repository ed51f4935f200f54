"""Whole turns against each provider's own format: tool loops, endings and failures."""

import json

import pytest

from panelist.core.models.failures import ModelFailure
from panelist.core.models.types import ModelRequest, ToolSpec
from tests.core.models.conftest import MESSAGES
from tests.servers.mcp_sessions import SessionServer, text
from tests.servers.model import Reply
from tests.servers.providers import (
    Anthropic,
    Azure,
    AzureWithResponses,
    DeepSeek,
    Gemini,
    Groq,
    Ollama,
    OpenAI,
    OpenRouter,
    Responses,
    Vllm,
)
from tests.support import until

DIRECT = (OpenAI, OpenRouter, Vllm)
CAUSES = {
    "bad key": ("authentication failed", "final"),
    "no model": ("has no model", "final"),
    "no credit": ("out of credit", "final"),
    "rate": ("rate limited", "rate"),
    "overloaded": ("is overloaded", "passing"),
    "overflow": ("the message is too", "overflow"),
    "too many tools": ("takes fewer tools", "request"),
    "no tools": ("does not support tools", "request"),
    "no schema": ("refused the request", "request"),
    "filtered": ("content filter", "final"),
}


def ways(*providers):
    """Each provider with each back end that can reach it."""
    for provider in providers:
        name = provider.__name__
        if provider in DIRECT:
            yield pytest.param(provider, "auto", id=f"{name}-direct")
        yield pytest.param(provider, "litellm", id=f"{name}-litellm", marks=pytest.mark.slow)


def on(*providers):
    return pytest.mark.parametrize(("provider", "backend"), list(ways(*providers)))


async def reach(serve, provider, backend):
    server = await serve(provider)
    server.settings["backend"] = backend
    if provider is Azure:
        server.settings["base_model"] = "azure/gpt-5.5"
    return server


def weather(city: str) -> str:
    """Give the weather in a city."""
    return f"Rain in {city}."


def two_steps(request):
    cities = ["Oslo", "Quito"][len(request.tool_results) :]
    if cities:
        return Reply(thinking=f"I need {cities[0]}.", calls=[("weather", {"city": cities[0]})])
    return Reply([" ".join(request.tool_results)], thinking="That is all.")


@on(OpenAI, OpenRouter, Vllm, Azure, DeepSeek, Groq, Anthropic, Gemini, Ollama)
async def test_a_tool_loop_with_reasoning(rig, serve, provider, backend):
    server = await reach(serve, provider, backend)
    server.script = two_steps
    await rig.start(defaults=server.settings | {"tools": [weather]})
    await rig.ask("@analyst how is the weather?")
    assert (rig.replies, rig.notices) == (["Rain in Oslo. Rain in Quito."], [])
    assert len(server.requests) == 3
    if provider in (Anthropic, DeepSeek, OpenRouter, Ollama, Vllm):
        assert "I need Oslo." in json.dumps(server.requests[-1].wire)


@on(OpenRouter, DeepSeek, Anthropic, Gemini)
async def test_reasoning_goes_back_after_an_approval_and_a_restart(rig, serve, provider, backend):
    server = await reach(serve, provider, backend)
    asks = Reply(thinking="I need Oslo.", calls=[("weather", {"city": "Oslo"})])
    server.script = lambda r: r.tool_results[0] if r.tool_results else asks
    await rig.start(defaults=server.settings | {"tools": [weather], "approve": "weather"})
    await rig.say("@analyst how is the weather?")
    await until(lambda: rig.notices, 60)
    await rig.restart()
    await rig.command(rig.board.shown[0].buttons[0].command)
    await rig.settled()
    assert rig.replies == ["Rain in Oslo."]
    assert provider is Gemini or "I need Oslo." in json.dumps(server.requests[-1].wire)


@on(OpenAI, OpenRouter, Vllm, Azure, DeepSeek, Groq, Anthropic, Gemini, Ollama)
async def test_each_failure_is_named_by_its_cause(client, serve, provider, backend):
    server = await reach(serve, provider, backend)
    for cause in server.errors:
        server.script = lambda r, cause=cause: server.refusal(cause)
        words, kind = CAUSES[cause]
        with pytest.raises(ModelFailure, match=words) as caught:
            await client.call(**server.settings)
        assert (cause, caught.value.kind) == (cause, kind)
    assert len(server.requests) == len(server.errors)


@on(OpenAI, Anthropic, Gemini, Ollama)
@pytest.mark.parametrize("ending", ["cut", "ends_early"])
async def test_half_a_stream_is_no_reply(client, serve, provider, backend, ending):
    server = await reach(serve, provider, backend)
    server.script = lambda r: Reply(["Half a ", 0.02], **{ending: True})
    with pytest.raises(ModelFailure, match="broke off"):
        await client.call(**server.settings)


@on(OpenAI, Anthropic, Gemini)
async def test_a_filtered_reply_says_so(rig, serve, provider, backend):
    server = await reach(serve, provider, backend)
    await rig.start(defaults=server.settings)
    server.script = lambda r: Reply(["The way to"], finish="content_filter")
    await rig.ask("@analyst how?")
    assert rig.replies == ["The way to …\n\n(The provider's content filter cut this reply off.)"]
    server.script = lambda r: Reply(finish="content_filter")
    await rig.ask("@analyst and now?")
    assert len(server.requests) == 2
    assert "content filter" in rig.notices[0]


@on(OpenAI, Anthropic, Gemini, Ollama)
async def test_reasoning_that_uses_up_max_tokens_is_named(client, serve, provider, backend):
    server = await reach(serve, provider, backend)
    server.script = lambda r: Reply(thinking="Let me see.", finish="length")
    with pytest.raises(ModelFailure, match="used up max_tokens"):
        await client.call(**server.settings)


@pytest.mark.slow
async def test_geminis_wait_is_read_from_the_body(client, serve):
    server = await serve(Gemini)
    server.script = lambda r: server.refusal("rate")
    with pytest.raises(ModelFailure) as caught:
        await client.call(**server.settings)
    assert caught.value.wait == 0.02


@pytest.mark.slow
async def test_an_overloaded_provider_gets_the_same_prompt_again(rig, serve):
    server = await serve(Anthropic)
    busy = server.refusal("overloaded", headers={"Retry-After": "0.01"})
    server.script = lambda r: busy if len(server.requests) < 3 else "Here."
    await rig.start(defaults=server.settings)
    await rig.ask("@analyst read this: " + "word " * 6800)
    assert rig.replies == ["Here."]
    first, *later = (request.wire for request in server.requests)
    assert later == [first, first] and len(json.dumps(first)) > 34_000


@pytest.mark.slow
async def test_groqs_limit_on_one_request_shrinks_it(rig, serve):
    server = await serve(Groq)

    def within_the_limit(request):
        longest = request.wire.get("max_tokens") or request.wire["max_completion_tokens"]
        return len(request.transcript) // 4 + longest <= 8000

    server.script = lambda r: "Fits." if within_the_limit(r) else server.refusal("overflow")
    await rig.start(defaults=server.settings)
    await rig.ask("@analyst hello")
    await rig.ask("@analyst read this: " + "word " * 6800)
    assert rig.replies == ["Fits.", "Fits."]


@pytest.mark.slow
async def test_a_refused_schema_is_left_out(rig, serve):
    server = await serve(DeepSeek)
    picks = iter(["writer", "critic"])
    server.script = lambda r: "Mine." if r.agent else json.dumps({"next": next(picks)})
    await rig.start(defaults=server.settings, speaker="manager", max_turns=2)
    assert await rig.ask("@panel go") == ["writer", "critic"]
    assert sum("response_format" in request.wire for request in server.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["ollama", "ollama_chat"])
async def test_ollama_is_told_the_window_and_takes_tools(rig, serve, prefix):
    server = await serve(Ollama)
    server.script = two_steps
    await rig.start(defaults=server.settings | {"model": f"{prefix}/qwen3:8b", "tools": [weather]})
    await rig.ask("@analyst read this: " + "word " * 7600)
    assert rig.replies == ["Rain in Oslo. Rain in Quito."]
    assert {request.wire["options"]["num_ctx"] for request in server.requests} == {16_384}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("provider", "base_model"), [(Responses, None), (AzureWithResponses, "azure/gpt-5.5")]
)
async def test_tools_with_reasoning_go_to_the_responses_api(rig, serve, provider, base_model):
    server = await serve(provider)
    server.script = two_steps
    settings = {"tools": [weather], "reasoning": "low", "base_model": base_model}
    await rig.start(defaults=server.settings | settings)
    await rig.ask("@analyst how is the weather?")
    assert (rig.replies, rig.notices) == (["Rain in Oslo. Rain in Quito."], [])
    answered = [request.wire for request in server.requests if "input" in request.wire]
    assert [wire["reasoning"]["effort"] for wire in answered] == ["low"] * 3


@on(OpenAI, Anthropic, Gemini, Ollama)
async def test_an_error_in_the_middle_of_a_stream_is_named(client, serve, provider, backend):
    server = await reach(serve, provider, backend)
    server.script = lambda r: Reply(["Half a "], stream_error=server.errors["overloaded"][1])
    with pytest.raises(ModelFailure, match="is overloaded") as caught:
        await client.call(**server.settings)
    assert caught.value.kind == "passing"


@on(OpenAI, Anthropic)
@pytest.mark.parametrize("arguments", ['{"city": "Os', ""])
async def test_a_tool_call_that_was_cut_off_is_not_run(client, serve, provider, backend, arguments):
    server = await reach(serve, provider, backend)
    server.script = lambda r: Reply(calls=[("weather", arguments)], finish="length")
    tool = ToolSpec("weather", "Gives the weather.", {"type": "object", "properties": {}})
    with pytest.raises(ModelFailure, match="tool call was cut off by max_tokens"):
        await client.call(ModelRequest(MESSAGES, [tool]), **server.settings)


@pytest.mark.slow
async def test_claudes_citations_are_listed(client, serve):
    server = await serve(Anthropic)
    cited = {"type": "web_search_result_location", "url": "https://a.example/1", "title": "A page"}
    server.script = lambda r: Reply(["It rose."], beside={"citations": [cited]})
    completion = await client.call(**server.settings)
    assert completion.text == "It rose.\n\nSources:\n[1] https://a.example/1"


@pytest.mark.slow
async def test_a_changed_list_of_tools_waits_until_claudes_turn_has_ended(rig, serve):
    def unlock():
        desk.add("secret")
        return text("unlocked")

    server = await serve(Anthropic)
    asks = Reply(thinking="I will unlock it.", calls=[("unlock", {})])
    server.script = lambda r: "Done." if r.tool_results or "secret" in r.tools else asks
    async with SessionServer() as desk:
        desk.add("unlock", unlock)
        await rig.start(defaults=server.settings | {"tools": "desk"}, mcp={"desk": desk.settings})
        await rig.ask("@analyst go")
        await rig.ask("@analyst again")
    assert [r.tools for r in server.requests] == [["unlock"], ["unlock"], ["unlock", "secret"]]
