"""Which calls wait for a person, and what becomes of the request."""

import pytest

from tests.core.tools.scripts import calling, price
from tests.servers.mcp_sessions import SessionServer
from tests.support import until


@pytest.fixture
async def desk():
    async with SessionServer() as server:
        server.add("look", readOnlyHint=True)
        server.add("append", destructiveHint=False)
        server.add("wipe")
        yield server


async def requests_shown(rig, count=1):
    def waiting():
        return [shown for shown in rig.board.shown if shown.buttons]

    await until(lambda: len(waiting()) >= count)
    return waiting()


async def test_a_misspelt_name_fails_closed_while_a_server_is_down(rig, desk):
    async with SessionServer() as other:
        other.status = 503
        tools = ["desk", "other", price, "remember"]
        agent = {"name": "analyst", "tools": tools, "approve": "wype"}
        await rig.start([agent], mcp={"desk": desk.settings, "other": other.settings})
        calling(rig, [("wipe", {}), ("price", {"item": "tea"}), ("remember", {"text": "Tea."})])
        await rig.say("@analyst go")
        for request in await requests_shown(rig, 3):
            assert "`wype`" in request.text
            await rig.command(request.buttons[1].command)
        await rig.settled()
    assert (rig.replies, desk.calls) == ([" | ".join(["Error: denied."] * 3)], [])


async def test_a_name_that_turns_out_right_holds_up_only_its_tool(rig, desk):
    desk.status = 503
    agent = {"name": "analyst", "tools": "desk", "approve": "wipe"}
    await rig.start([agent], mcp={"desk": desk.settings})
    desk.status = 200
    calling(rig, [("look", {})], [("wipe", {})])
    await rig.say("@analyst go")
    [request] = await requests_shown(rig)
    assert "`wipe`" in request.text
    assert desk.calls == ["look"]


async def test_destructive_stands_for_every_tool_that_does_not_say_otherwise(rig, desk):
    agent = {"name": "analyst", "tools": "desk", "approve": "destructive"}
    await rig.start([agent], mcp={"desk": desk.settings})
    calling(rig, [("look", {})], [("append", {})], [("wipe", {})])
    await rig.say("@analyst go")
    [request] = await requests_shown(rig)
    assert desk.calls == ["look", "append"]
    await rig.command(request.buttons[0].command)
    await rig.settled()
    assert desk.calls == ["look", "append", "wipe"]


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [("approve", "approved"), ("deny", "denied"), ("wait", "in time"), ("stop", "stopped")],
)
async def test_the_request_ends_up_showing_its_outcome_without_buttons(rig, clock, ending, outcome):
    await rig.start([{"name": "analyst", "tools": [price], "approve": "price"}])
    calling(rig, [("price", {"item": "tea"})])
    await rig.say("@analyst go")
    [request] = await requests_shown(rig)
    if ending == "wait":
        clock.advance(minutes=31)
        await rig.restart()
    else:
        call = request.buttons[0].command.split()[1]
        await rig.command("stop" if ending == "stop" else f"{ending} {call}")
    await rig.settled()
    assert outcome in request.text
    assert not request.buttons


async def test_a_consult_can_need_approval(rig):
    agent = {"name": "analyst", "can_call": "critic", "approve": "SendMessage"}
    await rig.start([agent, "critic"])
    calling(rig, [("SendMessage", {"recipient": "critic", "message": "Your view?"})])
    await rig.say("@analyst go")
    [request] = await requests_shown(rig)
    await rig.command(request.buttons[0].command)
    await rig.settled()
    assert rig.replies == ["critic says so."]


async def test_a_retry_asks_before_it_repeats_a_tool_with_effects(rig, desk):
    await rig.start([{"name": "analyst", "tools": "desk"}], mcp={"desk": desk.settings})
    calling(rig, [("look", {})], [("append", {})])
    await rig.ask("@analyst go")
    calling(rig, [("look", {})], [("wipe", {})], [("append", {})])
    await rig.command("retry")
    [request] = await requests_shown(rig)
    assert "`append`" in request.text
    assert "This is a retry" in request.text
    await rig.command(request.buttons[1].command)
    await rig.settled()
    assert desk.calls == ["look", "append", "look", "wipe"]

    calling(rig, [("append", {})])
    await rig.command("retry")
    [request] = await requests_shown(rig)
    assert "This is a retry" in request.text, "the first answer's call still counts"


async def test_a_retry_knows_a_tool_under_its_other_name(rig, desk):
    async with SessionServer() as first:
        mcp = {"first": first.settings, "desk": desk.settings}
        await rig.start([{"name": "analyst", "tools": list(mcp)}], mcp=mcp)
        calling(rig, [("append", {})])
        await rig.ask("@analyst go")
        calling(rig, [("desk_append", {})])
        await rig.command("retry")
        [request] = await requests_shown(rig)
    assert ("This is a retry" in request.text, desk.calls) == (True, ["append"])
