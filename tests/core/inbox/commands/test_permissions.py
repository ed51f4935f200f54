import pytest

from tests.core.rig import ALICE, BOB


@pytest.mark.parametrize(
    "line",
    [
        "agent add",
        "agent remove critic",
        "instructions x",
        "budget 9",
        "erase room",
        "speaker random",
    ],
)
async def test_some_commands_need_an_admin(rig, line):
    await rig.start(access={"speaker_changes": "admins", "admins": "U2"})
    assert "Only an admin" in (await rig.command(line, by=ALICE)).text
    assert not (await rig.command(line, by=BOB)).failed


@pytest.mark.parametrize(
    "line", ["speaker", "strategy", "priority", "instructions", "budget", "listen", "team", "model"]
)
async def test_anyone_may_see_a_setting_that_only_admins_may_change(rig, line):
    await rig.start(access={"speaker_changes": "admins"})
    assert not (await rig.command(line, by=BOB)).failed
    assert "Only an admin" in (await rig.command(f"{line} x", by=BOB)).text


async def test_an_approver_may_decide_tool_calls_and_nothing_else(rig):
    await rig.start(access={"admins": "U9", "approvers": "U2"})
    assert "There is no tool call" in (await rig.command("approve x", by=BOB)).text
    assert "Only an admin" in (await rig.command("approve x", by=ALICE)).text
    assert "Only an admin" in (await rig.command("erase room", by=BOB)).text
