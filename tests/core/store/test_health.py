import asyncio
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from panelist.core.store import Store
from panelist.core.support.errors import StoreError
from tests.data.sample import FORMATS, damage, everything
from tests.servers.postgres import only_sqlite


async def test_a_sound_database_passes_and_is_left_as_it_was(store):
    before = await everything(store)
    await store.health.look_for_damage()
    await store.health.try_writing()
    assert await everything(store) == before


@only_sqlite
async def test_a_full_database_fails_until_there_is_room(store):
    await store.db.query("PRAGMA max_page_count=1")
    with pytest.raises(StoreError, match="free some disk space"):
        await store.health.try_writing()
    await store.db.query("PRAGMA max_page_count=100000")
    await store.health.try_writing()


@pytest.mark.parametrize("part", ["messages", "tasks_by_author", "messages_index_data"])
async def test_one_damaged_page_is_found_and_fails_every_later_trial(tmp_path, part):
    file = shutil.copy(FORMATS / "2.sqlite", tmp_path / "panelist.db")
    damage(file, part)
    store = await Store.open(file)
    try:
        for check in (store.health.look_for_damage, store.health.try_writing):
            with pytest.raises(StoreError, match=r"is damaged.*`panelist restore"):
                await check()
    finally:
        await store.close()


@only_sqlite
async def test_a_durable_commit_does_not_wait_for_the_shared_threads(store):
    loop, released = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(ThreadPoolExecutor(1))
    occupied = loop.run_in_executor(None, released.wait, 30)
    await store.key_values.set("key", "value")
    assert not occupied.done()
    released.set()
