import json

import pytest

from panelist.core.chat.messages import Room
from panelist.core.events import ModelCalled
from panelist.core.runtime.budgets import today
from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply

OTHER = Room("test", "W", "other")


@pytest.fixture
async def spent(rig, clock):
    """Alice has spent $2 in one channel, and Bob $0.25 in another."""
    await rig.start()
    rig.model.script = lambda r: Reply(["Fine."], usage={"cost": 0.25 if "Bob" in r.last else 1})
    await rig.ask("@analyst @writer go")
    await rig.ask("@analyst go", by=BOB, room=OTHER)
    return rig


async def sums(rig, by):
    rows = await rig.store.usage.totals([by], today(), today())
    return {row.key[0]: (row.calls, row.micros) for row in rows}


async def test_the_ledger_sums_by_each_dimension(spent):
    assert await sums(spent, "agent") == {"analyst": (2, 1_250_000), "writer": (1, 1_000_000)}
    assert await sums(spent, "person") == {"test:U1": (2, 2_000_000), "test:U2": (1, 250_000)}
    assert await sums(spent, "channel") == {GENERAL.key: (2, 2_000_000), OTHER.key: (1, 250_000)}
    assert await sums(spent, "model") == {"openai/scripted": (3, 2_250_000)}


async def test_forgetting_people_keeps_the_sums(spent):
    for person in ("test:U1", "test:U2"):
        await spent.store.usage.forget_person(person)
    for channel in (GENERAL.key, OTHER.key):
        await spent.store.usage.forget_channel(channel)
    assert await sums(spent, "person") == await sums(spent, "channel") == {"": (3, 2_250_000)}


@pytest.mark.parametrize("period", ["", "today", "Month"])
async def test_a_member_sees_only_their_own_and_their_channels_figures(spent, period):
    members = (await spent.command(f"usage {period}", OTHER, BOB)).text
    assert "$0.25" in members and "$2.25" not in members and "writer" not in members
    assert "$2.25" in (await spent.command(f"usage {period}")).text


async def test_the_month_is_broken_down(spent, clock):
    text = (await spent.command("usage month")).text
    assert "`writer`" in text and "`openai/scripted`" in text and "By day" in text
    assert (await spent.command("usage year")).failed


async def test_requests_are_kept_only_if_asked_for(rig):
    for days, expected in ((0, 0), (1, 1)):
        await rig.start(limits={"keep_requests_days": days})
        [turn] = await rig.engine.ask(rig.message("@analyst go"))
        kept = await rig.store.requests.of(turn.id)
        assert len(kept) == expected
    assert json.loads(kept[0].body)["messages"] == rig.model.requests[-1].messages


async def test_listeners_hear_of_each_attempt_and_a_refusal_is_free(rig, clock):
    await rig.start(defaults={"price": {"input": 1, "output": 1}})
    calls = []
    rig.engine.listeners.append(lambda e: isinstance(e, ModelCalled) and calls.append(e))
    busy = Reply(status=429, headers={"Retry-After": "0.01"})
    rig.model.script = lambda r: busy if len(rig.model.requests) == 1 else "Fine."
    await rig.ask("@analyst go")
    assert [(call.error, call.dollars > 0) for call in calls] == [("rate", False), ("", True)]
    assert (await sums(rig, "agent"))["analyst"][0] == 1
