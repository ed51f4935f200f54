import pytest

from tests.servers.mcp_sessions import SessionServer
from tests.servers.website import Website


@pytest.fixture(autouse=True)
def own_cache(clean_environment, monkeypatch, tmp_path):
    """No test may find, or leave, a stored sign-in."""
    monkeypatch.setenv("PANELIST_CACHE", str(tmp_path / "cache"))


@pytest.fixture
async def desk():
    """An MCP server with one tool, `look`."""
    async with SessionServer("desk") as server:
        server.add("look", readOnlyHint=True)
        yield server


@pytest.fixture
async def shop():
    """A second MCP server, which also has `look`."""
    async with SessionServer("shop") as server:
        server.add("look", readOnlyHint=True)
        server.add("buy")
        yield server


@pytest.fixture
async def site():
    async with Website() as website:
        yield website
