import pytest

from tests.adapters.slack.harness import listening
from tests.servers.inbox import RecordingInbox
from tests.servers.slack import SlackServer


@pytest.fixture
def inbox():
    return RecordingInbox()


@pytest.fixture
async def slack():
    async with SlackServer() as server:
        yield server


@pytest.fixture(params=["socket", "http"])
async def connected(request, inbox):
    """A server with the adapter listening to it, over Socket Mode and over HTTP."""
    async with SlackServer(http=request.param == "http") as server, listening(server, inbox):
        yield server


@pytest.fixture(params=["harsh", "kind"])
async def either(request):
    """A server with the unverified behaviours set each way."""
    async with SlackServer(harsh=request.param == "harsh", read_lag=0) as server:
        yield server
