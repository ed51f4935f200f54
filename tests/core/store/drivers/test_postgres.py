"""What the Postgres driver promises beyond the store's own tests."""

import asyncio
import subprocess
import sys
from contextlib import suppress

import pytest

from panelist.core.store import Store
from panelist.core.support.errors import ConfigError, StoreError
from tests.servers.postgres import PostgresServer, shared_server, sql
from tests.support import until

pytestmark = pytest.mark.slow

SLEEPING = """SELECT 1 FROM pg_stat_activity
              WHERE wait_event = 'PgSleep' AND datname = current_database()"""


@pytest.fixture
async def pair(postgres_url):
    """As two processes that start at the same moment."""
    urls = postgres_url, postgres_url.replace("postgresql://", "postgres://")
    stores = await asyncio.gather(*map(Store.open, urls))
    yield stores
    for store in stores:
        await store.close()


async def test_transactions_with_one_lock_take_turns_even_when_nested(pair):
    async def add_one(store, outer):
        async with store.db.transaction(outer), store.db.transaction("counter"):
            value = int(await store.key_values.get("count") or 0)
            await store.key_values.set("count", str(value + 1))

    await asyncio.gather(
        *(add_one(store, f"own{n}{id(store)}") for store in pair for n in range(20))
    )
    assert await pair[0].key_values.get("count") == "40"


async def test_a_failure_undoes_the_whole_even_if_it_is_swallowed(pair):
    store, called = pair[0], []
    with pytest.raises(StoreError):
        async with store.db.transaction("room"):
            await store.key_values.set("key", "value")
            store.db.after_commit(lambda: called.append("failed"))
            with suppress(StoreError):
                await store.db.query("SELECT nothing")
    assert await store.key_values.get("key") is None

    async with store.db.transaction("room"):
        store.db.after_commit(lambda: called.append("committed"))
        assert called == []
    assert called == ["committed"]


async def test_cancelling_gives_back_the_connection_and_the_lock(pair, postgres_url):
    from panelist.core.store.drivers.postgres import CONNECTIONS

    store, inside = pair[0], asyncio.Event()

    async def hang(in_a_query):
        async with store.db.transaction("room"):
            await store.key_values.set("key", "value")
            inside.set()
            await (store.db.query("SELECT pg_sleep(600)") if in_a_query else asyncio.Future())

    for attempt in range(2 * CONNECTIONS + 2):
        inside.clear()
        task = asyncio.create_task(hang(attempt % 2))
        await inside.wait()
        if attempt % 2:
            await until(lambda: sql(postgres_url, SLEEPING))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert await store.key_values.get("key") is None
    here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    assert sql(postgres_url, f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND {here}") == []


async def test_a_cancellation_is_not_lost_just_as_a_connection_becomes_free(pair):
    from panelist.core.store.drivers.postgres import Pool

    async with Pool(pair[0].db.options, 1, 30) as pool:
        for passes in range(8):
            only = await pool.getconn()
            waiter = asyncio.create_task(pool.getconn())
            await until(lambda: pool.get_stats()["requests_waiting"])
            await pool.putconn(only)
            for _ in range(passes):
                await asyncio.sleep(0)
            if waiter.cancel():
                with pytest.raises(asyncio.CancelledError):
                    await waiter
            else:
                await pool.putconn(waiter.result())


async def test_sessions_from_a_read_only_time_are_replaced(pair, postgres_url):
    async def can_write():
        with suppress(StoreError):
            await pair[0].health.try_writing()
            return True
        return False

    server, _, name = postgres_url.rpartition("/")
    admin = f"{server}/postgres"
    sql(admin, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    sessions = f"FROM pg_stat_activity WHERE datname = '{name}'"
    sql(admin, f"SELECT pg_terminate_backend(pid, 10000) {sessions}")
    with pytest.raises(StoreError, match="read-only"):
        await pair[0].health.try_writing()
    sql(admin, f"ALTER DATABASE {name} RESET default_transaction_read_only")
    await until(can_write)


async def test_a_statement_that_misses_its_cancellation_keeps_no_lock(pair, postgres_url):
    """The server drops a cancellation that overtakes its statement. This statement drops all."""
    deaf = """DO $$ BEGIN LOOP
                  BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END;
              END LOOP; END $$"""
    cancelled, other = pair

    async def hang():
        async with cancelled.db.transaction("room"):
            await cancelled.key_values.set("key", "value")
            await cancelled.db.query(deaf)

    task = asyncio.create_task(hang())
    await until(lambda: sql(postgres_url, SLEEPING))
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    async with other.db.transaction("room"):
        assert await other.key_values.get("key") is None


async def test_a_paused_process_loses_its_lock_and_its_writes(pair, monkeypatch):
    monkeypatch.setattr("panelist.core.store.drivers.postgres.IDLE_SECONDS", 1)
    paused, other = pair
    with pytest.raises(StoreError):
        async with paused.db.transaction("room"):
            await paused.key_values.set("writer", "paused")
            async with other.db.transaction("room"):
                await other.key_values.set("writer", "other")
    assert await paused.key_values.get("writer") == "other"


async def test_text_is_never_taken_for_a_placeholder(pair):
    text = "50% :name %(x)s 'quoted' \\ 😀"
    rows = await pair[0].db.query("SELECT :text::text, ':kept 100%'", text=text)
    assert rows == [(text, ":kept 100%")]
    for bad in ("nul\0", "half \ud83d"):
        with pytest.raises(StoreError):
            await pair[0].key_values.set("key", bad)


async def test_the_first_query_after_a_restart_works():
    with PostgresServer() as server:
        store = await Store.open(server.url())
        await asyncio.gather(*(store.db.query("SELECT pg_sleep(0.1)") for _ in range(8)))
        await store.key_values.set("key", "value")
        await asyncio.to_thread(server.stop)
        with pytest.raises(StoreError, match="Connection refused") as refused:
            await Store.open(server.url())
        assert server.password not in str(refused.value)
        await asyncio.to_thread(server.start)
        assert await store.key_values.get("key") == "value"
        await store.close()


@pytest.mark.parametrize(
    ("password", "error", "cause"),
    [
        ("hunter2", StoreError, "password authentication failed"),
        ("hunter2%zz", ConfigError, "%25"),
        ("x@hunter2", ConfigError, "%40"),
        ("x/hunter2", ConfigError, "%2F"),
    ],
)
async def test_no_error_shows_the_password(password, error, cause):
    server = shared_server()
    with pytest.raises(error, match=cause) as raised:
        await Store.open(server.url().replace(server.password, password))
    assert "hunter2" not in str(raised.value)


async def test_a_newer_database_is_refused_untouched(pair, postgres_url):
    sql(postgres_url, "INSERT INTO schema_version VALUES (999); DROP TABLE facts")
    with pytest.raises(ConfigError, match="newer Panelist"):
        await Store.open(postgres_url)
    assert sql(postgres_url, "SELECT to_regclass('facts')") == [(None,)]


def test_without_the_extra_the_error_has_the_install_command(tmp_path):
    script = (
        "import sys; sys.modules.update(psycopg=None, psycopg_pool=None, procrastinate=None)\n"
        "from panelist.bot.cli import main; sys.exit(main(['migrate']))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env={"PANELIST_DATABASE": "postgresql:///panelist?host=" + str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "pip install 'panelist[postgres]'" in done.stderr
