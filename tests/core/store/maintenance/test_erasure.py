import asyncio
import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from panelist.core.adapter import RetryLater
from panelist.core.chat.messages import Attachment, Message, Person, Room
from panelist.core.store import Store
from panelist.core.support.clock import now
from tests.core.rig import ALICE, GENERAL
from tests.data.sample import RANDOM, bytes_of, everything, look_up
from tests.servers.model import Reply
from tests.servers.postgres import only_sqlite
from tests.support import until

ZED = Person("U9", "Zebulon", admin=True)
THREAD = replace(GENERAL, thread="first")


async def traces(store, database, *words):
    """Those of the words that are still in a row or, on SQLite, anywhere in the files."""
    await store.scrub.finish()
    stored = str(await everything(store)).encode()
    if store.db.dialect == "sqlite":
        stored += bytes_of(database)
    return [word for word in words if word.lower().encode() in stored.lower()]


async def spread(rig, reply):
    """Zebulon's words reach a file's text, a tool call, a consult, a summary and the brief."""

    def script(request):
        if request.agent == "analyst" and not request.tool_results:
            consult = {"recipient": "critic", "message": "check xconsultx"}
            return Reply(calls=[("look_up", {"customer": "xtoolx"}), ("SendMessage", consult)])
        return "xanswerx" if request.agent == "critic" else reply

    rig.model.script = script
    await rig.start([{"name": "analyst", "tools": [look_up], "can_call": ["critic"]}, "critic"])
    rig.board.files["f"] = b"xfilex"
    files = Attachment("notes.txt", "text/plain", 6, "f"), Attachment("xnamex.exe", "", 1, "g")
    await rig.ask("@analyst xtextx", by=ZED, attachments=files, options={"instructions": "xoptx"})
    await rig.say("@panel instructions xbriefx", by=ZED)
    await rig.say("xthreadx", by=ZED, room=THREAD)
    await rig.say("xkeptx", room=RANDOM)
    await rig.settled()
    state = await rig.store.rooms.get(GENERAL)
    await rig.store.rooms.set_summary(state, "xsummaryx", state.position)
    await rig.store.db.query("UPDATE turns SET reason = 'xreasonx'")
    said = "text file name opt tool consult answer brief thread summary reason"
    return ["Zebulon", *(f"x{word}x" for word in said.split())]


async def test_erasing_a_room_leaves_nothing_of_it(rig, store, database):
    words = [*await spread(rig, "xreplyx"), "xreplyx"]
    assert await traces(store, database, *words) == words
    assert "erased 4 stored" in (await rig.command("erase room confirm")).text
    assert await traces(store, database, *words, "xkeptx") == ["xkeptx"]

    assert await rig.ask("@critic and now?") == ["critic"]
    assert not any(word in str(rig.model.requests[-1].body) for word in words)


async def test_erasing_a_person_leaves_the_others_and_the_replies(rig, store, database):
    words = await spread(rig, "xreplyx")
    await rig.say("xalicex")
    await rig.command("instructions Copy Zebulon on xinvoicesx", room=RANDOM)
    await rig.say("xelsewherex", by=ZED, room=Room("test", "W2", "general"))

    assert "erased 3 stored" in (await rig.command("erase person U9 confirm")).text
    kept = ["xreplyx", "xalicex", "xinvoicesx", "xelsewherex"]
    assert await traces(store, database, *words[1:], *kept) == kept
    assert (await store.erasure.person(None, "U9"))[0] == 1
    assert await traces(store, database, *words, "xelsewherex") == []


async def test_erasing_a_thread_takes_what_it_shows_and_spares_its_channel(rig, store, database):
    rig.model.script = lambda request: "xsecondx" if "other" in request.last else "xreplyx"
    await rig.start(reply_in="thread")
    await rig.ask("@analyst xfirstx", id="first")
    await rig.say("xthreadx", room=THREAD, by=ZED)
    await rig.ask("@analyst xotherx")
    await rig.command("erase room confirm", room=THREAD)
    found = await traces(store, database, "xfirstx", "xreplyx", "xthreadx", "xotherx", "xsecondx")
    assert found == ["xotherx", "xsecondx"]


