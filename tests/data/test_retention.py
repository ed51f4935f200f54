import asyncio

from panelist.bot.gateway.housekeeping import keep_house
from panelist.core.chat.messages import Message
from panelist.core.store.maintenance.retention import BATCH
from panelist.core.support.clock import DAY, now
from panelist.core.support.concurrency import cancel
from tests.core.rig import ALICE, GENERAL
from tests.data.sample import AGENTS, RANDOM, bytes_of, everything, fill
from tests.support import until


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


async def test_the_gateways_job_follows_the_setting(rig, store, database, caplog):
    caplog.set_level("INFO", "panelist.bot.gateway.housekeeping")
    await rig.start(limits={"retention_days": 30})
    await rig.say("@panel speaker random")
    await rig.settled()
    await store.db.query("UPDATE turns SET created_at = 1")
    async with store.db.transaction(GENERAL.key):
        for number in range(1, 2 * BATCH + 1):
            old = Message(GENERAL, f"old{number}", ALICE, "xoldx", now() - 31 * DAY)
            await store.history.add(old, "person", number)
        young = Message(GENERAL, "young", ALICE, "xyoungx", now() - 29 * DAY)
        await store.history.add(young, "person", young.sent_at)
        await store.rooms.set_summary(await store.rooms.get(GENERAL), "xoldx, retold", BATCH)

    job = asyncio.create_task(keep_house(rig.engine))
    await until(lambda: f"deleted {2 * BATCH + 1} records" in caplog.text)
    if store.db.dialect == "sqlite":
        await until(lambda: b"xoldx" not in bytes_of(database))
    await cancel([job])
    left = await everything(store)
    assert "xyoungx" in str(left) and "xoldx" not in str(left) and left["turns"] == []
