import pytest

from panelist.core.chat.messages import Room


async def test_a_muted_agent_is_neither_asked_nor_offered(rig):
    await rig.start()
    await rig.command("mute critic")
    assert await rig.ask("@panel go") == ["analyst", "writer"]
    assert "critic" not in rig.model.requests[0].system
    await rig.say("@critic go")
    assert "/panel unmute critic" in rig.receipt.reason
    who = (await rig.command("")).menu[2]
    assert who.chosen == ("analyst", "writer")
    await rig.command(f"{who.command} critic")
    assert await rig.ask("@panel go") == ["critic"]


async def test_a_rooms_brief_and_the_teams_reach_the_prompt(rig):
    await rig.start(instructions="Use euros.")
    await rig.command("instructions Answer in French.")
    await rig.ask("@analyst go")
    await rig.ask("@analyst go", room=Room("test", "W", "other"))
    here, there = (request.system for request in rig.model.requests)
    assert here.endswith("Use euros.\n\nAnswer in French.") and there.endswith("Use euros.")


async def test_only_keeps_out_an_agent_that_is_added_elsewhere(rig):
    await rig.start()
    await rig.command("only critic")
    await rig.command("agent add lawyer prompt=x", room=Room("test", "W", "other"))
    await rig.command("agent add poet prompt=x")
    assert await rig.ask("@panel go") == ["critic", "poet"]
    await rig.command("unmute lawyer")
    assert await rig.ask("@lawyer go") == ["lawyer"]


@pytest.mark.parametrize("line", ["help", "menu", "speaker"])
async def test_each_mode_is_explained(rig, line):
    await rig.start(speakers={"mine": lambda agents: agents[0]})
    text = (await rig.command(line)).text
    assert all(f"- `{mode}`: " in text for mode in rig.engine.team.modes)


async def test_only_with_every_agent_named_also_keeps_a_new_one_out(rig):
    await rig.start(["sre"])
    await rig.command("only sre")
    await rig.command("agent add lawyer prompt=x", room=Room("test", "W", "other"))
    assert await rig.ask("@panel go") == ["sre"]
