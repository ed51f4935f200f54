"""The tool calls of a turn: limits, restarts and approvals."""

import asyncio
import threading

import pytest

from panelist.core.chat.messages import Room
from panelist.core.support.errors import ConfigError
from tests.core.rig import BOB
from tests.core.tools.scripts import calling, price
from tests.servers.model import Reply
from tests.servers.postgres import only_sqlite
from tests.support import until


@pytest.mark.slow
async def test_calls_of_one_step_run_together_within_their_limits(rig):
    both = threading.Barrier(2, timeout=30)

    def meet() -> str:
        return "x" * 500 * (both.wait() >= 0)

    async def hang() -> None:
        await asyncio.Event().wait()

    limits = {"tool_seconds": 1, "tool_output": 100}
    await rig.start([{"name": "analyst", "tools": [meet, hang]}], limits=limits)
    calling(rig, [("meet", {}), ("meet", {}), ("hang", {})])
    await rig.ask("@analyst go")
    first, second, third = rig.replies[0].split(" | ")
    assert first == second == "x" * 100 + "\n(cut: it had 500 characters)"
    assert "timed out after 1 s" in third


async def test_endless_tool_calls_are_cut_short(rig):
    await rig.start([{"name": "analyst", "tools": [price]}], limits={"tool_steps": 2})
    rig.model.script = lambda r: Reply(calls=[("price", {"item": "tea"})])
    await rig.ask("@analyst go")
    assert [r.body.get("tool_choice") for r in rig.model.requests] == [None, None, "none"]
    assert "limits.tool_steps" in rig.notices[0]


async def test_a_restart_repeats_neither_a_finished_call_nor_one_of_unknown_outcome(rig):
    ran = []

    async def pay(amount: int) -> str:
        ran.append(amount)
        return "paid" if amount == 1 else await asyncio.Event().wait()

    await rig.start([{"name": "analyst", "tools": [pay]}])
    calling(rig, [("pay", {"amount": 1})], [("pay", {"amount": 2})])
    await rig.say("@analyst go")
    await until(lambda: len(ran) == 2)
    await rig.restart()
    await rig.settled()
    assert ran == [1, 2]
    assert rig.replies[0].startswith("paid | Error: a restart interrupted this call")
    assert "outcome is unknown" in rig.notices[0]


@pytest.mark.parametrize(("button", "result"), [(0, '{"total":3}'), (1, "Error: denied.")])
async def test_approval_waits_for_an_allowed_person_across_a_restart(rig, button, result):
    await rig.start([{"name": "analyst", "tools": [price], "approve": "price"}])
    calling(rig, [("price", {"item": "tea"})])
    await rig.say("@analyst go")
    await until(lambda: rig.notices)
    assert '{"item": "tea"}' in rig.notices[0]
    line = rig.board.shown[0].buttons[button].command
    await rig.restart()
    assert (await rig.command(line, by=BOB)).failed
    assert (await rig.command(line, room=Room("test", "W", "other"))).failed
    assert len(rig.model.requests) == 1
    assert (await rig.command(line)).public
    await rig.settled()
    assert (rig.replies, len(rig.notices)) == ([result], 1)
    assert "no longer waiting" in (await rig.command(line)).text


async def test_an_approval_that_nobody_gives_lapses(rig):
    agent = {"name": "analyst", "tools": [price], "approve": "price"}
    await rig.start([agent], limits={"approval_minutes": 0.002})
    calling(rig, [("price", {"item": "tea"})])
    await rig.ask("@analyst go")
    assert rig.replies == ["Error: nobody approved this call in time."]


async def test_a_misspelt_approval_stops_the_start(rig):
    with pytest.raises(ConfigError, match="Did you mean price"):
        await rig.start([{"name": "analyst", "tools": [price], "approve": "prise"}])


@pytest.mark.slow
@only_sqlite
async def test_a_result_waits_out_a_full_disk(rig, caplog):
    async def export() -> str:
        await rig.store.db.query("PRAGMA max_page_count = 1")
        return "row " * 20_000

    await rig.start([{"name": "analyst", "tools": [export]}], limits={"tool_output": 100_000})
    calling(rig, [("export", {})])
    await rig.say("@analyst go")
    await until(lambda: "will be tried again" in caplog.text)
    await rig.store.db.query("PRAGMA max_page_count = 100000")
    await rig.settled()
    assert rig.replies[0].startswith("row row")
    assert (rig.notices, len(rig.model.requests)) == ([], 2)
