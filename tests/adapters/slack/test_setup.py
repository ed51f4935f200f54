"""The manifest, the guide that repeats it, and `panelist check`."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from panelist.adapters.slack.adapter import SlackAdapter
from panelist.adapters.slack.manifest import SCOPES, create_link, manifest
from panelist.core.team.policy import Access
from tests.adapters.slack.harness import listening
from tests.servers.inbox import team_of
from tests.servers.slack import SlackServer
from tests.servers.slack.rules import KINDS, METHODS
from tests.servers.slack.server import APP_TOKEN, BOT_TOKEN
from tests.support import until

ROOT = Path(__file__).parents[3]
_METHOD = re.compile(
    r'"((?:apps|assistant|auth|bots|chat|conversations|files|pins|reactions|team|usergroups|users'
    r'|views)\.[\w.]+)"'
)
EVENT_SCOPES = {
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


def test_the_manifest_loads_no_slack_library():
    script = "import sys, panelist.adapters.slack.manifest; sys.exit('slack_sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def problems(adapter, team=None):
    findings = await adapter.check(team or team_of("analyst", autocomplete=False))
    return [f"{f.level}: {f.detail}" for f in findings if f.level != "ok"]


@pytest.mark.parametrize("http", [False, True])
async def test_check_passes_a_sound_app_and_changes_nothing(inbox, http):
    async with SlackServer(http=http) as slack:
        [pending] = await problems(slack.adapter(), inbox.team)
        assert pending.startswith("warning: no user group yet for @analyst, @writer")
        assert (slack.space.groups, slack.space.messages, slack.delivery.sockets) == ({}, {}, {})
        async with listening(slack, inbox):
            await until(lambda: len(slack.space.groups) == 2)
        assert await problems(slack.adapter(), inbox.team) == []


async def test_check_names_a_bad_token_and_an_unreachable_slack():
    async with SlackServer() as slack:
        for bot, app, name in [("xoxb-0", APP_TOKEN, "BOT"), (BOT_TOKEN, "xapp-0", "APP")]:
            [found] = await problems(SlackAdapter(bot, app_token=app, api_url=f"{slack.url}/api/"))
            assert found.startswith(f"failure: SLACK_{name}_TOKEN")
        adapter = slack.adapter()
        slack.fail_next("500", method="auth.test")
        [found] = await problems(adapter)
    assert found.startswith("failure: no answer from http://127.0.0.1")


async def test_check_names_missing_scopes(slack):
    slack.scopes -= {"chat:write.customize", "files:read"}
    assert [found.split()[:2] for found in await problems(slack.adapter())] == [
        ["failure:", "chat:write.customize"],
        ["warning:", "files:read"],
    ]


async def test_check_names_listed_channels_that_cannot_work(slack):
    outside = slack.add_channel("outside", member=False)
    listed = [slack.id_of("general"), "123456789012345678", outside, "C0NONE", "#general"]
    team = team_of("analyst", autocomplete=False, access=Access(allow_channels=listed))
    found = await problems(slack.adapter(), team)
    assert [line.split()[3] for line in found] == [f"{id}," for id in listed[2:]]


async def test_check_says_why_names_are_not_completed(slack):
    slack.space.add_group("analyst", "Analysts", slack.id_of("alice"))
    assert "somebody else's" in (await problems(slack.adapter(), team_of("analyst")))[0]
    slack.free_plan = True
    assert "paid Slack plan" in (await problems(slack.adapter(), team_of("analyst")))[0]
