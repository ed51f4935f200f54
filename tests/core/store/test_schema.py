"""Every released format opens whole. What is newer, or not ours, is left as it is."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from panelist.core.store import Store, schema
from panelist.core.store.connecting import open_database
from panelist.core.store.schema import VERSION
from panelist.core.store.tables import KEYS
from panelist.core.support.errors import ConfigError
from tests.core.rig import Rig
from tests.data.sample import FORMATS, everything, goes_on, run_sql
from tests.servers.postgres import shared_server


@pytest.mark.slow
@pytest.mark.parametrize("version", range(1, VERSION + 1))
async def test_each_format_opens_whole(version, tmp_path, panelist, model):
    shutil.copy(FORMATS / f"{version}.sqlite", tmp_path / "panelist.db")
    sizes_before = table_sizes(tmp_path / "panelist.db")
    exported = (await panelist("export")).out.splitlines()
    kept = (FORMATS / f"{version}.jsonl").read_text("utf-8").splitlines()
    for now, then in zip(exported, kept, strict=True):
        assert json.loads(now).items() >= json.loads(then).items()

    store, fresh = await Store.open(tmp_path / "panelist.db"), await Store.open(":memory:")
    rig = Rig(store, model)
    try:
        upgraded = await everything(store)
        for table, rows in sizes_before.items():
            assert len(upgraded[table]) == rows
        # Fails if a migration was edited after this database was made with it.
        assert await layout(store) == await layout(fresh)
        await goes_on(rig)
    finally:
        await rig.close()
        await store.close()
        await fresh.close()


@pytest.mark.slow
async def test_format_1_is_upgraded_on_postgres_too(model, monkeypatch):
    with shared_server().database() as url:
        with monkeypatch.context() as released:
            released.setattr(schema, "VERSION", 1)
            db = await open_database(url)
        await copy_rows(FORMATS / "1.sqlite", db)
        await db.close()

        store = await Store.open(url)
        rig = Rig(store, model)
        try:
            upgraded = await everything(store)
            for table, rows in table_sizes(FORMATS / "1.sqlite").items():
                assert len(upgraded[table]) == rows
            await goes_on(rig)
        finally:
            await rig.close()
            await store.close()


async def copy_rows(path, db):
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        for table in table_sizes(path):
            for row in map(dict, connection.execute(f"SELECT * FROM {table}")):
                row.pop("row_id", None)
                listed = ", ".join(f":{name}" for name in row)
                await db.query(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({listed})", **row)


def table_sizes(path):
    with closing(sqlite3.connect(path)) as connection:
        names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        return {
            table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in names.intersection(KEYS)
        }


async def layout(store):
    rows = await store.db.query("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    return {re.sub(r"\s+", " ", sql) for (sql,) in rows}


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE invoices (id)",
        "CREATE TABLE rooms (id); CREATE TABLE turns (id)",
        "CREATE TABLE schema_version (version TEXT); INSERT INTO schema_version VALUES ('1.2')",
        "CREATE TABLE schema_version (version BIGINT); INSERT INTO schema_version VALUES (1)",
        None,
    ],
)
async def test_another_programs_file_is_refused_untouched(tmp_path, script):
    file = tmp_path / "other.db"
    run_sql(file, script) if script else file.write_text("Notes, and no database.\n" * 20)
    before = file.read_bytes()
    with pytest.raises(ConfigError, match="name another file"):
        await Store.open(file)
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


@pytest.mark.slow
@pytest.mark.parametrize("line", ["migrate", "export", "backup copy.db", "erase room general -y"])
async def test_a_newer_database_is_refused_untouched(tmp_path, panelist, line):
    file = shutil.copy(FORMATS / "1.sqlite", tmp_path / "panelist.db")
    run_sql(file, f"INSERT INTO schema_version VALUES ({VERSION + 1})")
    before = file.read_bytes()
    assert "newer Panelist" in (await panelist(*line.split(), status=2)).error
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


@pytest.mark.slow
async def test_migrate_makes_a_missing_database(database, panelist):
    for _ in range(2):
        assert f"format {VERSION}" in (await panelist("migrate", on=database)).out
    assert (await panelist("export", on=database)).out == ""


@pytest.mark.slow
@pytest.mark.parametrize("line", ["export", "backup copy.db", "erase person U1 -y"])
async def test_no_other_command_does(tmp_path, panelist, line):
    assert "PANELIST_DATABASE" in (await panelist(*line.split(), status=2)).error
    assert list(tmp_path.iterdir()) == []
