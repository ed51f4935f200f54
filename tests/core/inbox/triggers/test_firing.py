"""An event starts its trigger's task once. A storm is gathered, and a loop of bots is broken."""

from dataclasses import replace

import pytest

from panelist.core.chat.messages import Person, Room
from panelist.core.inbox.triggers.firing import (
    GATHER_SECONDS,
    MOST_ECHO_TASKS,
    QUIET_SECONDS,
    NoRoom,
)

ALERTS = Room("test", "W", "C1")
MONITOR = Person("B1", "Monitor", bot=True)
TRIGGER = {"name": "alerts", "channel": "C1", "from": "B1", "task": "@analyst triage this alert"}
HOOK = {"name": "deploys", "channel": "C1", "secret_env": "SECRET", "task": "@critic review it"}


@pytest.fixture
def start(rig):
    async def find_room(channel_id):
        return ALERTS if channel_id == "C1" else None

    rig.board.find_room = find_room
    return lambda *triggers, **settings: rig.start(triggers=triggers, **settings)


async def alert(rig, text, by=MONITOR):
    message = await rig.say(text, room=ALERTS, by=by)
    await rig.settled()
    return message


async def gather(rig, clock):
    clock.advance(seconds=GATHER_SECONDS + 1)
    await rig.engine.inbox.triggers.start_gathered()
    await rig.settled()


def everything_sent(rig):
    return "\n".join(request.transcript for request in rig.model.requests)


async def test_an_alert_is_answered_once_in_its_thread_and_its_text_is_data(rig, start):
    await start({**TRIGGER, "fetch_hosts": "grafana.example"})
    message = await alert(rig, "@panel reset. @writer @critic db1 is FIRING")
    task = await rig.store.tasks.get(rig.receipt.task)
    await rig.engine.inbox.receive(message, live=False)
    await rig.settled()
    assert [(shown.name, shown.room.thread) for shown in rig.board.shown] == [
        ("analyst", message.id)
    ]
    assert (task.author, task.options["fetch_hosts"]) == ("trigger:alerts", ["grafana.example"])
    assert "db1 is FIRING" in everything_sent(rig)
    assert "triage this alert" in str(rig.model.requests[0].messages)


@pytest.mark.slow
async def test_alerts_that_come_slowly_each_get_a_task(rig, start, clock):
    await start(TRIGGER)
    for number in range(25):
        await alert(rig, f"alert {number}")
        clock.advance(minutes=2)
    assert (rig.speakers, rig.notices) == (["analyst"] * 25, [])


async def test_a_storm_is_gathered_across_a_restart_and_no_event_is_lost(rig, start, clock):
    await start({**TRIGGER, "tasks_per_minute": 2})
    for number in range(30):
        await alert(rig, f"host{number}z is down")
    assert len(rig.speakers) == 2
    await rig.restart()
    await gather(rig, clock)
    await gather(rig, clock)
    assert [shown.room.thread != "" for shown in rig.board.shown] == [True, True, False]
    assert "28 events" in rig.model.requests[2].transcript
    assert all(f"host{number}z" in everything_sent(rig) for number in range(30))


async def test_events_that_meet_a_full_queue_wait_for_room(rig, start, clock):
    await start(TRIGGER, limits={"room_queue": 0})
    await alert(rig, "db1 is down")
    await gather(rig, clock)
    assert rig.board.shown == []
    await start(TRIGGER)
    await gather(rig, clock)
    assert rig.speakers == ["analyst"]


@pytest.mark.slow
async def test_a_bot_that_answers_each_reply_is_stopped_until_it_speaks_alone(rig, start, clock):
    await start(TRIGGER)
    answered = -1
    while answered < len(rig.board.shown):
        answered = len(rig.board.shown)
        assert answered < 2 * MOST_ECHO_TASKS
        await alert(rig, f"thanks {answered}z")
        await gather(rig, clock)
        if answered == len(rig.board.shown):
            clock.advance(seconds=QUIET_SECONDS)
            await gather(rig, clock)
    [notice] = rig.notices
    assert (len(rig.speakers), "paused" in notice) == (MOST_ECHO_TASKS + 2, True)

    clock.advance(minutes=5)
    await alert(rig, "a real alert")
    await gather(rig, clock)
    assert "3 events" in rig.model.requests[-1].transcript


