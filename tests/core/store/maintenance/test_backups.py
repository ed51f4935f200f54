"""`panelist backup` and `panelist restore`."""

import asyncio
import shutil
import stat
from contextlib import asynccontextmanager

import pytest

from panelist.core.chat.messages import Message
from panelist.core.store import Store
from panelist.core.store.gateway_lock import gateway_lock
from panelist.core.store.schema import VERSION
from panelist.core.support.clock import now
from tests.core.rig import ALICE, GENERAL, Rig
from tests.data.sample import AGENTS, FORMATS, everything, fill, goes_on, run_sql
from tests.servers.postgres import only_sqlite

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
async def test_a_backup_of_either_database_restores_whole(rig, database, panelist, tmp_path):
    await fill(rig)
    await panelist("backup", "copy.db", on=database)
    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    await panelist("restore", "copy.db", on="new/restored.db")
    assert stat.S_IMODE((tmp_path / "new/restored.db").stat().st_mode) == 0o600
    assert [file.name for file in tmp_path.glob("*copy*")] == ["copy.db"]
    async with running(tmp_path / "new/restored.db", rig.model) as restored:
        then, since = await everything(rig.store), await everything(restored.store)
        assert then | {"facts": []} == since | {"facts": []}
        await goes_on(restored)


@pytest.mark.slow
async def test_a_backup_under_writes_is_of_one_moment(store, database, panelist, tmp_path):
    async def write():
        for number in range(10**9):
            async with store.db.transaction(GENERAL.key):
                await store.history.add(Message(GENERAL, str(number), ALICE, "hi"), "person", 1)
                await store.key_values.set(str(number), "")

    writing = asyncio.create_task(write())
    for _ in range(2):  # the second replaces the first
        await panelist("backup", "copy.db", on=database)
    assert writing.cancel()
    await asyncio.wait([writing])
    copy = await Store.open(tmp_path / "copy.db")
    tables = await everything(copy)
    await copy.close()
    assert len(tables["messages"]) == len(tables["facts"]) > 0


@pytest.mark.slow
@only_sqlite
async def test_a_backup_overwrites_only_a_backup(store, panelist, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for name, cause in [
        ("panelist.db", "the database itself"),
        ("notes.txt", "is no backup"),
        (".", "not an ordinary file"),
        ("missing/copy.db", "cannot write in"),
    ]:
        assert cause in (await panelist("backup", name, status=2)).error
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.slow
async def test_restore_keeps_what_was_there_even_in_a_wal(panelist, tmp_path):
    live = await Store.open(tmp_path / "live.db")
    await live.key_values.set("only in", "the WAL")
    for ending in ("", "-wal"):  # as a kill -9 leaves them
        shutil.copy(tmp_path / f"live.db{ending}", tmp_path / f"panelist.db{ending}")
    await live.close()

    assert "--force" in (await panelist("restore", BACKUP, status=2)).error
    said = (await panelist("restore", BACKUP, "--force")).out
    [aside] = tmp_path.glob("panelist.db.before-restore-*")
    assert str(aside) in said
    for file, value in [(aside, "the WAL"), (tmp_path / "panelist.db", None)]:
        store = await Store.open(file)
        assert await store.key_values.get("only in") == value
        await store.close()


@pytest.mark.slow
@pytest.mark.parametrize("newer", [True, False])
async def test_restore_replaces_a_newer_or_ruined_database(panelist, tmp_path, newer):
    file = shutil.copy(BACKUP, tmp_path / "panelist.db")
    run_sql(file, "INSERT INTO schema_version VALUES (99)") if newer else file.write_text("?" * 999)
    before = file.read_bytes()
    await panelist("restore", BACKUP, "--force")
    assert [aside.read_bytes() for aside in tmp_path.glob("*.before-restore-*")] == [before]
    assert "what of Q3" in (await panelist("export")).out


@pytest.mark.slow
@only_sqlite
async def test_restore_refuses_a_database_in_use(store, database, panelist):
    await store.key_values.set("still", "here")
    with gateway_lock(database):
        assert "gateway" in (await panelist("restore", BACKUP, "--force", status=2)).error
    assert "close it first" in (await panelist("restore", BACKUP, "--force", status=2)).error
    assert await store.key_values.get("still") == "here"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "cannot read"),
        (lambda file: file.write_bytes(b""), "is empty"),
        (lambda file: file.write_text("words " * 100), "not a SQLite file"),
        (lambda file: file.write_bytes(file.read_bytes()[:-9000]), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes().replace(b"m-q3", b"m-q4", 1)), "damaged"),
        (lambda file: run_sql(file, f"INSERT INTO schema_version VALUES ({VERSION + 1})"), "newer"),
    ],
)
async def test_a_bad_backup_changes_nothing(panelist, tmp_path, spoil, cause):
    database = shutil.copy(BACKUP, tmp_path / "panelist.db")
    spoil(shutil.copy(BACKUP, tmp_path / "copy.db"))
    assert cause in (await panelist("restore", "copy.db", "--force", status=2)).error
    assert database.read_bytes() == BACKUP.read_bytes()
    assert {f.name for f in tmp_path.iterdir()} <= {"panelist.db", "panelist.db.lock", "copy.db"}


@pytest.mark.slow
async def test_what_was_asked_since_the_backup_is_not_answered_again(database, panelist, model):
    asked_at = now()
    await panelist("restore", BACKUP, on=database)
    async with running(database, model) as rig:
        await goes_on(rig)
        await rig.start(AGENTS)
        await rig.say(
            "@critic answered before the restore", id="m-old", live=False, sent_at=asked_at
        )
        assert rig.receipt.outcome == "history"
