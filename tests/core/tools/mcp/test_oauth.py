"""The owner signs in from the command line, and a running gateway then uses the server."""

import asyncio
import re
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.core.tools.scripts import calling, serving
from tests.servers.gateway import PANELIST
from tests.servers.ports import free_port

pytestmark = pytest.mark.slow
SERVER = str(Path(__file__).parents[3] / "servers" / "mcp_oauth.py")


async def run(folder, *arguments):
    """Run `panelist mcp ...`, and act as the browser if it prints an address to open."""
    pipe = asyncio.subprocess.PIPE
    command = await asyncio.create_subprocess_exec(
        PANELIST, "mcp", *arguments, cwd=folder, stdout=pipe, stderr=asyncio.subprocess.STDOUT
    )
    output = ""
    async for line in command.stdout:
        output += line.decode()
        if address := re.search(r"Open this URL.*(http://127\.0\.0\.1:\S+)", line.decode()):
            async with aiohttp.request("GET", address[1]) as page:
                assert page.status == 200
    return await command.wait(), output


async def test_sign_in_and_out(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")  # a program that opens nothing
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    (tmp_path / "panelist.toml").write_text(f'[mcp.wiki]\nurl = "{url}"\n')
    async with serving(port, sys.executable, SERVER, str(port)):
        await rig.start([{"name": "analyst", "tools": "wiki"}], mcp={"wiki": {"url": url}})
        assert "panelist mcp login wiki" in (await rig.engine.check())[-1].detail

        status, output = await run(tmp_path, "login", "wiki")
        assert status == 0, output
        assert "Signed in to wiki, which offers page." in output
        [tokens] = (tmp_path / "cache/mcp").glob("*.sqlite3")
        assert tokens.stat().st_mode & 0o077 == 0
        calling(rig, [("page", {})])
        await rig.ask("@analyst go")
        assert rig.replies == ["Welcome."]

        assert await run(tmp_path, "logout", "wiki") == (0, "Signed out of wiki.\n")
        assert "panelist mcp login wiki" in (await rig.engine.check())[-1].detail


async def test_an_unknown_server_gets_the_nearest_name(tmp_path):
    (tmp_path / "panelist.toml").write_text('[mcp.wiki]\ncommand = "wiki-mcp"\n')
    status, output = await run(tmp_path, "login", "wikki")
    assert status == 2
    assert "Did you mean wiki?" in output
