"""Writes this format's test database and its export: `python -m tests.data.formats.make`.

Run it once for each new format, and never again after that format is released.
"""

import asyncio
import os
import tempfile
from pathlib import Path

from panelist.core.store import Store
from panelist.core.store.maintenance.backups import back_up
from panelist.core.store.maintenance.export import as_json, records, stored_rooms
from panelist.core.store.schema import VERSION
from tests.core.rig import Rig
from tests.data.sample import fill
from tests.servers.model import ModelServer


async def make(folder):
    os.environ["OPENAI_API_KEY"] = "unused"
    database, kept = f"{folder}/panelist.db", Path(__file__).with_name(f"{VERSION}.sqlite")
    store = await Store.open(database)
    try:
        async with ModelServer() as model:
            await fill(Rig(store, model))
        lines = [as_json(r) async for r in records(store.db, await stored_rooms(store.db), None)]
    finally:
        await store.close()
    await back_up(database, kept)
    kept.with_suffix(".jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(make(folder))
