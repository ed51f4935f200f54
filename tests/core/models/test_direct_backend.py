"""What the direct back end must handle by itself, with no client library in between."""

import json
import subprocess
import sys
from asyncio import to_thread

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from hypothesis import given
from hypothesis import strategies as st

from panelist.core.models.chunks import ChunkReader
from panelist.core.models.failures import ModelFailure
from panelist.core.models.types import Completion
from tests.servers.providers import Vllm


def chunk(text, finish=None):
    choice = {"delta": {"content": text}, "finish_reason": finish}
    return json.dumps({"choices": [choice]}, ensure_ascii=False)


async def answered_with(client, *writes):
    async def answer(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for data in writes:
            await response.write(data)
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    async with Server(app) as server:
        return await client.call(model="ours", api_base=str(server.make_url("/v1")))


@pytest.mark.parametrize(
    "stream",
    [
        f"data: {chunk('Grüß ')}\n\ndata: {chunk('dich', 'stop')}\n\ndata: [DONE]\n\n",
        f": ping\r\n\r\nevent: x\r\ndata:{chunk('Grüß dich', 'stop')}\r\n\r\n",
        f"data: {chunk('Grüß dich')}\n\ndata: [DONE]",
        json.dumps({"choices": [{"message": {"content": "Grüß dich"}}]}, indent=1),
    ],
    ids=["usual", "comments and no DONE", "no finish reason", "not streamed"],
)
async def test_the_forms_that_servers_send(client, stream):
    data = stream.encode()
    assert (await answered_with(client, data)).text == "Grüß dich"
    one_by_one = [bytes([byte]) for byte in data]
    assert (await answered_with(client, *one_by_one)).text == "Grüß dich"


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        ("<html>Welcome to nginx</html>", "check its api_base"),
        ('{"status": "ok"}', "check its api_base"),
        ("data: [1]\n\n", "check its api_base"),
        ("", "broke off"),
        (f"data: {chunk('Half')}\n\ndata: {chunk('of')[:20]}", "broke off"),
        (f'data: {chunk("Half")}\n\ndata: {{"error": {{"code": 402}}}}\n\n', "out of credit"),
        (f"data: {chunk('Half', 'error')}\n\n", "gave up"),
        (f"data: {chunk('Half', 'insufficient_system_resource')}\n\n", "gave up"),
        ('{"error": "Trying to keep the context length"}', "too long"),
        ("data: " + "x" * 9_000_000, "check its api_base"),
    ],
    ids=lambda value: value[:20],
)
async def test_what_is_no_reply_is_named(client, stream, cause):
    with pytest.raises(ModelFailure, match=cause):
        await answered_with(client, stream.encode())


@pytest.mark.slow
@given(st.lists(st.text(max_size=5), max_size=8))
def test_every_piece_of_text_and_reasoning_is_kept(pieces):
    reader = ChunkReader(Completion(), lambda text: None, 1000)
    for piece in pieces:
        reader.add({"choices": [{"delta": {"content": piece, "reasoning_content": piece}}]})
    reasoning = reader.completion.reasoning.get("reasoning_content", "")
    assert reader.completion.text == reasoning == "".join(pieces)


async def test_a_connection_serves_many_calls(client, model):
    for _ in range(3):
        await client.call(model="openai/scripted", api_base=model.url)
    assert len({request.peer for request in model.requests}) == 1


async def test_a_kept_connection_that_the_server_closes_is_replaced_at_once(client):
    used = []

    async def answer(request):
        if request.transport in used:
            request.transport.close()
        used.append(request.transport)
        return web.Response(text=f"data: {chunk('Hello', 'stop')}\n\ndata: [DONE]\n\n")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    async with Server(app) as server:
        for _ in range(2):
            reply = await client.call(model="ours", api_base=str(server.make_url("/v1")))
            assert reply.text == "Hello"
    assert len(used) == 3


async def test_a_request_that_a_new_connection_drops_is_sent_only_once(client):
    requests = []

    async def drop(request):
        requests.append(await request.read())
        request.transport.close()
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/chat/completions", drop)
    async with Server(app) as server:
        with pytest.raises(ModelFailure):
            await client.call(model="ours", api_base=str(server.make_url("/v1")))
    assert len(requests) == 1


async def test_a_password_in_the_address_is_sent(client, model):
    await client.call(model="openai/scripted", api_base=model.url.replace("//", "//me:secret@"))
    assert model.requests[0].headers["Authorization"] == "Basic bWU6c2VjcmV0"


async def test_the_proxy_variables_apply(client, model, monkeypatch):
    """The scripted model stands in for the proxy, which gets the whole address."""
    monkeypatch.setenv("HTTP_PROXY", model.url.removesuffix("/v1"))
    await client.call(model="openai/scripted", api_base="http://models.invalid/v1")
    assert model.requests[0].headers["Host"] == "models.invalid"


async def test_no_proxy_applies(client, model, serve, monkeypatch):
    proxy = await serve(Vllm)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    await client.call(model="openai/scripted", api_base=model.url)
    assert (len(model.requests), len(proxy.requests)) == (1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prelude", "name", "imported"),
    [
        ("", "openai/gpt-5.4-mini", "False"),
        ("", "openrouter/openai/gpt-5.4-mini", "False"),
        ("", "our-own", "False"),
        ("import litellm", "openai/gpt-5.4-mini", "True"),
    ],
)
async def test_litellm_is_used_only_if_the_program_imported_it(
    model, monkeypatch, prelude, name, imported
):
    monkeypatch.setenv("LITELLM_OFFLINE_MODE", "true")
    code = f"""
import sys
{prelude}
from panelist import Agent, InteractiveGroupChat
agent = Agent(agent_name="analyst", model_name={name!r}, api_base={model.url!r})
InteractiveGroupChat(agents=[agent]).run("@analyst hello")
print("litellm" in sys.modules)
"""
    command = [sys.executable, "-c", code]
    done = await to_thread(subprocess.run, command, capture_output=True, text=True, check=True)
    assert done.stdout.split()[-1] == imported
    assert (model.requests[0].headers["User-Agent"] == "panelist") is (imported == "False")
    assert "Unclosed" not in done.stderr
