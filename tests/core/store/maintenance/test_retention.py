from panelist.core.store.spend import Amount
from panelist.core.support.clock import DAY, now
from tests.data.sample import AGENTS, RANDOM, everything, fill


async def test_all_that_is_old_goes_except_unfinished_work(rig, store, clock):
    await fill(rig)
    before = await everything(store)
    assert await store.retention.expire(now() - DAY) == 0
    assert await everything(store) == before

    clock.advance(days=40)
    await store.retention.expire(now() - DAY)
    left = await everything(store)
    sizes = [len(left[t]) for t in ("messages", "tasks", "turns", "parts", "tool_calls", "spend")]
    assert sizes == [2, 1, 2, 1, 1, 0]
    assert all(RANDOM.key in row for table in ("messages", "turns") for row in left[table])
    assert all(left[table] == before[table] for table in ("rooms", "agents", "passages", "facts"))

    rig.model.script = lambda request: "At last."
    await rig.start(AGENTS)
    await rig.settled()
    assert "when is the launch?" in rig.model.requests[-1].transcript
    assert rig.replies[3:] == ["At last."]


async def test_this_months_totals_stay_for_the_monthly_budget(store, clock):
    for day in ("02-28", "03-01", "03-20"):
        clock.set(f"2030-{day}T12:00Z")
        await store.spend.add(now() // DAY, ["total"], Amount(tokens=1))
    await store.retention.expire(now() - DAY)
    today = now() // DAY
    kept = [(await store.spend.get(today - ago, "total")).tokens for ago in (20, 19, 0)]
    assert kept == [0, 1, 1]
