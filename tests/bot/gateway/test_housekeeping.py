import asyncio

from panelist.bot.gateway.housekeeping import run_housekeeping
from panelist.core.chat.messages import Message
from panelist.core.store.maintenance.retention import BATCH
from panelist.core.support.clock import DAY, now
from panelist.core.support.concurrency import cancel
from tests.core.rig import ALICE, GENERAL
from tests.data.sample import bytes_of, everything
from tests.support import until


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

    job = asyncio.create_task(run_housekeeping(rig.engine))
    await until(lambda: f"deleted {2 * BATCH + 1} records" in caplog.text)
    if store.db.dialect == "sqlite":
        await until(lambda: b"xoldx" not in bytes_of(database))
    await cancel([job])
    left = await everything(store)
    assert "xyoungx" in str(left) and "xoldx" not in str(left) and left["turns"] == []
