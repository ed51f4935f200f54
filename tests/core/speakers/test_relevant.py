import pytest

from tests.servers.model import Reply


def choose(rig, answer):
    def script(request):
        return answer if "nobody has addressed them" in request.system else "I can help."

    rig.model.script = script


async def test_one_agent_joins_in_and_then_the_room_stays_quiet_for_a_while(rig, clock):
    await rig.start(listen="relevant")
    choose(rig, '{"next": "critic", "reason": "the plan has a hole"}')
    assert await rig.ask("we skip the tests") == ["critic"]
    assert "the plan has a hole" in (await rig.command("why")).text
    assert await rig.ask("we skip the review too") == []
    assert len(rig.model.requests) == 2
    assert "less than 120 seconds" in (await rig.command("why")).text
    assert await rig.ask("@writer you?") == ["writer"]
    clock.advance(seconds=121)
    assert await rig.ask("and the backups") == ["critic"]


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ('{"next": "nobody", "reason": "small talk"}', "small talk"),
        ("Perhaps the critic, or the writer", "named nobody"),
        ('{"next": "lawyer"}', "named nobody"),
        (Reply(status=400), "failed"),
    ],
)
async def test_anything_but_a_clear_choice_ends_in_silence(rig, answer, why):
    await rig.start(listen="relevant")
    choose(rig, answer)
    await rig.ask("lunch?")
    assert (rig.board.shown, rig.board.signs, rig.board.whispers) == ([], [], [])
    assert why in (await rig.command("why")).text


async def test_a_spent_listening_budget_is_silent_and_mentions_still_work(rig):
    await rig.start(listen="relevant", limits={"listening_tokens": 0})
    await rig.ask("we skip the tests")
    assert not rig.board.shown and not rig.model.requests
    assert "budget" in (await rig.command("why")).text
    assert await rig.ask("@critic you?") == ["critic"]