@pytest.mark.parametrize("what", ["room", "person U9"])
async def test_open_tasks_stop_and_their_preview_is_not_kept(rig, store, database, what):
    rig.model.script = lambda request: Reply(["xdraftx and more ", asyncio.Event()])
    rig.board.preview_interval = 0.02
    await rig.start()
    await rig.say("@analyst @critic xonex", by=ZED)
    await rig.say("@writer xtwox", by=ZED)
    await until(lambda: rig.board.shown)
    await rig.command(f"erase {what} confirm")
    await rig.settled()
    await until(lambda: rig.model.requests[0].cancelled)

    assert len(rig.model.requests) == 1
    assert [shown.final for shown in rig.board.shown] == [True]
    await store.scrub.if_due()
    assert await traces(store, database, "xdraftx", "xonex", "xtwox") == []


async def test_a_reply_that_is_erased_between_two_attempts_is_not_posted(rig, store, database):
    rig.model.script = lambda request: "xreplyx"
    refused = asyncio.Event()

    async def post(_):
        await rig.command("erase room confirm")
        del rig.board.post
        refused.set()
        raise RetryLater(0, rate_limited=True)

    rig.board.post = post
    await rig.start()
    await rig.say("@analyst go")
    await refused.wait()
    await rig.settled()
    await store.scrub.if_due()
    assert (rig.replies, await traces(store, database, "xreplyx")) == ([], [])


async def test_a_reply_that_was_waiting_for_the_platform_is_dropped(rig, store, database):
    rig.model.script = lambda request: "xreplyx"
    rig.board.faults = [(RetryLater(600), False)]
    await rig.start()
    await rig.say("@analyst go")
    await until(lambda: not rig.board.faults)
    await rig.close()
    await store.erasure.room(GENERAL)
    await rig.restart()
    await rig.settled()
    assert (rig.board.shown, await traces(store, database, "xreplyx")) == ([], [])


@pytest.mark.parametrize("what", ["room", "person U9"])
async def test_nothing_comes_back_from_the_platform(rig, store, database, what):
    await rig.start()
    stored = await rig.say("xstoredx", by=ZED)
    missed = rig.message("@analyst xmissedx", by=ZED)
    rig.board.before = [rig.message("xearlierx", by=ZED, room=THREAD)]
    await rig.command(f"erase {what} confirm")

    for message, live in [(stored, True), (stored, False), (missed, False)]:
        assert (await rig.engine.inbox.receive(message, live=live)).outcome == "duplicate"
    await rig.engine.inbox.changed(replace(stored, text="xeditedx"))
    await rig.ask("@analyst what now?", room=THREAD)
    await rig.say("xlaterx", by=ZED, live=False)
    words = "xstoredx", "xmissedx", "xearlierx", "xeditedx", "xlaterx"
    assert await traces(store, database, *words) == ["xlaterx"]


@pytest.mark.slow
@only_sqlite
async def test_no_copy_survives_in_pages_that_were_split_or_merged(store, database, monkeypatch):
    monkeypatch.setattr("panelist.core.store.maintenance.scrub._MERGE_PAGES", 2)
    chance, theirs = random.Random(1), []
    await store.rooms.ensure(GENERAL)
    for start in range(0, 1500, 50):
        async with store.db.transaction(GENERAL.key):
            for number in range(start, start + 50):
                word, by = f"q{chance.getrandbits(64):016x}q", chance.choice((ALICE, ZED))
                text = word + " filler" * chance.choice((0, 4, 30))
                await store.history.add(Message(GENERAL, str(number), by, text), "person", now())
                theirs += [word[4:]] * (by is ZED)  # the index leaves out shared beginnings
                # A row that grows pushes its neighbours to other pages.
                read = "f" * chance.choice((0, 50, 400, 1500))
                await store.history.set_files(GENERAL, str(chance.randint(0, number)), (), read)
    await store.erasure.person(None, ZED.id)
    assert await store.scrub.finish()
    left = bytes_of(database)
    assert [word for word in (*theirs, "Zebulon") if word.encode() in left] == []
    await store.db.query("INSERT INTO messages_index (messages_index) VALUES ('integrity-check')")


