"""Roles, the invite link and `panelist check`."""

import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import discord
import pytest

from panelist.adapters.discord.invite import invite_link
from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent, Team
from tests.servers.inbox import team_of
from tests.support import until


def role_names(server):
    return [role["name"] for role in server.world.roles.values()][3:]


async def test_roles_follow_the_team_across_restarts(rig, server):
    await rig.listen()
    await until(lambda: role_names(server) == ["analyst", "writer"])
    analyst = server.role("analyst")
    assert (analyst["mentionable"], analyst["permissions"]) == (True, "0")
    await until(lambda: "writer" in str(rig.inbox.values))
    await rig.hang_up()

    adapter = await rig.listen()
    agents = [Agent(name="analyst"), Agent(name="critic"), Agent(name="clerk", entry=False)]
    rig.inbox.team = Team(agents=agents)
    await adapter.team_changed()
    await until(lambda: role_names(server) == ["analyst", "critic"])
    assert server.role("analyst") is analyst

    analyst["name"] = "Numbers"
    assert (await rig.heard(server.mention("Numbers"))).typed == "@analyst"


async def test_a_role_that_we_did_not_make_is_never_touched(rig, server):
    theirs = server.add_role("Analyst", permissions="2048")
    before, adapter = dict(theirs), await rig.listen()
    await until(lambda: server.role("writer"))
    assert (await rig.heard(server.mention("Analyst"))).typed == "@analyst"

    rig.inbox.team = team_of("analyst", "writer", autocomplete=False)
    await adapter.team_changed()
    await until(lambda: role_names(server) == ["Analyst"])
    assert theirs == before


async def test_a_role_whose_creation_got_no_answer_is_not_made_twice(rig, server):
    server.fail_next("500-stored", on="POST /guilds/*/roles")
    await rig.listen()
    await until(lambda: server.role("writer"))
    assert role_names(server) == ["analyst", "writer"]


async def test_roles_appear_once_the_permission_is_granted(rig, server, caplog):
    granted = dict(server.world.bot_role)
    server.deny("manage_roles")
    await rig.listen()
    await until(lambda: "grant Manage Roles" in caplog.text)
    server.world.bot_role.update(granted)
    server.deny()
    await until(lambda: server.role("writer"))


async def test_an_unknown_channel_is_named_at_start(rig, server, caplog):
    listed = [server.id_of("general"), "C0SLACK", 123456789012345678]
    rig.inbox.team = team_of("analyst", access={"allow_channels": listed})
    await rig.listen()
    await until(lambda: "access.allow_channels lists channel 123456789012345678" in caplog.text)
    assert caplog.text.count("cannot be found") == 1


async def problems(server, team=None):
    findings = await server.adapter().check(team or team_of("analyst"))
    assert {call.method for call in server.calls} == {"GET"}
    assert server.gateway.identifies == []
    return [(finding.level, finding.detail) for finding in findings if finding.level != "ok"]


async def test_the_invites_permissions_pass_the_check(server):
    server.deny("view_channel", channel="random")
    assert await problems(server) == []


@pytest.mark.parametrize(
    ("permission", "channel", "level", "fix"),
    [
        ("manage_webhooks", "random", "warning", "in #random; grant the bot Manage Webhooks"),
        ("send_messages", "random", "warning", "in #random; grant the bot Send Messages"),
        ("read_message_history", None, "failure", "Read Message History"),
        ("view_channel", None, "failure", "View Channel"),
        ("manage_roles", None, "warning", "no autocomplete for analyst"),
    ],
)
async def test_check_names_a_missing_permission(server, permission, channel, level, fix):
    server.deny(permission, channel=channel)
    assert any(found == level and fix in detail for found, detail in await problems(server))


async def test_check_names_the_intent_bad_names_and_unknown_channels(server):
    server.world.content_intent = False
    team = team_of("clyde", access={"deny_channels": ["42", "#general"]})
    name, intent, unknown, no_id = await problems(server, team)
    assert name[0] == intent[0] == "failure"
    assert "'clyde'" in name[1]
    assert "Message Content" in intent[1]
    assert "channel 42" in unknown[1]
    assert "not an id" in no_id[1]


async def test_check_names_a_wrong_token(server):
    adapter = server.adapter()
    server.token = "another"
    (finding,) = await adapter.check(team_of("analyst"))
    assert (finding.level, "reset the token" in finding.detail) == ("failure", True)


async def test_the_invite_link(server):
    link = invite_link(server.token)
    assert link == invite_link(server.world.application_id)
    query = parse_qs(urlsplit(link).query)
    assert query["client_id"] == [server.world.application_id]
    assert discord.Permissions(int(query["permissions"][0])) == discord.Permissions(
        view_channel=True,
        send_messages=True,
        send_messages_in_threads=True,
        read_message_history=True,
        manage_webhooks=True,
        attach_files=True,
        add_reactions=True,
        create_public_threads=True,
        manage_roles=True,
    )


@pytest.mark.parametrize("token", ["", "xoxb-1-2", "é.b.c"])
def test_no_link_without_a_bot_token(token):
    with pytest.raises(ConfigError, match="not a bot token"):
        invite_link(token)


def test_the_link_does_not_load_the_library():
    code = "import sys, panelist.adapters.discord.invite; sys.exit('discord' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
