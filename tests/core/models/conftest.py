import pytest

from panelist.core.models.choice import targets
from panelist.core.models.routes import Models
from panelist.core.models.types import Completion, ModelRequest
from panelist.core.team import Team

KEY = "key-0123456789abcdef"
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]


@pytest.fixture(params=["auto", pytest.param("litellm", marks=pytest.mark.slow)])
def backend(request):
    return request.param


@pytest.fixture
async def serve(monkeypatch, clean_environment):
    """Start a provider's server. `server.settings` are the [defaults] that reach it."""
    servers = []

    async def start(provider):
        server = await provider().__aenter__()
        servers.append(server)
        if server.key_variable:
            monkeypatch.setenv(server.key_variable, KEY)
        server.settings = {"model": server.model, "api_base": server.url}
        return server

    yield start
    for server in servers:
        await server.__aexit__()
    assert [fault for server in servers for fault in server.faults] == []


class Client:
    """Makes single calls with an agent's settings, without an engine."""

    def __init__(self):
        self.models = Models()
        self.shown = []

    async def route(self, **settings):
        team = Team(agents=[{"name": "analyst"}], defaults=settings)
        self.agent = team.agents[0]
        return await self.models.route(targets(self.agent, team)[0])

    async def call(self, request=None, **settings):
        route, self.completion = await self.route(**settings), Completion()
        request = request or ModelRequest(MESSAGES)
        await route.stream(self.agent, request, self.completion, self.shown.append)
        return self.completion


@pytest.fixture
async def client():
    client = Client()
    yield client
    await client.models.close()
