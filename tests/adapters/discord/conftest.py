import pytest

from tests.adapters.discord.rig import Rig
from tests.servers.discord import DiscordServer


@pytest.fixture
def harsh():
    """Assume the worst of undocumented behaviour. A module overrides this to run both ways."""
    return True


@pytest.fixture
async def server(harsh):
    async with DiscordServer(harsh=harsh) as server:
        yield server


@pytest.fixture
async def rig(server):
    rig = Rig(server)
    yield rig
    await rig.close()
