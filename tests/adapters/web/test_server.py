"""Who may reach the page, and how bad requests are answered."""

import io
from urllib.parse import urlsplit

import aiohttp
import pytest

from panelist.adapters.web.adapter import web_room
from panelist.adapters.web.server import serve
from panelist.core.support.errors import ConfigError
from panelist.core.turn.attachments import MAX_BYTES, MAX_FILES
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
    for path in ("/", "/static/index.html", "/socket", "/files/any"):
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


async def upload(http, site, name, data):
    query = {"room": "r1", "message": "m1", "name": name}
    async with http.post(
        site.address.replace("/?", "/files?"), params=query, data=data
    ) as response:
        return response.status, await response.text()


async def test_an_upload_past_a_limit_is_refused_with_that_limit(site, http):
    too_large = await upload(http, site, "big.txt", io.BytesIO(bytes(MAX_BYTES + 1)))
    assert too_large == (413, f"big.txt is too large; the limit is {MAX_BYTES // 2**20} MB.")
    for number in range(MAX_FILES):
        assert (await upload(http, site, f"{number}.txt", b"x"))[0] == 204
    assert "at most" in (await upload(http, site, "more.txt", b"x"))[1]
    assert await site.engine.store.uploads.of(web_room("r1"), "m1") == []
    async with http.post(site.origin + "/files", data=b"x") as response:
        assert response.status == 403


async def test_a_file_is_never_served_as_something_that_runs(site, http):
    for name in ("page.html", "drawing.svg"):
        await upload(http, site, name, b"<script>alert(1)</script>")
    files = await site.engine.store.uploads.of(web_room("r1"), "m1")
    assert [file.size for file in files] == [25, 25]
    for file in files:
        async with http.get(site.address.replace("/?", f"/files/{file.ref}?")) as response:
            assert response.content_type == "application/octet-stream"
            assert response.headers["Content-Disposition"] == "attachment"
            assert await response.read() == b"<script>alert(1)</script>"


async def test_a_search_takes_its_words_literally_and_in_any_case(site, http):
    async with http.ws_connect(site.socket) as socket:
        for room, text in [("r1", "Ärger über 100% Zoll"), ("r2", "東京の売上 1000")]:
            await request(socket, type="say", room=room, text=f"@analyst {text}")
        for words, rooms in {"ärger ZOLL": ["r1"], "100%": ["r1"], "売上": ["r2"], "_": []}.items():
            await socket.send_json({"type": "rooms", "id": "q", "room": "r1", "text": words})
            while (event := await socket.receive_json())["type"] != "done":
                pass
            assert [room["id"] for room in event["result"]["rooms"]] == rooms