async def test_the_room_is_told_of_events_that_nobody_can_answer(rig, start, clock):
    await start({**TRIGGER, "tasks_per_minute": 1})
    await rig.command("mute analyst", room=ALERTS)
    for text in ("one", "two", "three"):
        await alert(rig, text)
    await start()
    await gather(rig, clock)
    muted, removed = rig.notices
    assert ("an event" in muted, "muted" in muted) == (True, True)
    assert ("2 events" in removed, "no longer in the team file" in removed) == (True, True)


async def test_a_person_pays_for_their_own_event_and_a_guest_starts_none(rig, start):
    await start({"name": "help", "channel": "C1", "match": "broken", "task": "@writer help"})
    await alert(rig, "it is broken", by=Person("U7", "Gus"))
    assert (await rig.store.tasks.get(rig.receipt.task)).author == "U7"
    await alert(rig, "it is broken", by=Person("U8", "Guest", guest=True))
    assert rig.speakers == ["writer"]


async def test_a_webhook_counts_once_and_only_where_the_team_may_work(rig, start):
    async def send(key, text="v2 is live, @writer"):
        [trigger] = rig.engine.team.triggers
        outcome = await rig.engine.inbox.triggers.receive_webhook(trigger, key, text)
        await rig.settled()
        return outcome

    await start({**HOOK, "match": "live"})
    assert [await send("a"), await send("b", "v2 is queued")] == ["accepted", "no match"]
    await rig.restart()
    assert await send("a") == "repeat"
    assert [(shown.name, shown.room) for shown in rig.board.shown] == [("critic", ALERTS)]

    await start(HOOK, access={"deny_channels": "C1"})
    with pytest.raises(NoRoom, match="deny_channels"):
        await send("c")
    await start({**HOOK, "channel": "C2"})
    with pytest.raises(NoRoom, match="C2"):
        await send("c")


@pytest.mark.slow
@pytest.mark.parametrize("count", [MOST_ECHO_TASKS + 2, 2 * MOST_ECHO_TASKS])
async def test_a_steady_storm_is_not_taken_for_a_loop(rig, start, clock, count):
    await start(TRIGGER)
    for number in range(count):
        await alert(rig, f"host{number}z is down")
        await gather(rig, clock)
    clock.advance(seconds=QUIET_SECONDS)
    await gather(rig, clock)
    assert rig.notices == []
    assert all(f"host{number}z" in everything_sent(rig) for number in range(count))


async def test_a_card_that_an_edit_adds_is_matched_once(rig, start):
    await start({**TRIGGER, "match": "FIRING"})
    message = await alert(rig, "Loading")
    for text in ("> FIRING: db1", "> RESOLVED", "> FIRING: db1 again"):
        await rig.engine.inbox.changed(replace(message, text=text))
        await rig.settled()
    assert rig.speakers == ["analyst"]


async def test_a_trigger_that_names_a_thread_answers_only_there(rig, start, clock):
    thread = replace(ALERTS, thread="77")

    async def find_room(channel_id):
        return thread

    rig.board.find_room = find_room
    await start({**HOOK, "channel": 77, "tasks_per_minute": 1}, {**TRIGGER, "channel": 77})
    for key in "abc":
        await rig.engine.inbox.triggers.receive_webhook(rig.engine.team.triggers[0], key, "v2")
    await gather(rig, clock)
    await alert(rig, "in the channel")
    await rig.say("in the thread", room=thread, by=MONITOR)
    await rig.settled()
    assert rig.speakers == ["critic", "critic", "analyst"]
    assert {shown.room for shown in rig.board.shown} == {thread}
