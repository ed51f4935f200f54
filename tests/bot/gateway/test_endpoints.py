import asyncio
import json
import re
import socket

import aiohttp
import pytest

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
        endpoints = Endpoints(engine, [])
        with pytest.raises(ConfigError, match=r"already in use.*PANELIST_PORT"):
            async with endpoints.listening(*taken.getsockname()):
                pass
