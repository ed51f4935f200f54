"""The manifest asks for what the adapter needs, and the guide repeats it exactly."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from panelist.adapters.slack.manifest import SCOPES, create_link, manifest
from tests.servers.slack.rules import KINDS, METHODS

ROOT = Path(__file__).parents[3]
_METHOD = re.compile(
    r'"((?:agents|apps|assistant|auth|bots|chat|conversations|files|pins|reactions|team|usergroups|users'
    r'|views)\.[\w.]+)"'
)
EVENT_SCOPES = {
    "agent_session_stopped": "chat:write",
    "app_mention": "app_mentions:read",
    "message.channels": "channels:history",
    "message.groups": "groups:history",
    "message.im": "im:history",
    "message.mpim": "mpim:history",
    "reaction_added": "reactions:read",
}


def test_the_scopes_are_exactly_those_that_our_calls_and_events_need():
    source = "".join(path.read_text() for path in (ROOT / "adapters/slack").glob("*.py"))
    methods = set(_METHOD.findall(source))
    assert methods == set(METHODS)
    needed = {
        scope.replace("*", kind)
        for scope in (METHODS[method][0] for method in methods)
        for kind in KINDS.values()
        if scope
    }
    app = manifest()
    needed |= {EVENT_SCOPES[e] for e in app["settings"]["event_subscriptions"]["bot_events"]}
    # These two go with a feature, not with a method.
    needed |= {"commands", "chat:write.customize"}
    assert set(app["oauth_config"]["scopes"]["bot"]) == needed


def test_the_http_manifest_has_the_address_wherever_slack_needs_it():
    url = "https://panel.example/slack/events"
    app = json.loads(parse_qs(urlsplit(create_link(url)).query)["manifest_json"][0])
    settings = app["settings"]
    assert app["features"]["slash_commands"][0]["url"] == url
    assert settings["event_subscriptions"]["request_url"] == url
    assert settings["interactivity"]["request_url"] == url
    assert not settings["socket_mode_enabled"]
    assert "url" not in json.dumps(manifest())


def test_the_guide_has_todays_manifest_link_and_scopes():
    guide = (ROOT / "docs/slack.md").read_text()
    assert json.loads(re.search(r"```json\n(.*?)```", guide, re.DOTALL)[1]) == manifest()
    assert create_link() in guide
    assert dict(re.findall(r"^\| `([\w:.]+)` \| to (.*) \|$", guide, re.MULTILINE)) == SCOPES


@pytest.mark.slow
def test_the_manifest_loads_no_slack_library():
    script = "import sys, panelist.adapters.slack.manifest; sys.exit('slack_sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
