import shutil
from contextlib import asynccontextmanager

import pytest

from panelist.core.store import Store
from panelist.core.store.gateway_lock import gateway_lock
from panelist.core.store.tables import PAGE
from tests.core.rig import Rig
from tests.data.sample import FORMATS, everything, fill, goes_on
from tests.servers.postgres import only_sqlite, sql

BACKUP = FORMATS / "1.sqlite"


@asynccontextmanager
async def running(location, model):
    rig = Rig(await Store.open(location), model)
    try:
        yield rig
    finally:
        await rig.close()
        await rig.store.close()


@pytest.mark.slow
@only_sqlite
async def test_the_move_to_postgres_is_whole(rig, store, panelist, postgres_url):
    await fill(rig)
    async with store.db.transaction("facts"):
        for number in range(3 * PAGE):  # keys that the two databases may sort differently
            await store.key_values.set(f"{'aZ é_😀'[number % 6]}{number}", "x")
    done = await panelist("migrate", "--to", postgres_url)
    assert postgres_url not in done.out
    async with running(postgres_url, rig.model) as moved:
        assert await everything(moved.store) == await everything(store)
        await goes_on(moved)
        before = await everything(moved.store)
        for line in (("migrate", "--to", postgres_url), ("restore", BACKUP, "--force")):
            on = postgres_url if "restore" in line else ""
            assert "not empty" in (await panelist(*line, on=on, status=2)).error
        assert await everything(moved.store) == before


@pytest.mark.slow
async def test_a_move_that_cannot_be_whole_copies_nothing(panelist, postgres_url, tmp_path):
    database = shutil.copy(BACKUP, tmp_path / "panelist.db")

    async def refusal(status):
        return (await panelist("migrate", "--to", postgres_url, status=status)).error

    with gateway_lock(database):
        assert "gateway" in await refusal(2)
    sql(postgres_url, "CREATE TABLE invoices (id INT)")
    assert "invoices" in await refusal(2)
    assert sql(postgres_url, "SELECT to_regclass('rooms')") == [(None,)]

    sql(postgres_url, "DROP TABLE invoices")
    await panelist("migrate", on=postgres_url)
    sql(postgres_url, "CREATE RULE lossy AS ON INSERT TO agents DO INSTEAD NOTHING")
    assert "agents read back differently" in await refusal(1)
    assert sql(postgres_url, "SELECT count(*) FROM messages") == [(0,)]
