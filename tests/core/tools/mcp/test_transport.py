"""Servers on stdio, streamable HTTP and SSE, and what the owner is told when one fails."""

import sys
from pathlib import Path

import pytest

from tests.core.tools.scripts import calling, serving
from tests.servers.ports import free_port

pytestmark = pytest.mark.slow
MCP_SERVER = str(Path(__file__).parents[3] / "servers" / "mcp_server.py")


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


async def test_an_mcp_server_over_http_is_used_again_after_its_restart(rig, monkeypatch):
    port = free_port()
    monkeypatch.setenv("SUMS_URL", f"http://127.0.0.1:{port}/mcp")
    await rig.start([{"name": "analyst", "tools": "sums"}], mcp={"sums": {"url": "${SUMS_URL}"}})
    calling(rig, [("add", {"a": 2, "b": 3})])
    for _ in range(2):
        async with serving(port, sys.executable, MCP_SERVER, str(port)):
            await rig.ask("@analyst go")
    assert rig.replies == ["5", "5"]


async def test_an_agent_is_told_of_an_mcp_server_that_cannot_start(rig):
    await rig.start([{"name": "analyst", "tools": "x"}], mcp={"x": {"command": "/no/such/program"}})
    assert await rig.ask("@analyst go") == ["analyst"]
    assert "the MCP server x cannot be reached" in rig.model.requests[0].last
    assert (await rig.engine.check())[-1].level == "failure"


async def failure_of(rig, server):
    await rig.start([{"name": "analyst", "tools": "x"}], mcp={"x": server})
    [finding] = [finding for finding in await rig.engine.check() if finding.level == "failure"]
    return finding.detail


async def test_check_shows_a_programs_error_output_without_its_secrets(rig, monkeypatch, caplog):
    monkeypatch.setenv("SHOP_LOGIN", "hunter2-hunter2")
    code = "import os, sys; sys.exit('no folder /data for ' + os.environ['A'] + os.environ['B'])"
    env = {"A": "${SHOP_LOGIN}", "B": "written-in-the-file"}
    detail = await failure_of(rig, {"command": sys.executable, "args": ["-c", code], "env": env})
    assert "It wrote: no folder /data for [secret][secret]" in detail
    await rig.ask("@analyst go")
    assert "no folder" not in str(rig.model.requests[-1].body) + caplog.text


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "no-such-program"}, "there is no program no-such-program"),
        ({"command": "npx -y wiki-server"}, "put its arguments in args"),
        ({"command": sys.executable, "cwd": "/no/such/folder"}, "/no/such/folder, is not a folder"),
        ({"url": "${NOWHERE_URL}"}, "NOWHERE_URL is not set"),
        ({"url": "${NOWHERE_URL:-wiki}"}, "does not give an https://"),
    ],
)
async def test_a_wrong_setting_is_named(rig, server, cause):
    assert cause in await failure_of(rig, server)


@pytest.mark.parametrize(("status", "cause"), [(401, "panelist mcp login x"), (503, "HTTP 503")])
async def test_an_http_refusal_is_named(rig, desk, status, cause):
    desk.status = status
    assert cause in await failure_of(rig, desk.settings)


async def test_a_program_starts_in_its_cwd(rig):
    folder, script = str(Path(MCP_SERVER).parent), Path(MCP_SERVER).name
    server = {"type": "stdio", "command": sys.executable, "args": script, "cwd": folder}
    await rig.start([{"name": "analyst", "tools": "sums"}], mcp={"sums": server})
    assert (await rig.engine.check())[-1].level == "ok"


async def test_a_program_gets_the_proxy_and_a_default_for_an_empty_variable(rig, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("MY_UNIT", "")
    code = "import os, sys; sys.exit(os.environ['HTTPS_PROXY'] + ' ' + sys.argv[1])"
    server = {"command": sys.executable, "args": ["-c", code, "${MY_UNIT:-kg}"]}
    assert "It wrote: http://proxy.example:3128 kg" in await failure_of(rig, server)
