from panelist.core.support.clock import DAY, now
from tests.data.sample import AGENTS, RANDOM, everything, fill


async def test_all_that_is_old_goes_except_unfinished_work(rig, store):
    await fill(rig)
    before = await everything(store)
    assert await store.retention.expire(now() - DAY) == 0
    assert await everything(store) == before

    await store.retention.expire(now() + 2 * DAY)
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
