import pytest

from panelist.core.chat.messages import Person, Room
from tests.core.rig import ALICE, BOB
from tests.support import until


async def test_why_tells_who_spoke_and_what_it_cost(rig):
    await rig.start([{"name": "analyst", "model": "openai/gpt-4o-mini"}, "writer"])
    await rig.ask("@analyst @writer go")
    first, second = (line for line in (await rig.command("why")).text.splitlines() if "**" in line)
    assert first.startswith("1. **analyst**: next in the order mentioned; ")
    assert "tokens, $0.0000" in first
    assert "tokens, cost unknown" in second


@pytest.mark.parametrize("line", ["why", "status", "summary"])
async def test_a_room_where_the_app_cannot_work_does_not_look_healthy(rig, line):
    async def access_problems(room):
        return ["The app is not in this channel. Invite it."]

    rig.board.access_problems = access_problems
    await rig.start()
    assert (await rig.command(line)).text.startswith("The app is not in this channel. Invite it.")
    assert await rig.store.tasks.count_open() == 0


async def test_only_an_admin_hears_of_a_refused_edit(rig):
    await rig.start()
    await rig.store.key_values.set_refused_edit("max_turn: no such key")
    assert "max_turn: no such key" in (await rig.command("status")).text
    assert "max_turn" not in (await rig.command("status", by=BOB)).text


async def test_only_an_admins_slash_command_names_channels_and_people(rig):
    await rig.start()
    await rig.ask("@analyst hi", by=BOB, room=Room("test", "W", "finance"))
    await rig.ask("@analyst hi", by=Person("U5", "Zed"), room=Room("test", "X", "abroad"))
    await rig.say("@panel usage month")
    await until(lambda: rig.board.whispers)
    replies = [(await rig.command("usage month", by=by)).text for by in (ALICE, BOB)]
    named = [
        [name for name in ("finance", "Bob", "abroad", "Zed") if name in text]
        for text in (*replies, rig.board.whispers[0][1])
    ]
    assert named == [["finance", "Bob"], [], []]


async def test_the_owner_at_the_keyboard_sees_everyones_usage(rig):
    rig.board.local = True
    await rig.start(access={"admins": "U9"})
    assert "Everyone" in (await rig.command("usage", by=BOB)).text
