import asyncio
import json

import pytest

from panelist.core.chat.messages import Room
from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until


@pytest.mark.parametrize("how", ["command", "thread", "reaction", "deletion"])
async def test_stopping_cancels_the_model_call(rig, how):
    rig.board.preview_interval = 0
    await rig.start(reply_in="thread")
    rig.model.script = lambda r: Reply(["So far. ", asyncio.Event()])
    task = await rig.say("@analyst @writer go")
    await until(lambda: rig.replies)
    inbox = rig.engine.inbox
    if how == "command":
        await rig.say("@critic queued")
        assert (await rig.command("stop")).public
    elif how == "thread":
        await rig.say("@panel stop", room=Room("test", "W", "general", task.id))
    elif how == "reaction":
        await inbox.stop_by_reaction(GENERAL, BOB, task.id)
    else:
        await inbox.deleted(GENERAL, task.id)
    await rig.settled()
    await until(lambda: rig.model.requests[0].cancelled)
    assert (len(rig.model.requests), rig.replies) == (1, ["So far.\n\n(stopped)"])
    rig.model.script = lambda r: "Back."
    assert await rig.ask("@writer hi") == ["writer"]


async def test_a_summary_is_posted(rig):
    await rig.start()
    await rig.say("we go with plan B")
    rig.model.script = lambda r: "Decisions: plan B"
    await rig.command("summary")
    await rig.settled()
    assert rig.replies == ["Decisions: plan B"]
    assert "plan B" in rig.model.requests[0].last and "Open questions" in rig.model.requests[0].last


async def start_endless_turn(rig, **fields):
    rig.model.script = lambda r: Reply([asyncio.Event()])
    count = len(rig.model.requests)
    message = await rig.say("@analyst @writer go", **fields)
    await until(lambda: len(rig.model.requests) > count)
    return message


async def test_stop_in_a_channel_spares_other_peoples_private_threads(rig):
    rig.board.is_private_thread = lambda room: bool(room.thread)
    await rig.start()
    await start_endless_turn(rig, room=Room("test", "W", "general", "private"), by=BOB)
    assert "nothing to stop" in (await rig.command("stop")).text
    assert (await rig.command("stop", by=BOB)).public


async def test_room_controls_leave_a_member_only_their_own_task_to_stop(rig):
    await rig.start(access={"room_controls": "admins"})
    message = await start_endless_turn(rig)
    for line in ("stop", "reset", "mute critic", "only critic", "unmute critic"):
        assert "Only an admin" in (await rig.command(line, by=BOB)).text
    await rig.engine.inbox.stop_by_reaction(GENERAL, BOB, message.id)
    assert (await rig.command("stop")).public
    await rig.settled()
    await start_endless_turn(rig, by=BOB)
    assert (await rig.command("stop", by=BOB)).public


async def test_a_reset_ends_the_running_discussion_and_its_task(rig):
    await rig.start()
    await start_endless_turn(rig)
    await rig.command("reset")
    await rig.settled()
    rig.model.script = lambda r: "Fresh."
    assert await rig.ask("@critic hi") == ["critic"]
    assert [request.agent for request in rig.model.requests] == ["analyst", "critic"]
    assert "@writer go" not in json.dumps(rig.model.requests[-1].body)


async def test_erasing_a_person_stops_a_summary_that_has_read_their_words(rig):
    await rig.start()
    await rig.say("my salary is 90k", by=BOB)
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Bob earns 90k."])
    await rig.command("summary")
    await until(lambda: rig.model.requests)
    await rig.command("erase person U2 confirm")
    release.set()
    await rig.settled()
    assert not any("90k" in shown.text for shown in rig.board.shown)


async def test_a_summary_takes_a_period(rig, clock):
    await rig.start()
    await rig.say("we go with plan A")
    clock.advance(days=8)
    await rig.say("we go with plan B")
    assert "/panel summary 7d" in (await rig.command("summary lately")).text
    await rig.say("@panel summary 7d")
    await rig.settled()
    sent = json.dumps(rig.model.requests[0].body)
    assert "plan B" in sent and "plan A" not in sent


@pytest.mark.parametrize("then", ["approve", "deny", "remove"])
async def test_a_waiting_call_ends_with_its_outcome_and_no_buttons(rig, then):
    ran = []

    def deploy() -> str:
        """Deploy."""
        ran.append(True)
        return "done"

    await rig.start([{"name": "analyst", "tools": deploy, "approve": "deploy"}, "writer"])
    first = Reply(calls=[("deploy", {})])
    rig.model.script = lambda r: first if len(rig.model.requests) == 1 else "Over."
    await rig.say("@analyst go")
    await until(lambda: rig.board.shown)
    request = rig.board.shown[0]
    approve, deny = (button.command for button in request.buttons)
    if then == "remove":
        await rig.command("agent remove analyst", room=Room("test", "W", "other"))
    assert (await rig.command(deny if then == "deny" else approve)).failed == (then == "remove")
    await rig.settled()
    assert bool(ran) == (then == "approve")
    assert not request.buttons
    if then != "remove":
        assert request.text.startswith("Alice approved" if ran else "Alice denied")


async def test_a_summary_of_a_silent_period_asks_no_model(rig, clock):
    await rig.start()
    await rig.ask("@analyst hello")
    clock.advance(days=3)
    assert "in that period" in (await rig.command("summary 2d")).text
    assert not (await rig.command("summary 4d")).failed


async def test_a_room_is_told_when_an_agent_is_removed_in_mid_reply(rig):
    await rig.start()
    rig.model.script = lambda r: Reply([asyncio.Event()])
    await rig.say("@critic go")
    await until(lambda: rig.model.requests)
    await rig.command("agent remove critic", room=Room("test", "W", "other"))
    await rig.settled()
    assert rig.notices == ["This discussion was stopped, as critic has left the team."]
