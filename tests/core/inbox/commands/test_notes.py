import json

from panelist.core.chat.messages import Room
from panelist.core.store.notes import MOST_NOTES
from tests.core.rig import ALICE, BOB, GENERAL

PUBLIC, PRIVATE = (Room("test", "W", "general", name) for name in ("public", "private"))


async def test_a_note_reaches_its_audience_alone_and_outlasts_a_reset(rig):
    rig.board.is_private_thread = lambda room: room == PRIVATE
    await rig.start()
    await rig.say("@panel remember We launch on 9 May.", room=PUBLIC)
    await rig.command("remember The offer is 90k.", room=PRIVATE)
    await rig.command("reset")
    await rig.restart()
    for room, launch, offer in [
        (GENERAL, True, False),
        (PUBLIC, True, False),
        (PRIVATE, True, True),
        (Room("test", "W", "other"), False, False),
    ]:
        await rig.ask("@analyst when?", room=room)
        sent = json.dumps(rig.model.requests[-1].body)
        for shown in (sent, (await rig.command("notes", room=room)).text):
            assert ("9 May" in shown, "90k" in shown) == (launch, offer)
    assert (await rig.command("forget 2")).failed


async def test_only_the_author_or_an_admin_forgets_a_note(rig, clock):
    clock.set("2030-01-07T23:30Z")
    await rig.start(timezone="Europe/Berlin")
    for text, by in (("one", ALICE), ("two", BOB), ("three", BOB), ("four", BOB)):
        await rig.command(f"remember {text}", by=by)
    assert "Only its author" in (await rig.command("forget 1", by=BOB)).text
    await rig.say("@panel forget #2", by=BOB)
    assert (await rig.command("forget 3")).public
    assert (await rig.command("notes")).text.splitlines()[:2] == [
        "- **1.** one (Alice, 2030-01-08)",
        "- **4.** four (Bob, 2030-01-08)",
    ]


async def test_a_full_list_or_a_long_note_is_refused_with_the_way_out(rig):
    await rig.start()
    assert "Shorten it" in (await rig.command("remember " + "x" * 501)).text
    for number in range(MOST_NOTES):
        await rig.command(f"remember fact {number}")
    assert "/panel forget NUMBER" in (await rig.command("remember one more")).text
    await rig.command("forget 7")
    assert (await rig.command("remember one more")).public
