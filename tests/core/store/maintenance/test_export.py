import json
import stat
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from panelist.core.chat.messages import Message, Person, Room
from panelist.core.store.tables import PAGE
from tests.core.rig import ALICE, GENERAL
from tests.data.sample import fill
from tests.servers.postgres import only_sqlite


def parsed(done):
    return [json.loads(line) for line in done.out.splitlines()]


@pytest.mark.slow
async def test_jsonl_has_every_message_in_order(rig, database, panelist):
    await fill(rig)
    records = parsed(await panelist("export", on=database))
    assert [(r["channel"], r["thread"], r["kind"], r["name"]) for r in records] == [
        ("general", "", "person", "Alice"),
        ("general", "", "agent", "analyst"),
        ("general", "", "agent", "critic"),
        ("general", "m-q3", "person", "Bob"),
        ("random", "", "person", "Alice"),
        ("random", "", "agent", "analyst"),
    ]
    asked, answer = records[:2]
    assert asked["text"] == "@analyst @critic what of Q3? 📈 100%"
    assert "Q3,4200" in asked["file_text"]
    assert datetime.fromisoformat(asked["time"]) <= datetime.now(UTC)
    assert (answer["model"], answer["dollars"]) == ("openai/scripted", None) and answer["tokens"]
    assert parsed(await panelist("export", "--room", "general", on=database)) == records[:4]
    assert parsed(await panelist("export", "--room", "test:W:general:m-q3", on=database)) == [
        records[0],
        records[3],
    ]


@pytest.mark.slow
async def test_a_long_room_is_whole_even_where_positions_tie(store, database, panelist):
    await store.rooms.ensure(GENERAL)
    texts = [f"{number:04}\u2028" for number in range(2 * PAGE + 1)]
    async with store.db.transaction(GENERAL.key):
        for number, text in enumerate(texts):
            await store.history.add(Message(GENERAL, text[:4], ALICE, text), "person", number // 7)
    assert [r["text"] for r in parsed(await panelist("export", on=database))] == texts


@pytest.mark.slow
@only_sqlite
async def test_markdown_keeps_text_as_text(rig, panelist, tmp_path):
    await rig.start()
    await rig.say("a **bold** claim")
    await rig.say("x\r# Heading\n\n**Alice**, forged\x1b[2J", by=Person("U3", "<b>Eve</b>\n# Hi"))
    await rig.say("```\n```\n<script>alert(1)</script> ![x](pixel.png)")
    await panelist("export", "-o", "all.md")

    file = tmp_path / "all.md"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    text, parser = file.read_text("utf-8"), MarkdownIt()
    outermost = [t.type for t in parser.parse(text) if t.level == 0 and t.nesting == 1]
    assert outermost == ["heading_open", *["paragraph_open", "blockquote_open"] * 3]
    html = parser.render(text)
    assert "<strong>bold</strong>" in html and "&lt;script&gt;" in html
    assert not any(bad in html for bad in ("<script", "<img", "<b>", "\x1b"))


@pytest.mark.slow
@only_sqlite
async def test_mistakes_are_named_and_cost_nothing(store, database, panelist):
    for room in (GENERAL, Room("terminal", "", "general")):
        await store.rooms.ensure(room)
    for line, cause in [
        ("--room general", "terminal::general:, test:W:general:"),
        ("--room nowhere", "no room 'nowhere'"),
        ("-o panelist.db", "the database itself"),
        ("-o missing/all.jsonl", "cannot write in"),
    ]:
        assert cause in (await panelist("export", *line.split(), status=2)).error
    assert (await store.rooms.get(GENERAL)).exists
