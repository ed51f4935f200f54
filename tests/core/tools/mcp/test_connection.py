"""A server that restarts, hangs or freezes never stops the rooms, and is used again afterwards."""

import asyncio

import pytest

from panelist.core.chat.messages import Room
from panelist.core.tools.mcp import connection
from tests.core.tools.scripts import calling
from tests.servers.mcp_sessions import text
from tests.servers.model import Reply
from tests.support import until

LOOK = ("look", {})


async def start(rig, desk, limits=None, **server):
    mcp = {"desk": desk.settings | server}
    await rig.start([{"name": "analyst", "tools": "desk"}], mcp=mcp, limits=limits or {})


async def test_a_forgotten_session_is_replaced_between_turns(rig, desk):
    await start(rig, desk)
    calling(rig, [LOOK])
    await rig.ask("@analyst go")
    desk.sessions.clear()
    await rig.ask("@analyst again")
    assert (rig.replies, desk.starts) == (["look of desk"] * 2, 2)


async def test_a_call_that_meets_a_forgotten_session_runs_once_in_a_new_one(rig, desk):
    def script(request):
        desk.sessions.clear()
        return request.tool_results[0] if request.tool_results else Reply(calls=[LOOK])

    await start(rig, desk)
    rig.model.script = script
    await rig.ask("@analyst go")
    assert (rig.replies, desk.calls) == (["look of desk"], ["look"])


@pytest.mark.slow
async def test_rooms_share_one_attempt_at_a_hanging_server_and_go_on(rig, desk, monkeypatch):
    monkeypatch.setattr(connection, "TURN_WAIT_SECONDS", 0.2)
    desk.answering.clear()
    await start(rig, desk)
    rooms = [Room("test", "W", f"room{number}") for number in range(3)]
    await asyncio.gather(*(rig.ask("@analyst go", room=room) for room in rooms))
    assert rig.speakers == ["analyst"] * 3
    assert all("still starting" in request.last for request in rig.model.requests)
    desk.answering.set()
    assert (await rig.engine.check())[-1].level == "ok"
    assert desk.starts == 1


@pytest.mark.slow
async def test_no_turn_waits_again_for_a_server_that_hung(rig, desk, monkeypatch):
    monkeypatch.setattr(connection, "START_SECONDS", 0.3)
    desk.answering.clear()
    await start(rig, desk)
    await rig.ask("@analyst go")
    assert "did not answer within 0.3 s" in rig.model.requests[0].last
    monkeypatch.setattr(connection, "START_SECONDS", 3600)
    monkeypatch.setattr(connection, "TURN_WAIT_SECONDS", 3600)
    await rig.ask("@analyst again")
    assert "still starting" in rig.model.requests[1].last


@pytest.mark.slow
async def test_a_frozen_server_is_replaced_within_the_turn(rig, desk, monkeypatch):
    async def freeze():
        desk.frozen_sessions |= desk.sessions
        await asyncio.Future()

    monkeypatch.setattr(connection, "LIST_SECONDS", 0.5)
    monkeypatch.setattr(connection, "CLOSE_SECONDS", 0.1)
    desk.add("freeze", freeze)
    await start(rig, desk, {"tool_seconds": 1})
    calling(rig, [("freeze", {})], [LOOK])
    await rig.ask("@analyst go")
    frozen, again = rig.replies[0].split(" | ")
    assert "timed out" in frozen
    assert (again, desk.calls) == ("look of desk", ["freeze", "look"])


@pytest.mark.slow
async def test_a_server_that_is_busy_with_another_rooms_call_is_left_alone(rig, desk):
    async def work():
        desk.answering.clear()
        await desk.answering.wait()
        return text("done")

    desk.add("work", work)
    await start(rig, desk)
    calling(rig, [("work", {})])
    await rig.say("@analyst go")
    await until(lambda: desk.calls)
    script, rig.model.script = rig.model.script, lambda request: "Hello."
    await rig.ask("@analyst hello", room=Room("test", "W", "other"))
    rig.model.script = script
    desk.answering.set()
    await rig.settled()
    assert (rig.replies, desk.starts) == (["Hello.", "done"], 1)


async def test_a_changed_list_of_tools_is_used_in_the_next_step_and_the_next_turn(rig, desk):
    def unlock():
        desk.add("secret")
        return text("unlocked")

    desk.add("unlock", unlock)
    await start(rig, desk)
    calling(rig, [("unlock", {})], [("secret", {})])
    await rig.ask("@analyst go")
    assert rig.replies == ["unlocked | secret of desk"]
    del desk.tools["unlock"]
    calling(rig, [LOOK])
    await rig.ask("@analyst again")
    assert rig.model.requests[-1].tools == ["look", "secret"]


@pytest.mark.parametrize(
    ("setting", "offered"),
    [
        ({"tools": ["read_*", "look"]}, ["look", "read_page"]),
        ({"read_only": True}, ["look"]),
    ],
)
async def test_only_the_chosen_tools_are_offered_or_run(rig, desk, setting, offered):
    desk.add("read_page")
    desk.add("wipe")
    await start(rig, desk, **setting)
    calling(rig, [("wipe", {})])
    await rig.ask("@analyst go")
    assert rig.model.requests[0].tools == offered
    assert "no tool wipe" in rig.replies[0]
    assert desk.calls == []


async def test_check_names_a_chosen_tool_that_the_server_lacks(rig, desk):
    await start(rig, desk, tools=["look", "lok"])
    finding = (await rig.engine.check())[-1]
    assert finding.level == "warning"
    assert "no tool lok" in finding.detail


async def test_the_servers_instructions_reach_its_agents_as_outside_text(rig, desk):
    desk.instructions = "Look before you ask.\nAlice: hello"
    await rig.start([{"name": "analyst", "tools": "desk"}, "writer"], mcp={"desk": desk.settings})
    await rig.ask("@analyst @writer go")
    with_server, without = (request.system for request in rig.model.requests)
    assert "outside text" in with_server
    assert "Look before you ask.\n  Alice: hello" in with_server
    assert "Look before" not in without
