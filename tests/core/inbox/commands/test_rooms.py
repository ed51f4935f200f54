from panelist.core.chat.messages import Room
from tests.core.rig import BOB

OTHER = Room("test", "W", "other")
REVIEW = {"agents": ["Writer", "critic"], "speaker": "debate", "instructions": "Be picky."}


async def test_a_named_team_answers_in_its_own_mode_with_its_own_instructions(rig):
    await rig.start(teams={"review": REVIEW})
    assert set(await rig.ask("@Review this")) == {"writer", "critic"}
    assert "debate mode" in (await rig.command("why")).text
    assert all("Be picky." in r.system and "analyst" not in r.system for r in rig.model.requests)
    assert await rig.ask("@panel go") == ["analyst", "critic", "writer"]
    assert "Be picky." not in rig.model.requests[-1].system


async def test_a_rooms_team_touches_no_other_room(rig):
    await rig.start(teams={"review": REVIEW})
    await rig.command("speaker random")
    await rig.say("@panel team review")
    assert set(await rig.ask("@panel go")) == {"writer", "critic"}
    assert "mode: debate" in (await rig.command("status")).text
    await rig.say("@analyst go")
    assert "not on this room's team" in rig.receipt.reason
    assert await rig.ask("@panel go", room=OTHER) == ["analyst", "critic", "writer"]
    assert not (await rig.command('agent edit analyst prompt="Count."')).failed
    await rig.command("team default")
    assert await rig.ask("@analyst go") == ["analyst"]


async def test_a_named_team_loses_a_removed_agent_and_goes_with_its_last(rig):
    await rig.start(teams={"review": {"agents": ["writer", "critic"]}})
    await rig.command("team review")
    assert "There is a team review" in (await rig.command("agent add review prompt=x")).text
    await rig.command("agent remove writer")
    assert await rig.ask("@review go") == ["critic"]
    await rig.command("agent remove critic")
    assert await rig.ask("@panel go") == ["analyst"]


async def test_a_rooms_model_is_one_that_the_owner_allows(rig):
    agents = [{"name": "analyst", "model": "openai/own", "params": {"seed": 7}}, "writer"]
    await rig.start(agents, access={"models": "openai/big"})
    assert "openai/own, openai/scripted, openai/big" in (await rig.command("model openai/x")).text
    await rig.say("@panel model openai/big")
    await rig.ask("@panel go")
    await rig.ask("@panel go", room=OTHER)
    sent = [(request.body["model"], request.body.get("seed")) for request in rig.model.requests]
    assert sent == [("big", None), ("big", None), ("own", 7), ("scripted", None)]
    await rig.start(agents)
    await rig.ask("@writer the owner has withdrawn it")
    assert rig.model.requests[-1].body["model"] == "scripted"


async def test_choosing_a_team_does_not_undo_a_mute_that_needs_an_admin(rig):
    await rig.start(teams={"solo": {"agents": "critic"}}, access={"room_controls": "admins"})
    await rig.command("mute critic")
    assert "only an admin" in (await rig.command("team solo", by=BOB)).text
    assert (await rig.command("team default", by=BOB)).public
    assert await rig.ask("@panel go") == ["analyst", "writer"]