@pytest.mark.slow
@only_sqlite
async def test_a_scrub_that_a_reader_blocked_is_done_after_a_restart(database):
    store = await Store.open(database)
    await store.rooms.ensure(GENERAL)
    await store.history.add(Message(GENERAL, "m", ZED, "xtextx"), "person", 1)
    with closing(sqlite3.connect(database, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM messages")
        await store.erasure.room(GENERAL)
        assert not await store.scrub.finish()
        await store.close()
        reader.execute("ROLLBACK")
        store = await Store.open(database)
        await store.scrub.if_due()
        assert await traces(store, database, "xtextx") == []
        await store.close()


@pytest.mark.slow
async def test_the_command_line_erases_beside_a_running_engine(rig, store, database, panelist):
    words = await spread(rig, "xreplyx")
    for line, hint in [("room general", "--yes"), ("room generl -y", "Did you mean general?")]:
        assert hint in (await panelist("erase", *line.split(), on=database, status=2)).error
    assert "xtextx" in str(await everything(store))

    assert "Erased 3" in (await panelist("erase", "person", "U9", "-y", on=database)).out
    assert "Erased 1" in (await panelist("erase", "room", "random", "-y", on=database)).out
    assert await traces(store, database, *words, "xkeptx", "xreplyx") == ["xreplyx"]


async def test_a_summary_that_was_begun_before_an_erasure_is_not_stored(rig, store):
    await rig.start()
    await rig.say("xsecretx", by=ZED)
    before = await store.rooms.get(GENERAL)
    await store.erasure.person(None, ZED.id)
    await store.rooms.set_summary(before, "Zebulon said xsecretx.", before.position)
    after = await store.rooms.get(GENERAL)
    assert after.summary == ""
    await store.rooms.set_summary(after, "Nothing was said.", after.position)
    assert (await store.rooms.get(GENERAL)).summary == "Nothing was said."


@pytest.mark.parametrize(("note", "left"), [("xfactx", []), ("", ["xfactx"])])
async def test_a_verdict_goes_with_a_voter_whose_fact_it_repeats(rig, store, database, note, left):
    rig.model.script = lambda request: "Added by someone in the room: xfactx"
    await rig.start()
    [turn] = await rig.engine.ask(rig.message("@analyst close the vote"))
    await store.db.query(
        """UPDATE tasks SET options = '{"closes": "d1"}' WHERE id = :id""", id=turn.task
    )
    await store.db.query(
        "INSERT INTO votes VALUES ('d1', :person, :channel, 'A', :note)",
        person=ZED.id,
        channel=GENERAL.key,
        note=note,
    )
    await store.erasure.person(None, ZED.id)
    assert await traces(store, database, "xfactx") == left


def reply_to(rig, target):
    quote = replace(target, text=f"In reply to {target.author.name}:\n> {target.text}")
    files = (Attachment("own.txt", "text/plain", 5, "own"), *target.attachments)
    return rig.message(f"@analyst 📈 true?\n\n{quote.text}", attachments=files, quote=quote)


@pytest.mark.parametrize("how", ["stored", "never stored", "quoted afterwards", "deleted"])
async def test_a_replys_quote_goes_with_the_message_that_it_repeats(rig, store, database, how):
    await rig.start()
    rig.board.files |= {"own": b"xownx", "theirs": b"xfilex"}
    file = Attachment("xnamex.txt", "text/plain", 6, "theirs")
    target = rig.message("xtextx", by=ZED, attachments=(file,))
    reply, words = reply_to(rig, target), ["xtextx", "xnamex", "xfilex", "Zebulon"]
    if how != "never stored":
        await rig.engine.inbox.receive(target)
    if how != "quoted afterwards":
        await rig.engine.ask(reply)
        assert await traces(store, database, *words) == words
    if how == "deleted":
        await rig.engine.inbox.deleted(GENERAL, target.id)
    else:
        await rig.command("erase person U9 confirm")
        await rig.engine.ask(reply)
        await rig.engine.inbox.changed(reply)
        assert await traces(store, database, *words) == []
    await rig.ask("@writer and now?")
    seen = rig.model.requests[-1].transcript
    assert "📈 true?" in seen and "no longer there" in seen and "xownx" in seen
    assert not [word for word in words if word in seen]
