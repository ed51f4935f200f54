"""Who may reach the page, and how bad requests are answered."""

from urllib.parse import urlsplit

import aiohttp
import pytest

from panelist.adapters.web.server import serve
from panelist.core.support.errors import ConfigError
from tests.support import until


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


async def status(http, url, **headers):
    async with http.get(url, headers=headers) as response:
        return response.status


async def request(socket, **fields):
    """Send a request; return the events up to its answer, and its error."""
    await socket.send_json({"id": "m1", "room": "r1", **fields})
    events = []
    while (event := await socket.receive_json(timeout=60))["type"] != "done":
        events.append(event)
    return events, event["error"]


async def test_the_page_and_its_socket_need_the_token(site, http):
    assert site.address.startswith("http://127.0.0.1:")
    assert await status(http, site.address) == 200
    for path in ("/", "/static/index.html", "/socket"):
        for query in ("", "?token=", "?token=wrong", "?token=é"):
            assert await status(http, site.origin + path + query) == 403


async def test_another_host_or_origin_is_refused_even_with_the_token(site, http):
    port = urlsplit(site.address).port
    assert await status(http, site.address, Host=f"localhost:{port}") == 200
    for host in (f"example.com:{port}", "127.0.0.1.example.com", "example.com@127.0.0.1", "["):
        assert await status(http, site.address, Host=host) in (400, 403)
    for origin in ("http://example.com", "null", f"http://127.0.0.1:{port + 1}"):
        assert await status(http, site.address, Origin=origin) == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await http.ws_connect(site.socket, origin=origin)


async def test_the_policy_allows_nothing_from_outside(site, http):
    async with http.get(site.address) as response:
        policy = response.headers["Content-Security-Policy"]
        assert response.headers["Referrer-Policy"] == "no-referrer"
    assert policy.startswith("default-src 'none'")
    assert {word for rule in policy.split(";") for word in rule.split()[1:]} == {"'self'", "'none'"}
    assert await status(http, site.origin + "/static/..%2Fserver.py") == 404


async def test_an_address_that_cannot_be_used_is_named(site):
    with pytest.raises(ConfigError, match="loopback only"):
        await serve(site.engine, host="0.0.0.0")
    port = urlsplit(site.address).port
    with pytest.raises(ConfigError, match=f"port {port}.*choose another"):
        await serve(site.engine, port=port)


async def test_a_bad_request_gets_an_error_and_the_socket_goes_on(site, http):
    async with http.ws_connect(site.socket, origin=site.origin) as socket:
        assert "room" in (await request(socket, type="enter", room="a:b"))[1]
        assert "100000" in (await request(socket, type="say", text="x" * 100_001))[1]
        await socket.send_str("not JSON")
        assert "Not sent" in (await socket.receive_json())["error"]
        assert (await request(socket, type="enter"))[1] == ""


async def test_a_message_sent_again_after_a_lost_connection_is_answered_once(site, http, model):
    for id_, text in [("m1", "@analyst hello"), ("m1", "@analyst hello"), ("m2", "@critic bye")]:
        async with http.ws_connect(site.socket) as socket:
            await request(socket, type="enter")
            await request(socket, type="say", id=id_, text=text)
    async with http.ws_connect(site.socket) as socket:
        await until(lambda: model.by("critic"))
        events, _ = await request(socket, type="enter")
    [shown] = [event["messages"] for event in events if event["type"] == "messages"]
    assert [message["id"] for message in shown if message["kind"] == "person"] == ["m1", "m2"]
    assert len(model.by("analyst")) == 1
