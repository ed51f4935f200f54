"""A small installation, made by using the product, with something in every table."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from panelist.core.chat.messages import Attachment, Room
from panelist.core.store.tables import KEYS
from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until

RANDOM = Room("test", "W", "random")


def look_up(customer: str) -> str:
    """Find a customer's plan."""
    return f"{customer} pays yearly"


FORMATS = Path(__file__).with_name("formats")
"""A database of each released format, with its export."""
AGENTS = [{"name": "analyst", "tools": [look_up]}, "critic"]


async def fill(rig):
    """Ends as a crash would, with critic's turn in RANDOM still to be written."""

    def script(request):
        if request.agent == "analyst" and not request.tool_results:
            return Reply(calls=[("look_up", {"customer": "Ångström"})])
        if request.agent == "critic" and "launch" in request.transcript:
            return Reply([asyncio.Event()])
        return f"A view from {request.agent}."

    rig.model.script = script
    await rig.start(AGENTS, stream=False)
    await rig.store.passages.add("handbook.md", "digest", [(0, "Refunds take ten days.")])
    await rig.command('agent add poet prompt="You rhyme."')
    await rig.command("instructions Answer in euros.")
    await rig.command("speaker priority")
    rig.board.files["f1"] = b"quarter,revenue\nQ3,4200"
    table = Attachment("q3.csv", "text/csv", 23, "f1")
    await rig.ask("@analyst @critic what of Q3? 📈 100%", id="m-q3", attachments=(table,))
    await rig.say("Thanks, 'both'.", by=BOB, room=Room("test", "W", "general", "m-q3"))
    await rig.say("Never mind.", id="m-deleted")
    await rig.engine.inbox.deleted(GENERAL, "m-deleted")
    await rig.say("@analyst @critic when is the launch?", room=RANDOM)
    await until(lambda: len(rig.model.by("critic")) == 2 and len(rig.replies) == 3)
    while len(await rig.store.turns.pending(RANDOM)) > 1:
        await asyncio.sleep(0.01)
    await rig.close()


async def goes_on(rig):
    """Check that a copy of the sample finishes its discussion, and has kept the rest."""
    rig.model.script = lambda request: f"At last, {request.agent}."
    await rig.start(AGENTS)
    await rig.settled()
    assert rig.replies == ["At last, critic."]
    assert "A view from analyst." in rig.model.requests[-1].transcript

    # A stored sample has ids from the rig's own counter, so a new message needs another id.
    assert await rig.ask("@poet once more", id="m-later") == ["poet"]
    asked = rig.model.requests[-1]
    assert "You rhyme." in asked.system and "Answer in euros." in asked.system
    assert "Q3,4200" in asked.transcript
    state = await rig.store.rooms.get(GENERAL)
    assert state.settings["speaker"] == "priority"
    found = await rig.store.search.history(state, "revenue", 2**62, 5, share_threads=True)
    assert [match.entry.id for match in found] == ["m-q3"]
    assert await rig.store.search.passages(["handbook.md"], "refund", 1)
    await rig.say("Never mind.", id="m-deleted")
    assert rig.receipt.outcome == "duplicate"


async def everything(store):
    """Each table's rows, without the columns that only one database keeps for its search index."""
    tables = {}
    for table in KEYS:
        rows = await store.db.query(f"SELECT * FROM {table}")
        if store.db.dialect == "sqlite" and table in ("messages", "passages"):
            rows = [row[1:] for row in rows]
        if store.db.dialect == "postgres" and table == "messages":
            rows = [row[:-1] for row in rows]
        tables[table] = sorted(json.dumps(row, ensure_ascii=False) for row in rows)
    return tables


def bytes_of(database):
    """The SQLite file with its WAL."""
    files = Path(database), Path(f"{database}-wal")
    return b"".join(file.read_bytes() for file in files if file.exists())


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def damage(path, name):
    """Overwrite the first page of that table or index."""
    with closing(sqlite3.connect(path)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name])
        [(size,)] = connection.execute("PRAGMA page_size")
    with open(path, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xab" * size)
