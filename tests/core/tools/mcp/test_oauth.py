"""The owner signs in from the command line, and a running gateway then uses the server."""

import asyncio
import re
import sys
from pathlib import Path

import aiohttp
import pytest
from mcp.client.oauth import issuer_hash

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


@pytest.mark.parametrize("path", ["mcp", "sse"])
async def test_sign_in_and_out(rig, tmp_path, monkeypatch, path):
    monkeypatch.setenv("BROWSER", "true")  # a program that opens nothing
    port = free_port()
    url = f"http://127.0.0.1:{port}/{path}"
    (tmp_path / "panelist.toml").write_text(f'[mcp.wiki]\nurl = "{url}"\n')
    async with serving(port, sys.executable, SERVER, str(port), path):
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


async def test_a_client_that_the_owner_registered_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    port, answer_port = free_port(), free_port()
    issuer = f"http://127.0.0.1:{port}"
    redirect = f"http://127.0.0.1:{answer_port}/{issuer_hash(issuer)}/callback"
    async with serving(port, sys.executable, SERVER, str(port), "mcp"):
        form = {"redirect_uris": [redirect]}
        async with aiohttp.request("POST", f"{issuer}/register", json=form) as answer:
            client = await answer.json()
        monkeypatch.setenv("WIKI_SECRET", client["client_secret"])
        (tmp_path / "panelist.toml").write_text(
            f'[mcp.wiki]\nurl = "{issuer}/mcp"\n[mcp.wiki.oauth]\nissuer = "{issuer}"\n'
            f'client_id = "{client["client_id"]}"\nclient_secret = "${{WIKI_SECRET}}"\n'
        )
        status, output = await run(tmp_path, "login", "wiki", "--port", str(answer_port))
    assert status == 0, output
    assert f"client_id={client['client_id']}" in output
    assert "which offers page" in output


async def test_a_sign_in_elsewhere_leaves_other_servers_alone(rig, desk, tmp_path):
    (tmp_path / "cache/mcp").mkdir(parents=True)
    with_password = {"url": desk.url.replace("://", "://user:password@")}
    await rig.start(mcp={"a": desk.settings, "b": with_password})
    assert [finding.level for finding in (await rig.engine.check())[-2:]] == ["ok", "ok"]


async def test_an_unknown_server_gets_the_nearest_name(tmp_path):
    (tmp_path / "panelist.toml").write_text('[mcp.wiki]\ncommand = "wiki-mcp"\n')
    status, output = await run(tmp_path, "login", "wikki")
    assert status == 2
    assert "Did you mean wiki?" in output
