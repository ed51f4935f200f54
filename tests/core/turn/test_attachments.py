"""Attachments reach the model, or the room is told why not."""

import asyncio
import re

import pytest
from PIL import Image

from panelist.core.chat.messages import Attachment, Room
from panelist.core.turn import attachments
from tests.core.files.samples import saved, workbook
from tests.core.rig import BOB
from tests.servers.model import Reply
from tests.support import until


def attach(rig, name, data, size=None):
    if data is not None:
        rig.board.files[name] = data
    return Attachment(name, "", size or len(data or b""), name)


async def test_files_are_read_and_the_rest_get_a_notice_while_the_text_is_answered(rig):
    await rig.start()
    files = (
        attach(rig, "sales.csv", b"q,total\n3,42\n"),
        attach(rig, "app.zip", b"PK"),
        attach(rig, "huge.txt", b"", size=10**9),
        attach(rig, "locked.txt", None),
        attach(rig, "page.png", b"<html>Sign in</html>"),
    )
    assert await rig.ask("@analyst @writer total this", attachments=files) == ["analyst", "writer"]
    assert "(shared a file: sales.csv)\n  q,total\n  3,42" in rig.model.requests[1].transcript
    assert "Sign in" not in str(rig.model.requests[0].body)
    [notice] = rig.notices
    for cause in ("not supported", "limit is 10 MB", "would not hand it over", "`page.png`"):
        assert cause in notice


SEEING = [{"name": "analyst", "vision": True}, "writer"]


def picture(rig, name="chart.png"):
    return attach(rig, name, saved(Image.new("RGB", (8, 8)), "PNG"))


def pictures_sent(rig):
    return [str(request.body).count("data:image/") for request in rig.model.requests]


def calling(*calls):
    return lambda request: "Done." if request.tool_results else Reply(calls=list(calls))


@pytest.mark.slow
async def test_a_picture_goes_to_a_model_that_can_see_until_after_the_next_question(rig):
    await rig.start(SEEING)
    await rig.say("look", attachments=(picture(rig),))
    for text in ("@analyst @writer well?", "@analyst and its colour?", "@analyst thanks"):
        await rig.ask(text)
    assert pictures_sent(rig) == [1, 0, 1, 0]
    assert all("(shared a picture: chart.png)" in r.transcript for r in rig.model.requests)
    assert "You cannot see the picture." in rig.model.requests[1].last


@pytest.mark.slow
async def test_the_pictures_that_open_a_thread_stay_in_sight_up_to_a_bound(rig):
    await rig.start(SEEING)
    opener = await rig.say("look", attachments=tuple(picture(rig, f"{n}.png") for n in range(5)))
    thread = Room("test", "W", opener.room.channel, opener.id)
    for _ in range(4):
        await rig.ask("@analyst and now?", room=thread)
    assert pictures_sent(rig) == [5, 4, 4, 4]


async def test_a_guessed_encoding_is_named_to_the_model(rig):
    await rig.start()
    data = "imię;miasto\nMałgorzata;Poznań\nPaweł;Wrocław\n".encode("cp1250")
    await rig.ask("@analyst where?", attachments=(attach(rig, "people.csv", data),))
    assert "Paweł;Wrocław" in rig.model.requests[0].last
    assert "guessed as cp1250" in rig.model.requests[0].last


async def test_a_voice_clip_is_read_from_the_platforms_transcript(rig):
    await rig.start()
    clip = Attachment("audio.m4a", "audio/mp4", 9, "clip", transcript="Ship on Friday")
    await rig.ask("@analyst", attachments=(clip,))
    assert "its transcript)\n  Ship on Friday" in rig.model.requests[0].last


async def test_every_one_of_many_long_files_is_shown_in_part_and_the_room_is_told_once(rig):
    await rig.start()
    files = [attach(rig, f"f{n}.csv", b"id,file%d\n" % n + b"ab,cd\n" * 6000) for n in range(10)]
    await rig.ask("@analyst @writer compare", attachments=tuple(files))
    [notice] = rig.notices
    for number in range(10):
        assert all(f"id,file{number}" in request.transcript for request in rig.model.requests)
        assert f"`f{number}.csv`: only its first" in notice
    assert "of 36,008 characters" in notice


