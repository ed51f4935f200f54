"""Making, listing and removing schedules in chat."""

from dataclasses import replace

import pytest

from panelist.core.chat.messages import Person
from tests.core.rig import BOB, GENERAL


@pytest.fixture(autouse=True)
def before_summer_time(clock):
    clock.set("2030-03-20T12:00Z")


async def test_the_answer_shows_the_zone_and_the_next_three_runs(rig):
    await rig.start(timezone="Europe/Berlin")
    await rig.say("@panel schedule every monday 9:00: @writer sum up last week")
    await rig.settled()
    assert rig.notices == [
        "Alice scheduled `sum-up-last`: @writer sum up last week\n\n"
        "The next runs are on Mon 2030-03-25 09:00, Mon 2030-04-01 09:00, Mon 2030-04-08 09:00 "
        "(Europe/Berlin). `/panel unschedule sum-up-last` removes it."
    ]
    assert rig.speakers == []


@pytest.mark.parametrize(
    "words", ["a call with the bank", "tomorrow's standup: an agenda", "resume writing"]
)
async def test_other_messages_stay_tasks(rig, words):
    await rig.start(["writer"])
    assert await rig.ask(f"@panel schedule {words}") == ["writer"]


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("every 5 minutes: go", "at least 15 minutes"),
        ("0,10 9 * * mon: go", "at least 15 minutes"),
        ("someday: go", "cannot read `someday`"),
        ("tomorrow 9:00 go", "A colon"),
        ("tomorrow 9:00: @writter go", "writer"),
        ("tomorrow 9:00: " + "x" * 4001, "at most 4,000"),
    ],
)
async def test_a_refusal_names_the_cause(rig, argument, cause):
    await rig.start()
    reply = await rig.command(f"schedule {argument}")
    assert (reply.failed, cause in reply.text) == (True, True)
    assert await rig.store.schedules.in_channel(GENERAL) == []


async def test_a_full_channel_refuses_and_an_author_or_admin_makes_room(rig):
    await rig.start(limits={"room_schedules": 2})
    replies = [await rig.command("schedule in 2 hours: sum up", by=BOB) for _ in range(3)]
    assert [reply.failed for reply in replies] == [False, False, True]
    assert (await rig.command("unschedule sum-up", by=Person("U3", "Carol"))).failed
    assert "Did you mean sum-up" in (await rig.command("unschedule sumup")).text
    assert (await rig.command("unschedule sum-up", by=BOB)).public
    assert (await rig.command("unschedule sum-up-2")).public
    assert "no schedules" in (await rig.command("schedules")).text


async def test_a_private_threads_schedule_is_not_shown_outside_it(rig):
    await rig.start()
    thread = replace(GENERAL, thread="private")
    rig.board.is_private_thread = lambda room: room == thread
    await rig.command("schedule in 2 hours: the merger", room=thread)
    await rig.command("schedule in 2 hours: the lunch")
    assert "merger" not in (await rig.command("schedules")).text
    inside = (await rig.command("schedules", room=thread)).text
    assert ("merger" in inside, "lunch" in inside) == (True, True)
