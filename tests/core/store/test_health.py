import asyncio
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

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


@pytest.mark.slow
async def test_while_another_program_writes_reads_go_on_and_writers_give_up_together(tmp_path):
    store = await Store.open(tmp_path / "own.db")
    with closing(sqlite3.connect(tmp_path / "own.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        writers = [asyncio.create_task(store.health.try_writing()) for _ in range(5)]
        await asyncio.sleep(0)
        assert await store.tasks.count_open() == 0
        assert not any(writer.done() for writer in writers)
        await asyncio.wait(writers[:1])
        await asyncio.wait(writers, timeout=1.5)  # Each of them waits for 2 seconds.
        assert all("close the other program" in str(writer.exception()) for writer in writers)
    await store.health.try_writing()
    await store.close()
