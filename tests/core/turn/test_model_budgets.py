import asyncio
from math import inf

import pytest

from panelist.core.chat.messages import Room
from tests.servers.model import Reply
from tests.support import until

PRICED = {"model": "openai/gpt-4o-mini"}


async def test_the_refusal_names_the_cap_that_was_hit(rig, clock):
    agents = [{"name": "analyst", "daily_dollars": 100}, "writer"]
    await rig.start(agents, defaults=PRICED | {"max_tokens": 10}, limits={"total_dollars": 0.0002})
    for _ in range(8):
        await rig.ask("@analyst @writer go")
    assert 0 < len(rig.replies) < 16
    assert "whole installation ($0.0002, limits.total_dollars)" in rig.notices[0]
    assert "00:00 UTC" in rig.notices[0]
    assert len(rig.notices) <= 8
    spent = await rig.store.db.query("SELECT micros FROM spend WHERE scope = 'total'")
    stored = await rig.store.db.query("SELECT sum(micros) FROM turns")
    assert 0 < spent[0][0] == stored[0][0] <= 200


async def test_a_budget_holds_under_parallel_turns_and_is_in_tokens_without_a_price(rig, clock):
    await rig.start(speaker="debate", defaults={"max_tokens": 1000}, limits={"person_tokens": 3000})
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Mine."])
    await rig.say("@panel go")
    await until(lambda: rig.store.db.query("SELECT 1 FROM turns WHERE state = 'failed'"))
    await until(lambda: len(rig.model.requests) == 2)
    release.set()
    await rig.settled()
    assert len(rig.model.requests) == 2
    assert "one person (3,000 tokens, limits.person_tokens)" in rig.notices[0]
    assert "of 3,000 tokens" in (await rig.command("usage")).text


async def test_a_channels_budget_covers_its_threads(rig):
    await rig.start(defaults=PRICED)
    await rig.command("budget 0")
    assert await rig.ask("@analyst go", room=Room("test", "W", "general", "t")) == []
    assert "this room ($0.00, /panel budget)" in rig.notices[0]
    assert await rig.ask("@analyst go", room=Room("test", "W", "other")) == ["analyst"]


@pytest.mark.parametrize("key", ["tasks_per_minute", "room_queue", "total_queue"])
async def test_a_flood_is_refused_at_once(rig, key):
    await rig.start(limits={key: 2})
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Done."])
    for _ in range(3):
        await rig.say("@analyst go")
    await until(lambda: rig.board.whispers)
    assert f"limits.{key}" in rig.board.whispers[0][1]
    release.set()
    await rig.settled()
    assert len(rig.replies) == 2


async def test_one_busy_room_leaves_calls_for_the_rest(rig):
    await rig.start(speaker="debate", limits={"model_calls": 2, "person_tokens": inf})
    rig.model.script = lambda r: "Quick." if "small" in r.last else Reply([asyncio.Event()])
    await rig.say("@panel big")
    await until(lambda: rig.model.requests)
    assert await rig.ask("@writer small", room=Room("test", "W", "other")) == ["writer"]
    assert len(rig.model.requests) == 2
