"""The roles that make agents' names complete."""

import pytest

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


@pytest.mark.slow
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


async def test_a_named_team_gets_a_role(rig, server):
    rig.inbox.team = team_of("analyst", "writer", teams={"review": {"agents": ["writer"]}})
    await rig.listen()
    await until(lambda: "review" in str(rig.inbox.values))
    assert (await rig.heard(f"{server.mention('review')} go")).typed == "@review go"
