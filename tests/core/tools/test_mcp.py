"""Tools from real MCP servers."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.core.tools.scripts import calling
from tests.servers.ports import free_port
from tests.support import until

pytestmark = pytest.mark.slow
MCP_SERVER = str(Path(__file__).parents[2] / "servers" / "mcp_server.py")


async def test_an_mcp_server_on_stdio_is_started_again_after_it_dies(rig, monkeypatch):
    monkeypatch.setenv("MY_UNIT", " kg")
    server = {"command": sys.executable, "args": [MCP_SERVER], "env": {"UNIT": "${MY_UNIT}"}}
    await rig.start([{"name": "analyst", "tools": "sums"}], mcp={"sums": server})
    add = ("add", {"a": 2, "b": 3})
    calling(rig, [add, ("add", {"a": "x"})], [("crash", {})], [add])
    await rig.ask("@analyst go")
    first, invalid, crashed, again = rig.replies[0].split(" | ")
    assert first == again == "5 kg"
    assert invalid.startswith("Error: ") and crashed.startswith("Error: ")
    assert ("MCP server sums", "ok") in [(f.subject, f.level) for f in await rig.engine.check()]


async def test_an_mcp_server_over_http(rig):
    port = free_port()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, MCP_SERVER, str(port)]) as server:
        try:
            await until(listening)
            mcp = {"sums": {"url": f"http://127.0.0.1:{port}/mcp"}}
            await rig.start([{"name": "analyst", "tools": "sums"}], mcp=mcp)
            calling(rig, [("add", {"a": 2, "b": 3})])
            await rig.ask("@analyst go")
        finally:
            server.kill()
    assert rig.replies == ["5"]


async def test_an_agent_is_told_of_an_mcp_server_that_cannot_start(rig):
    await rig.start([{"name": "analyst", "tools": "x"}], mcp={"x": {"command": "/no/such/program"}})
    assert await rig.ask("@analyst go") == ["analyst"]
    assert "the MCP server x cannot be reached" in rig.model.requests[0].last
    assert (await rig.engine.check())[-1].level == "failure"
