"""Fails for any table, present or future, that erasure, retention, export or copying misses.

Each table gets one made-up row. Its linking columns point to a real message, turn and person, and
every other text column holds a word that names the table.
"""

import json
from dataclasses import replace

import pytest

from panelist.core.store import Store
from panelist.core.store.maintenance.backups import back_up
from panelist.core.store.maintenance.export import records, stored_rooms
from panelist.core.store.schema import table_names
from panelist.core.store.tables import KEYS
from panelist.core.support.clock import now
from tests.core.rig import ALICE, GENERAL
from tests.data.sample import everything

# These hold the history itself, or nothing that belongs to a room. Other tests cover them.
TESTED_ELSEWHERE = {"rooms", "messages", "tasks", "turns", "parts"}
TESTED_ELSEWHERE |= {"spend", "agents", "passages", "facts", "schema_version"}

SUMS_WITHOUT_TEXT = {"usage"}
KEPT_FOR_A_THREAD = SUMS_WITHOUT_TEXT
KEPT_FOR_A_PERSON = SUMS_WITHOUT_TEXT | {"files"}  # A file is part of an agent's reply.
KEPT_BY_RETENTION = {"notes", "schedules"}
ONLY_IN_BACKUPS = {"usage", "tool_calls", "requests", "uploads", "trigger_events", "quotes"}

THREAD = replace(GENERAL, thread="first")


async def tables(store):
    names = await table_names(store.db)
    return {name for name in names if "_index" not in name} - TESTED_ELSEWHERE


@pytest.fixture
async def filled(rig, store):
    await rig.start(["analyst"])
    await rig.say("Let us plan.", id="first")
    [turn] = await rig.engine.ask(rig.message("@analyst hello", room=THREAD, id="asked"))
    await rig.close()
    links = {
        "channel": GENERAL.key,
        "room": THREAD.key,
        "message": "asked",
        "task": turn.task,
        "turn": turn.id,
        "author": ALICE.id,
        "reply_room": THREAD.key,
        "decision": "of_decisions_",
        "due_at": 0,
        "record": '{"question": "of_decisions_"}',
    }
    layout = await Store.open(":memory:")
    for table in await tables(layout):
        columns = await layout.db.query("SELECT name, type FROM pragma_table_info(:t)", t=table)
        row = {name: f"of_{table}_" if kind == "TEXT" else 1 for name, kind in columns}
        row |= {name: value for name, value in links.items() if name in row}
        if table == "usage":
            row["person"] = f"{GENERAL.platform}:{ALICE.id}"
        listed = ", ".join(f":{name}" for name in row)
        await store.db.query(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({listed})", **row)
    await layout.close()
    assert await marked(store) == await tables(store)


async def marked(store, text=None):
    """Return the tables whose made-up row is in the text, or by default still in the store."""
    text = str(await everything(store)) if text is None else text
    return {table for table in await tables(store) if f"of_{table}_" in text}


async def test_every_table_is_listed_for_copying(store):
    assert await tables(store) | TESTED_ELSEWHERE == {*KEYS, "schema_version"}


async def test_erasing_a_channel(store, filled):
    await store.erasure.room(GENERAL)
    assert await marked(store) == SUMS_WITHOUT_TEXT
    assert GENERAL.key not in str((await everything(store))["usage"])


async def test_erasing_a_thread(store, filled):
    await store.erasure.room(THREAD)
    assert await marked(store) == KEPT_FOR_A_THREAD


async def test_erasing_a_person(store, filled):
    await store.erasure.person(GENERAL.home, ALICE.id)
    assert await marked(store) == KEPT_FOR_A_PERSON
    assert ALICE.id not in str((await everything(store))["usage"])


async def test_erasing_another_room_or_person_takes_nothing(store, filled):
    await store.erasure.room(replace(GENERAL, channel="another"))
    await store.erasure.person(None, "another")
    await store.erasure.person("test:another", ALICE.id)
    assert await marked(store) == await tables(store)


async def test_retention(store, filled, clock):
    clock.advance(days=40)
    await store.retention.expire(now())
    assert await marked(store) == KEPT_BY_RETENTION


async def test_export(store, filled):
    exported = [record async for record in records(store.db, await stored_rooms(store.db), None)]
    assert await marked(store, json.dumps(exported)) == await tables(store) - ONLY_IN_BACKUPS


async def test_backup(store, database, filled, tmp_path):
    await back_up(database, tmp_path / "copy.db")
    copy = await Store.open(tmp_path / "copy.db")
    try:
        assert await everything(copy) == await everything(store)
    finally:
        await copy.close()
