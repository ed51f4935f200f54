"""Each turn ends as exactly one reply, whatever happens between the store and the platform."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from panelist.core.adapter import Refused, RetryLater
from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Person
from panelist.core.chat.posts import Part
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.revisions import revise_notice
from panelist.core.store import Store
from panelist.core.support.errors import StoreError
from tests.core.rig import BOB, GENERAL, Rig
from tests.servers.model import Reply
from tests.support import until


async def test_the_next_turn_does_not_wait_for_the_post(rig):
    await rig.start()
    release = asyncio.Event()
    rig.board.faults = [(release, True)]
    await rig.say("@analyst @writer go")
    await until(lambda: rig.model.by("writer"))
    assert "writer" not in rig.speakers
    release.set()
    await rig.settled()
    assert rig.speakers == ["analyst", "writer"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "faults",
    [
        [(RetryLater(0.01, rate_limited=True), False)] * 15,
        [(ConnectionError(), True)],
        [(ConnectionError(), False), (TimeoutError(), True)],
    ],
)
async def test_a_failed_post_ends_as_one_copy(rig, faults):
    await rig.start()
    rig.board.faults = list(faults)
    assert await rig.ask("@analyst @writer go") == ["analyst", "writer"]
    assert len(rig.model.requests) == 2


@pytest.mark.parametrize("trouble", ["", "the look fails", "the store fails", "a crash"])
async def test_a_copy_that_lands_late_is_removed(rig, trouble):
    await rig.start()
    board, find = rig.board, rig.board.find
    board.faults = [(TimeoutError(), True)]
    errors = {"the look fails": [TimeoutError()] * 2, "the store fails": [StoreError("full")] * 3}
    errors, looks = errors.get(trouble, []), []

    async def lagging(post, since, known):
        if len(board.shown) < 2:
            return []
        looks.append(post)
        if errors:
            raise errors.pop()
        if trouble == "a crash" and len(looks) == 1:
            await asyncio.Future()
        return await find(post, since, known)

    board.find = lagging
    await rig.say("@analyst go")
    await until(lambda: looks)
    if trouble == "a crash":
        await rig.restart()
    await rig.settled()
    assert rig.speakers == ["analyst"]


async def test_a_refused_post_is_reported_once_and_blocks_nothing(rig):
    await rig.start()
    refusal = (Refused("the thread is locked"), False)
    rig.board.faults = [refusal, refusal]
    rig.board.render = lambda text, *_: [Part(text[:5]), Part(text[5:])]
    assert await rig.ask("@analyst @writer go") == ["writer", "writer"]
    assert "".join(rig.notices) == "The reply of analyst could not be posted: the thread is locked"
    assert "refused the post" in (await rig.command("why")).text


async def test_a_restart_resumes_at_the_turn_where_it_stopped(rig):
    await rig.start()
    rig.model.script = lambda r: "One." if r.agent == "analyst" else Reply([asyncio.Event()])
    await rig.say("@analyst @critic @writer go")
    await until(lambda: rig.model.by("critic") and rig.replies)
    rig.model.script = lambda r: "More."
    await rig.restart()
    await rig.settled()
    assert rig.speakers == ["analyst", "critic", "writer"]
    assert [request.agent for request in rig.model.requests[:3]] == ["analyst", "critic", "critic"]
    assert rig.model.requests[1].messages == rig.model.requests[2].messages


@pytest.mark.parametrize("landed", [True, False])
async def test_a_crash_between_parts_repeats_and_loses_none(rig, landed):
    await rig.start()
    rig.model.script = lambda r: "one two three"
    rig.board.render = lambda text, *_: [Part(word) for word in text.split()]
    rig.board.faults = [(None, True), (asyncio.Event(), landed)]
    await rig.say("@analyst go")
    await until(lambda: not rig.board.faults)
    rig.board.render = lambda text, *_: [Part(text)]
    await rig.restart()
    await rig.settled()
    assert rig.replies == ["one", "two", "three"]


@pytest.mark.parametrize("id_was_stored", [True, False])
async def test_a_half_streamed_message_becomes_the_finished_one(rig, id_was_stored):
    rig.board.preview_interval = 0
    await rig.start()
    rig.board.faults = [] if id_was_stored else [(asyncio.Event(), True)]
    shown = asyncio.Event()
    rig.model.script = lambda r: Reply(["Half of. ", shown, "More. ", asyncio.Event()])
    await rig.say("@analyst go")
    await until(lambda: rig.board.previews)
    shown.set()
    await until(lambda: len(rig.board.previews) > id_was_stored)
    rig.model.script = lambda r: "Whole."
    await rig.restart()
    await rig.settled()
    assert [(shown.text, shown.final) for shown in rig.board.shown] == [("Whole.", True)]


@pytest.mark.parametrize("trouble", ["refused", "deleted"])
async def test_a_reply_is_posted_whole_when_its_preview_fails(rig, trouble):
    rig.board.preview_interval = 0
    await rig.start()
    release = asyncio.Event()
    rig.board.faults = [(Refused("no streams"), False)] if trouble == "refused" else []
    rig.model.script = lambda r: Reply(["Begun. ", release, "Ended."])
    await rig.say("@analyst go")
    await until(lambda: rig.board.previews)
    rig.board.shown.clear()
    release.set()
    await rig.settled()
    assert rig.replies == ["Begun. Ended."]


async def test_closing_finishes_the_discussion_and_leaves_the_queue_for_the_next_start(rig):
    await rig.start()
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Done."])
    await rig.say("@analyst @writer go")
    await rig.say("@critic next")
    await until(lambda: rig.model.requests)
    asyncio.get_running_loop().call_soon(release.set)
    await rig.engine.close(grace=60)
    assert rig.speakers == ["analyst", "writer"]
    await rig.restart()
    await rig.settled()
    assert rig.speakers == ["analyst", "writer", "critic"]


async def test_only_people_with_a_name_of_their_own_can_be_mentioned(rig):
    await rig.start()
    offered = []
    rig.board.render = lambda text, room, persona, people: offered.append(people) or [Part(text)]
    rig.model.script = lambda r: "@Alice @Sam"
    for number, name in enumerate(["Sam", "sam", "Writer"]):
        await rig.say("hi", by=Person(f"X{number}", name))
    await rig.ask("@analyst go")
    assert offered == [{"Alice": "U1"}]


@pytest.fixture
async def sqlite_rig(tmp_path, model):
    rig = Rig(await Store.open(tmp_path / "own.db"), model)
    yield await rig.start()
    await rig.close()
    await rig.store.close()


@pytest.mark.slow
async def test_a_locked_database_acknowledges_nothing_and_the_room_recovers(sqlite_rig, tmp_path):
    rig, release = sqlite_rig, asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Done."])
    await rig.say("@writer first")
    await until(lambda: rig.model.requests)
    message = rig.message("@analyst second")
    with closing(sqlite3.connect(tmp_path / "own.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        release.set()
        with pytest.raises(StoreError, match="close the other program"):
            await rig.engine.inbox.receive(message)
        assert "database failed" in (await rig.command("speaker random")).text
    await rig.engine.inbox.receive(message)
    await rig.settled()
    assert rig.speakers == ["writer", "analyst"]


async def test_a_full_disk_keeps_nothing_of_a_message(sqlite_rig):
    rig = sqlite_rig
    await rig.store.db.query("PRAGMA max_page_count = 1")
    message = rig.message("@analyst " + "word " * 20_000)
    with pytest.raises(StoreError, match="free some disk space"):
        await rig.engine.inbox.receive(message)
    assert await rig.store.history.get(GENERAL, message.id) is None
    await rig.store.db.query("PRAGMA max_page_count = 100000")
    await rig.engine.ask(message)
    assert rig.speakers == ["analyst"]


async def test_a_revised_notice_is_edited_in_place_even_while_it_is_being_posted(rig):
    await rig.start()
    release = asyncio.Event()
    rig.board.faults = [(release, True)]
    async with rig.store.db.transaction(GENERAL.key):
        await rig.store.rooms.ensure(GENERAL)
        await add_notice(rig.store, GENERAL, "Well?", None, (Button("Yes", "help"),), "n1")
    await rig.say("@analyst go")
    await until(lambda: rig.notices)
    async with rig.store.db.transaction(GENERAL.key):
        await revise_notice(rig.store, "n1", "Answered.")
    release.set()
    await rig.settled()
    assert rig.notices == ["Answered."] and rig.board.shown[0].buttons == ()


async def test_one_cause_gives_one_notice(rig):
    await rig.start()
    rig.model.script = lambda request: Reply(status=401)
    await rig.ask("@panel go")
    assert len(rig.model.requests) == 3 and len(rig.notices) == 1


async def test_the_asker_is_told_when_everyone_passes(rig):
    await rig.start()
    rig.model.script = lambda request: "[pass]"
    await rig.ask("@analyst @writer go")
    assert rig.notices == ["analyst and writer had nothing to add."]


async def test_a_finished_reply_is_not_paid_for_again_after_a_store_failure(rig):
    await rig.start()
    add_turn, failures = rig.store.history.add_turn, [StoreError("the disk is full")]

    async def fail_once(turn):
        if failures:
            raise failures.pop()
        await add_turn(turn)

    rig.store.history.add_turn = fail_once
    assert await rig.ask("@analyst go") == ["analyst"]
    assert not failures and len(rig.model.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["round-robin", "debate"])
async def test_replies_that_are_being_written_outlast_a_database_that_takes_no_writes(
    sqlite_rig, mode, caplog
):
    rig, quick, slow = sqlite_rig, asyncio.Event(), asyncio.Event()
    rig.board.preview_interval = 0.02
    await rig.start(reply_in="thread", speaker=mode, max_turns=2)
    rig.model.script = lambda r: Reply(
        [quick, "The first half of it ", slow if r.agent == "writer" else 0, "and the rest."]
    )
    await rig.say("@analyst @writer go" if mode == "debate" else "@analyst go")
    await rig.say("@writer go", by=BOB)
    calls = 3 if mode == "debate" else 2
    await until(lambda: len(rig.model.requests) == calls)
    await rig.store.db.query("PRAGMA query_only = ON")
    quick.set()
    await until(lambda: caplog.text.count("will be tried again") >= 2)
    await rig.store.db.query("PRAGMA query_only = OFF")
    slow.set()
    await rig.settled()
    assert rig.replies == ["The first half of it and the rest."] * calls
    assert len(rig.model.requests) == calls
