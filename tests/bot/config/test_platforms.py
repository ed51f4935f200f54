import subprocess
import sys

import pytest

from panelist.bot.config.settings import Settings

SDKS = {"slack": {"slack_bolt", "slack_sdk"}, "discord": {"discord"}}
TOKENS = {
    "slack": {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_APP_TOKEN": "xapp-1"},
    "discord": {"DISCORD_TOKEN": "abc.def"},
}
OVER_HTTP = {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_SIGNING_SECRET": "abc"}


@pytest.mark.slow
@pytest.mark.parametrize("name", SDKS)
def test_only_the_sdk_of_a_platform_with_a_token_is_loaded(name, monkeypatch):
    for variable, token in TOKENS[name].items():
        monkeypatch.setenv(variable, token)
    program = """
import sys
import panelist.bot.gateway.run
from panelist.bot.config.settings import load_settings
from panelist.bot.gateway.connections import connections_for

connections_for(load_settings())
print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert {platform for platform, modules in SDKS.items() if modules & loaded} == {name}


@pytest.mark.parametrize(
    ("values", "port"),
    [
        (TOKENS["slack"] | TOKENS["discord"], None),
        (OVER_HTTP, 3000),
        (OVER_HTTP | {"port": 81}, 81),
        (OVER_HTTP | {"role": "worker"}, None),
        (OVER_HTTP | TOKENS["slack"], None),
    ],
)
def test_a_platform_that_sends_events_by_http_turns_the_listener_on(values, port):
    assert Settings(**values).listening_port == port