async def test_the_room_is_told_when_a_paste_does_not_fit(rig):
    await rig.start()
    await rig.ask("@analyst sum up " + "word " * 40_000)
    assert "of its 200,016 characters were read" in rig.notices[0]
    name = rig.model.requests[0].last.rsplit('"', 2)[1]
    rig.model.script = calling(("read_file", {"name": name, "page": 17}))
    await rig.ask("@analyst and its middle?")
    assert "Page 17 of 34" in rig.model.requests[-1].tool_results[0]


async def test_each_stub_opens_its_own_file_when_two_have_one_name(rig):
    await rig.start()
    for word in ("older", "newer"):
        rig.board.files[word] = f"{word} line\n".encode() * 1000
        await rig.ask("@analyst see", attachments=(Attachment("message.txt", "", 11_000, word),))

    def open_stubs(request):
        names = re.findall(r'open "(.+)" with read_file', request.transcript)
        return calling(*[("read_file", {"name": name}) for name in names])(request)

    rig.model.script = open_stubs
    await rig.ask("@writer compare")
    first, second = rig.model.requests[-1].tool_results
    assert "older line" in first and "newer line" in second


@pytest.mark.slow
async def test_a_question_does_not_wait_for_the_heavy_files_of_a_stopped_task(rig, monkeypatch):
    monkeypatch.setattr(attachments, "_OTHER_TASKS_SECONDS", 0.01)
    downloads = []

    async def endless(attachment, limit):
        downloads.append(attachment.name)
        await asyncio.Event().wait()

    await rig.start()
    rig.board.download = endless
    for name in ("a.pdf", "b.pdf"):
        await rig.say("@analyst read", attachments=(attach(rig, name, b"%PDF-"),))
        await until(lambda name=name: name in downloads)
        await rig.command("stop")
        await rig.settled()
    assert await rig.ask("@writer hello", by=BOB) == ["writer"]
    assert "could not be read: b.pdf" in rig.model.requests[-1].transcript
    assert any("answered without `a.pdf`" in notice for notice in rig.notices)


async def test_another_discussions_long_texts_are_stubs_that_can_be_opened(rig):
    await rig.start()
    log = attach(rig, "app.log", b"all is well\n" * 5000 + b"ERROR disk full\n")
    paste = "@analyst look " + "filler " * 1000 + "zebra"
    await rig.ask(paste, attachments=(log,), by=BOB)
    name = f"message-{(await rig.store.tasks.last_in(rig.message('').room)).message}"
    rig.model.script = calling(
        ("read_file", {"name": name, "page": 2}),
        ("read_file", {"name": "app.log", "query": "error"}),
        ("read_file", {"name": "APP", "page": -1}),
        ("read_file", {"name": "other.txt"}),
    )
    await rig.ask("@writer what is next?")
    first, second = rig.model.by("writer")
    assert len(first.transcript) < 2000 and name in first.transcript
    page, search, last_page, missing = second.tool_results
    assert page.endswith("zebra") and search.endswith("(page 11) ERROR disk full")
    assert "Page 11 of 11" in last_page and last_page.endswith("ERROR disk full")
    assert "app.log" in missing
    assert second.messages[: len(first.messages)] == first.messages


@pytest.mark.slow
async def test_a_query_covers_whole_tables_of_this_room_only(rig):
    await rig.start()
    sales = attach(rig, "sales.csv", b"Report\nregion;amount\n" + b"EU;1,5\n" * 20_000)
    rates = attach(rig, "rates.xlsx", workbook(Rates=[["region", "rate"], ["EU", 2]]))
    sql = "SELECT sum(amount * rate) AS total FROM sales JOIN rates USING (region)"
    rig.model.script = calling(("query_table", {"sql": sql}))
    asked = await rig.say("@analyst total?", attachments=(sales, rates))
    await rig.settled()
    assert rig.model.requests[-1].tool_results[0].startswith("total\n60000.0")

    own = attach(rig, "mine.csv", b"n\n1\n")
    await rig.ask("@analyst total?", room=Room("test", "W", "other"), attachments=(own,))
    assert 'no such table. The tables: "mine"' in rig.model.requests[-1].tool_results[0]

    await rig.engine.inbox.deleted(asked.room, asked.id)
    assert await rig.store.db.query("SELECT name FROM attachments") == [("mine.csv",)]
