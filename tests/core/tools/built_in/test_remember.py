from panelist.core.store.notes import MOST_NOTES
from tests.core.tools.scripts import calling

AGENTS = [{"name": "analyst", "tools": "remember"}, "writer"]


async def test_a_note_is_announced_listed_and_seen_by_every_agent(rig):
    await rig.start(AGENTS)
    calling(rig, [("remember", {"text": "We ship on Tuesdays."})])
    await rig.ask("@analyst keep that")
    [announcement] = rig.notices
    assert announcement.startswith("analyst kept note 1 for this channel: We ship on Tuesdays.")
    assert "We ship on Tuesdays." in (await rig.command("notes")).text
    await rig.command("reset")
    await rig.ask("@writer when?")
    assert "We ship on Tuesdays." in str(rig.model.by("writer")[0].messages)
    assert "remember" not in rig.model.by("writer")[0].tools


async def test_a_full_list_refuses_with_the_way_to_make_room(rig):
    await rig.start(AGENTS)
    for number in range(MOST_NOTES):
        await rig.command(f"remember fact {number}")
    calling(rig, [("remember", {"text": "One more."})])
    await rig.ask("@analyst keep that")
    assert "forget NUMBER" in rig.replies[0]
    assert rig.notices == []
