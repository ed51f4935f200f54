"""Discord's part of `panelist check`."""

import pytest

from tests.servers.inbox import team_of
from tests.support import until


async def problems(server, team=None):
    findings = await server.adapter().check(team or team_of("analyst"))
    assert {call.method for call in server.calls} == {"GET"}
    assert server.gateway.identifies == []
    return [(finding.level, finding.detail) for finding in findings if finding.level != "ok"]


async def test_an_unknown_channel_is_named_at_start(rig, server, caplog):
    listed = [server.id_of("general"), "C0SLACK", 123456789012345678]
    rig.inbox.team = team_of("analyst", access={"allow_channels": listed})
    await rig.listen()
    await until(lambda: "access.allow_channels lists channel 123456789012345678" in caplog.text)
    assert caplog.text.count("cannot be found") == 1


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
