"""`panelist check` names what is wrong with the Slack app."""

import pytest

from panelist.adapters.slack.adapter import SlackAdapter
from panelist.core.team import Access
from tests.adapters.slack.harness import listening
from tests.servers.inbox import team_of
from tests.servers.slack import SlackServer
from tests.servers.slack.server import APP_TOKEN, BOT_TOKEN
from tests.support import until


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


async def test_a_denied_channel_that_slack_does_not_show_is_a_warning(slack):
    listed = [slack.add_channel("outside", member=False), "C0NONE"]
    team = team_of("analyst", autocomplete=False, access=Access(deny_channels=listed))
    [found] = await problems(slack.adapter(), team)
    assert found.startswith("warning: access.deny_channels has C0NONE")


async def test_check_says_why_names_are_not_completed(slack):
    slack.space.add_group("analyst", "Analysts", slack.id_of("alice"))
    assert "somebody else's" in (await problems(slack.adapter(), team_of("analyst")))[0]
    slack.free_plan = True
    assert "paid Slack plan" in (await problems(slack.adapter(), team_of("analyst")))[0]


async def test_ids_that_match_nothing_are_named_by_check_and_at_start(slack, inbox, caplog):
    group = slack.space.add_group("sre", "SRE", "U1")["id"]
    people = [slack.id_of("bob"), group, "123456789012345678", "U0NONE", "S0NONE", "@bob"]
    access = Access(admins=people, allow_bots=["B0CI", "jenkins"], deny_workspaces="T0NONE")
    inbox.team = team_of("analyst", autocomplete=False, access=access)
    found = await problems(slack.adapter(), inbox.team)
    assert [line.split()[3] for line in found] == [
        f"{id}," for id in (*people[3:], "jenkins", "T0NONE")
    ]
    async with listening(slack, inbox):
        await until(lambda: "access.admins has U0NONE" in caplog.text)


async def test_an_app_from_the_first_manifest_gets_one_warning_with_the_steps(slack):
    slack.scopes.remove("app_mentions:read")
    [found] = await problems(slack.adapter())
    assert found.startswith("warning: app_mentions:read")
    assert all(words in found for words in ("Ask the panel", "App Manifest", "reinstall"))
