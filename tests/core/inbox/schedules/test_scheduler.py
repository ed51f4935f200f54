"""Each run happens once: through restarts, outages, changes of the clock and rival processes."""

import asyncio
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from panelist.core.adapter import RetryLater
from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply

DIGEST = {"name": "digest", "when": "0 9 * * *", "channel": "C1", "task": "@writer sum up"}


@pytest.fixture(autouse=True)
def monday_morning(rig, clock):
    async def find_room(channel_id):
        return GENERAL if channel_id == "C1" else None

    rig.board.find_room = find_room
    clock.set("2030-01-07T08:00Z")


async def tick(rig):
    await rig.engine.scheduler.tick("test", ["test"])
    await rig.settled()


async def days_pass(rig, clock, count):
    for _ in range(count):
        clock.advance(days=1)
        await tick(rig)


async def test_a_run_happens_once_through_restarts_and_rivals(rig, clock, model):
    await rig.start(schedules=[DIGEST], timezone="Europe/London")
    await tick(rig)
    assert rig.speakers == []
    clock.set("2030-01-07T09:00Z")
    rival = Engine(rig.store, rig.engine.team, wake=lambda room: rig.engine._wake(room))
    await rival.attach(rig.board, resume=False)
    await asyncio.gather(rival.scheduler.tick("test"), tick(rig), tick(rig))
    await rig.settled()
    await rival.close(grace=0)
    await rig.restart()
    await tick(rig)
    assert rig.speakers == ["writer"]
    assert "sum up" in model.requests[0].transcript
    assert (await rig.store.tasks.last_in(GENERAL)).author == "schedule:digest"


async def test_only_the_latest_missed_run_is_made_and_only_within_the_grace(rig, clock):
    await rig.start(schedules=[DIGEST])
    await tick(rig)
    clock.set("2030-01-10T14:59Z")
    await tick(rig)
    assert (rig.speakers, rig.notices) == (["writer"], [])
    clock.set("2030-01-11T15:01Z")
    await tick(rig)
    assert rig.speakers == ["writer"]
    assert rig.notices == [
        "The schedule `digest` missed its run on Fri 2030-01-11 09:00, because I was away."
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Berlin", date(2030, 3, 31)),
        ("America/New_York", date(2030, 11, 3)),
        ("Australia/Lord_Howe", date(2030, 4, 7)),
        ("America/Santiago", date(2030, 9, 8)),
    ],
)
async def test_a_daily_run_is_made_once_a_day_whatever_the_clock_does(
    rig, clock, zone, change, seed
):
    chance = random.Random(f"{zone} {seed}")
    at = time(seed % 3, chance.choice([0, 30, 45]))
    start = datetime.combine(change - timedelta(2), time(12), ZoneInfo(zone)).astimezone(UTC)
    clock.set(start)
    agent = {"name": "writer", "function": lambda transcript: "Done."}
    cron = f"{at.minute} {at.hour} * * *"
    await rig.start([agent], schedules=[{**DIGEST, "when": cron}], timezone=zone)
    days, moment = [], start
    while moment < start + timedelta(days=3):
        before = len(rig.speakers)
        await tick(rig)
        local = moment.astimezone(ZoneInfo(zone))
        days += [local.date()] * (len(rig.speakers) - before)
        assert len(rig.speakers) == before or local.time() >= at or local.fold
        # Some steps are outages, though none outlasts the grace.
        moment += timedelta(minutes=chance.choice([20, 20, 45, 300]))
        clock.set(moment)
    assert days == [change - timedelta(1), change, change + timedelta(1)]


async def test_repeated_failure_warns_and_then_pauses(rig, clock, model):
    model.script = lambda request: Reply(status=400)
    await rig.start(defaults={"retries": 0})
    await rig.command("schedule every day 7:30: @writer sum up", by=BOB)
    await days_pass(rig, clock, 7)
    news = [notice for notice in rig.notices if notice.startswith("The schedule")]
    assert ["2 times in a row" in news[0], "is paused" in news[1]] == [True, True]
    assert len(rig.notices) == 5 + 2
    assert "paused" in (await rig.command("schedules")).text

    model.script = lambda request: "Done."
    assert (await rig.command("schedule resume sum-up", by=BOB)).public
    await days_pass(rig, clock, 1)
    assert rig.speakers == ["writer"]


async def test_a_run_whose_agent_has_left_says_so(rig, clock):
    await rig.start()
    await rig.command("schedule tomorrow 7:30: @writer sum up")
    await rig.command("agent remove writer")
    await days_pass(rig, clock, 1)
    assert rig.speakers == []
    assert "could not run" in rig.notices[-1]


@pytest.mark.parametrize("cause", ["denied", "left"])
async def test_a_schedule_is_its_creators_and_ends_with_their_access(rig, clock, cause):
    await rig.start()
    await rig.command("schedule every day 7:30: @writer sum up", by=BOB)
    await days_pass(rig, clock, 1)
    assert (await rig.store.tasks.last_in(GENERAL)).author == BOB.id
    if cause == "denied":
        await rig.start(access={"deny_people": BOB.id})
    else:
        rig.board.refresh_person = lambda room, person: asyncio.sleep(0, None)
    await days_pass(rig, clock, 2)
    assert rig.speakers == ["writer"]
    assert rig.notices == [
        "The schedule `sum-up` has ended, because Bob can no longer use the team."
    ]


async def test_a_barred_room_gets_nothing_and_keeps_its_schedule(rig, clock):
    await rig.start()
    await rig.command("schedule every day 7:30: @writer sum up")
    await rig.start(access={"deny_channels": "general"})
    await days_pass(rig, clock, 1)
    assert rig.board.shown == []
    await rig.start()
    await days_pass(rig, clock, 1)
    assert rig.speakers == ["writer"]


async def test_a_platform_that_fails_delays_only_that_run(rig, clock):
    async def refresh_person(room, person):
        if person == BOB:
            raise RetryLater
        return person

    await rig.start()
    await rig.command("schedule tomorrow 7:00: @critic first", by=BOB)
    await rig.command("schedule tomorrow 7:30: @writer second", room=Room("test", "W", "other"))
    rig.board.refresh_person = refresh_person
    await days_pass(rig, clock, 1)
    del rig.board.refresh_person
    await tick(rig)
    assert rig.speakers == ["writer", "critic"]


async def test_the_team_file_is_followed(rig, clock, caplog):
    await rig.start(schedules=[DIGEST, {**DIGEST, "name": "lost", "channel": 42}])
    await tick(rig)
    assert "The schedule lost cannot run" in caplog.text
    clock.set("2030-01-07T09:30Z")
    await rig.start(schedules=[{**DIGEST, "task": "@critic sum up"}])
    await tick(rig)
    assert rig.speakers == ["critic"]
    assert "only the owner" in (await rig.command("unschedule digest")).text
    await rig.start()
    await days_pass(rig, clock, 1)
    assert (rig.speakers, await rig.store.schedules.in_channel(GENERAL)) == (["critic"], [])
