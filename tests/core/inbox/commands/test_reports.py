import pytest

from tests.core.rig import BOB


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
