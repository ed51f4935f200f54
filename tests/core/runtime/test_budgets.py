import asyncio
from math import inf

import pytest

from panelist.core.chat.messages import Room
from panelist.core.runtime.budgets import budgets_for, dollars, today
from panelist.core.team import Limits
from tests.core.rig import GENERAL
from tests.servers.model import Reply
from tests.support import until

PRICED = {"model": "openai/gpt-5.4-mini"}


async def test_the_refusal_names_the_cap_that_was_hit(rig, clock):
    agents = [{"name": "analyst", "daily_dollars": 100}, "writer"]
    await rig.start(agents, defaults=PRICED | {"max_tokens": 10}, limits={"total_dollars": 0.001})
    for _ in range(8):
        await rig.ask("@analyst @writer go")
    assert 0 < len(rig.replies) < 16
    assert "whole installation ($0.001, limits.total_dollars)" in rig.notices[0]
    assert "00:00 UTC" in rig.notices[0]
    assert len(rig.notices) <= 8
    spent = await rig.store.db.query("SELECT micros FROM spend WHERE scope = 'total'")
    stored = await rig.store.db.query("SELECT sum(micros) FROM turns")
    assert 0 < spent[0][0] == stored[0][0] <= 1000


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


def charging(dollars):
    return lambda request: Reply(["Fine."], usage={"cost": dollars})


@pytest.mark.parametrize("name", ["openrouter/openai/gpt-5.4-mini", "openrouter/some/newcomer"])
async def test_a_reported_charge_is_booked_and_stops_the_next_call(rig, clock, name):
    await rig.start(defaults={"model": name}, limits={"total_dollars": 1})
    rig.model.script = charging(3)
    await rig.ask("@analyst go")
    await rig.restart()
    await rig.ask("@analyst again")
    assert (rig.replies, len(rig.model.requests)) == (["Fine."], 1)
    assert "whole installation" in rig.notices[0]
    assert "$3.00 of $1.00" in (await rig.command("usage")).text


async def test_a_budget_of_nothing_stops_a_model_of_unknown_price(rig):
    await rig.start()
    assert "cannot be counted" in (await rig.command("budget 2")).text
    assert await rig.ask("@analyst go") == ["analyst"]
    await rig.command("budget 0")
    assert await rig.ask("@analyst go") == []
    await rig.start(defaults=PRICED)
    assert "cannot be counted" not in (await rig.command("budget 2")).text


async def test_a_stream_that_runs_on_costs_about_what_was_reserved(rig, clock):
    defaults = {"max_tokens": 400, "price": {"input": 0, "output": 1000}}
    await rig.start(defaults=defaults, limits={"total_dollars": 0.5})
    rig.model.script = lambda r: Reply([f"word{number} " for number in range(3000)])
    await rig.ask("@analyst go")
    assert 0.4 <= (await rig.store.spend.get(today(), "total")).micros / 1e6 < 0.7


async def test_room_to_think_gives_way_to_a_tight_budget(rig, clock):
    await rig.start(defaults={"model": "openai/gpt-5.5"}, limits={"person_dollars": 0.2})
    assert await rig.ask("@analyst go") == ["analyst"]
    assert rig.model.requests[0].body["max_completion_tokens"] == 4096


async def test_the_monthly_budget_adds_up_the_days_and_resets_on_the_first(rig, clock):
    await rig.start(defaults=PRICED, limits={"monthly_dollars": 5})
    rig.model.script = charging(3)
    spoke = []
    for day in ("01-01", "01-20", "01-31", "02-01"):
        clock.set(f"2030-{day}T12:00Z")
        spoke.append(bool(await rig.ask("@analyst go")))
    assert spoke == [True, True, False, True]
    assert "monthly budget for the whole installation ($5.00" in rig.notices[0]


def test_who_pays():
    def scopes(person, **options):
        budgets = budgets_for(Limits(), GENERAL, person, None, **options)
        return [budget.scope.partition(":")[0] for budget in budgets]

    assert scopes("U1") == ["person", "room", "total"]
    assert scopes("schedule:digest") == scopes("trigger:deploys") == ["room", "total"]
    assert scopes("U1", listening=True) == ["listening", "room", "total"]


@pytest.mark.parametrize(
    ("amount", "shown"),
    [
        (0, "$0.00"),
        (0.000013, "$0.000013"),
        (0.004567, "$0.0046"),
        (0.05, "$0.05"),
        (0.0999, "$0.10"),
        (1234.5, "$1,234.50"),
    ],
)
def test_money_has_sensible_digits(amount, shown):
    assert dollars(amount) == shown
