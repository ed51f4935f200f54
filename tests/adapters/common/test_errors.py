"""A connection that fails is explained in the same words on each platform."""

import pytest

from panelist.adapters.discord.adapter import DiscordAdapter
from panelist.adapters.slack.adapter import SlackAdapter
from tests.core.support.test_network import certificate, site  # noqa: F401
from tests.servers.inbox import team_of

ADAPTERS = {
    "slack": lambda url: SlackAdapter("xoxb-0", app_token="xapp-0", api_url=url),
    "discord": lambda url: DiscordAdapter("not.a.token", api_url=url),
}


@pytest.mark.slow
@pytest.mark.parametrize("platform", ADAPTERS)
async def test_check_names_the_variable_for_an_untrusted_certificate(site, platform):  # noqa: F811
    [finding] = await ADAPTERS[platform](str(site)).check(team_of("analyst"))
    assert finding.level == "failure"
    assert "SSL_CERT_FILE" in finding.detail
