import pytest

from panelist.bot.gateway.lifetime import opened_engine
from panelist.core.team import Team
from tests.core import conftest as core
from tests.servers import postgres

database, postgres_url = postgres.database, postgres.postgres_url
store, rig = core.store, core.rig


@pytest.fixture
async def engine():
    team = Team(agents=[{"name": "echo", "function": lambda transcript: "hi"}])
    async with opened_engine(team, ":memory:") as engine:
        yield engine
