import asyncio
import io
import json
import re
import socket

import aiohttp
import pytest

from panelist.bot.gateway import endpoints
from panelist.bot.gateway.connections import Connection
from panelist.bot.gateway.endpoints import Endpoints
from panelist.core.support.errors import ConfigError
from tests.bot.gateway.flaky import Flaky
from tests.support import until


async def test_readiness_follows_the_connection_and_the_database(engine, caplog):
    caplog.set_level("INFO")
    connection = Connection("flaky", lambda: Flaky([], {}))

    async def readiness():
        url = re.search(r"http://\S+", caplog.text)[0]
        async with aiohttp.request("GET", f"{url}/readyz") as response:
            body = json.loads(await response.text())
            return response.status, body["database"], body["platforms"]["flaky"]

    async with Endpoints(engine, [connection]).listening("127.0.0.1", 0):
        assert await readiness() == (503, "up", "connecting")
        running = asyncio.create_task(connection.run(engine))
        await until(lambda: connection.state == "up")
        assert await readiness() == (200, "up", "up")
        connection.adapter.ready = False
        assert await readiness() == (503, "up", "connecting")
        connection.adapter.ready = True
        await engine.store.close()
        assert await readiness() == (503, "down", "up")
        running.cancel()


async def test_a_port_in_use_is_named(engine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listener = Endpoints(engine, [])
        with pytest.raises(ConfigError, match=r"already in use.*PANELIST_PORT"):
            async with listener.listening(*taken.getsockname()):
                pass


@pytest.fixture
async def url(engine, caplog):
    caplog.set_level("INFO")
    connection = Connection("flaky", lambda: Flaky([], {}), events_path="/events")
    async with Endpoints(engine, [connection]).listening("127.0.0.1", 0):
        yield re.search(r"http://\S+", caplog.text)[0]


async def test_a_database_that_reads_but_cannot_write_is_down(engine, url):
    await engine.store.db.query("PRAGMA max_page_count=1")
    async with aiohttp.request("GET", f"{url}/readyz") as response:
        body = await response.json()
    assert (response.status, body["database"]) == (503, "down")
    assert "free some disk space" in body["problem"]


@pytest.mark.parametrize("sending", [{}, {"chunked": True}, {"compress": "deflate"}])
async def test_a_body_past_the_limit_is_refused(url, sending):
    body = io.BytesIO(b"x" * (endpoints.LARGEST_BODY + 1))
    async with aiohttp.request("POST", f"{url}/events", data=body, **sending) as response:
        assert (response.status, "1 MiB" in await response.text()) == (413, True)


async def test_a_body_that_never_arrives_is_refused(url, monkeypatch):
    monkeypatch.setattr(endpoints, "BODY_SECONDS", 0.01)
    reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
    writer.write(b"POST /events HTTP/1.1\r\nHost: here\r\nContent-Length: 5\r\n\r\n")
    assert b" 408 " in await reader.readline()
    writer.close()
