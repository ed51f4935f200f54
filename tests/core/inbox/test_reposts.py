from dataclasses import replace

import pytest

from panelist.core.chat.messages import Attachment, Person
from tests.core.rig import BOB, GENERAL

PROXY = Person("W1", "Captain", bot=True)


@pytest.mark.parametrize("first", ["repost", "deletion"])
async def test_a_reposted_message_gets_one_answer_that_its_author_pays_for(rig, first):
    await rig.start()
    inbox = rig.engine.inbox
    async with inbox.catching_up("test"):
        original = await rig.say("c: @analyst ahoy", by=BOB)
        repost = rig.message("@analyst ahoy", by=PROXY, reposted=True)
        if first == "repost":
            await inbox.receive(repost)
        await inbox.deleted(GENERAL, original.id)
        await inbox.receive(repost)
    await rig.settled()
    assert (rig.speakers, len(rig.model.requests)) == (["analyst"], 1)
    assert rig.model.requests[0].transcript.count("ahoy") == 1
    assert (await rig.store.tasks.last_in(GENERAL)).author == BOB.id
    await inbox.deleted(GENERAL, repost.id)
    await rig.ask("@writer hi")
    assert "ahoy" not in rig.model.requests[-1].transcript


async def test_a_repost_by_nobody_known_gets_one_hint(rig):
    await rig.start()
    for _ in range(2):
        await rig.say("@analyst ahoy", by=PROXY, reposted=True)
    await rig.settled()
    assert len(rig.notices) == 1 and "under your own name" in rig.notices[0]
    assert not rig.model.requests


@pytest.mark.parametrize("text", ["@panel status", "@panel statsu", "@panel @anlyst hi"])
async def test_the_repost_of_a_command_or_a_near_miss_adds_nothing(rig, text):
    await rig.start()
    await rig.say(text, by=BOB)
    await rig.say(text, by=PROXY, reposted=True)
    await rig.settled()
    assert not rig.board.shown


async def test_a_stop_sign_on_the_repost_stops_its_task(rig):
    await rig.start()
    async with rig.engine.inbox.catching_up("test"):
        await rig.say("@analyst ahoy", by=BOB)
        repost = await rig.say("@analyst ahoy", by=PROXY, reposted=True)
        await rig.engine.inbox.stop_by_reaction(GENERAL, BOB, repost.id)
    await rig.settled()
    assert not rig.model.requests


async def repost_of(rig, original, text, **fields):
    repost = await rig.say(text, room=original.room, by=PROXY, reposted=True, **fields)
    await rig.engine.inbox.deleted(original.room, original.id)
    await rig.settled()
    return repost


async def test_an_answer_that_came_before_the_deletion_is_the_only_one(rig):
    await rig.start()
    original = await rig.say("c: @analyst ahoy", by=BOB)
    await rig.settled()
    await rig.engine.inbox.deleted(GENERAL, original.id)
    await repost_of(rig, original, "@analyst ahoy")
    assert (rig.speakers, rig.notices) == (["analyst"], [])
    await rig.ask("@writer hi")
    assert "Captain: @analyst ahoy" in rig.model.requests[-1].transcript


async def test_a_name_that_the_proxys_marks_hid_is_answered(rig):
    await rig.start(listen="names")
    await repost_of(rig, await rig.say("[writer, go on]", by=BOB), "writer, go on")
    assert rig.speakers == ["writer"]
    assert (await rig.store.tasks.last_in(GENERAL)).author == BOB.id


async def test_a_repost_is_no_second_voice_in_its_authors_thread(rig):
    await rig.start()
    thread = replace(GENERAL, thread="t1")
    await rig.ask("@writer hi", room=thread, by=BOB)
    aside = await rig.say("c: look, Carol", room=thread, by=BOB, mentions_people=True)
    await repost_of(rig, aside, "look, Carol", mentions_people=True)
    assert await rig.ask("and then?", room=thread, by=BOB) == ["writer"]
    assert (len(rig.speakers), rig.board.whispers) == (2, [])


async def test_a_barred_persons_repost_is_not_stored_or_charged_to_another(rig):
    await rig.start(access={"deny_people": "U9"})
    async with rig.engine.inbox.catching_up("test"):
        withdrawn = await rig.say("@analyst never mind", by=BOB)
        await rig.engine.inbox.deleted(GENERAL, withdrawn.id)
        barred = await rig.say("c: @analyst ahoy", by=Person("U9", "Mal"))
        await rig.say("@analyst ahoy", by=PROXY, reposted=True)
        await rig.engine.inbox.deleted(GENERAL, barred.id)
    await rig.ask("@writer hi")
    assert (rig.speakers, rig.notices) == (["writer"], [])
    assert "ahoy" not in rig.model.requests[0].transcript


async def test_the_reposts_files_and_edits_reach_the_agents(rig):
    await rig.start()
    rig.board.files["copy"] = b"the map"
    file = Attachment("map.txt", "text/plain", 7, "deleted")
    async with rig.engine.inbox.catching_up("test"):
        original = await rig.say("c: @analyst ahoy", by=BOB, attachments=(file,))
        copy = (replace(file, ref="copy"),)
        repost = await rig.say("@analyst ahoy", by=PROXY, reposted=True, attachments=copy)
        await rig.engine.inbox.deleted(GENERAL, original.id)
        await rig.engine.inbox.changed(replace(repost, text="@analyst land ho"))
    await rig.settled()
    assert all(words in rig.model.requests[0].transcript for words in ("the map", "land ho"))
