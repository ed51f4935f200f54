import pytest

from panelist.bot.config.settings import Settings
from panelist.bot.gateway.run import run_gateway
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team

TEAM = Team(agents=[{"name": "echo", "function": lambda transcript: "hi"}])


async def test_a_gateway_needs_a_platform_and_a_role_needs_postgres():
    with pytest.raises(ConfigError, match="no platform is set up"):
        await run_gateway(TEAM, Settings())
    with pytest.raises(ConfigError, match="the role worker needs a postgresql:// URL"):
        await run_gateway(TEAM, Settings(DISCORD_TOKEN="x", role="worker"))
