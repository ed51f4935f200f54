"""What a channel's prompts hold of its threads."""

import asyncio
from dataclasses import replace

import pytest

from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until


async def answered_in_a_thread(rig, **settings):
    await rig.start(reply_in="thread", **settings)
    rig.model.script = lambda request: "The launch is in May."
    asked = await rig.say("@analyst when do we launch?")
    await rig.settled()
    return replace(GENERAL, thread=asked.id)


async def test_a_correction_travels_with_the_answer_until_it_is_deleted(rig):
    thread = await answered_in_a_thread(rig)
    await rig.say("unrelated", by=BOB)
    correction = await rig.say("no, it moved to June", room=thread, by=BOB)
    await rig.ask("@writer announce it")
    assert rig.model.requests[-1].transcript.splitlines()[1:4] == [
        "analyst: The launch is in May.",
        "Bob: (in the thread under that answer) no, it moved to June",
        "Bob: unrelated",
    ]
    assert "search_history" in rig.model.requests[-1].tools
    await rig.engine.inbox.deleted(thread, correction.id)
    await rig.ask("@writer again")
    assert "June" not in rig.model.requests[-1].transcript


@pytest.mark.parametrize("kept_apart_by", ["the setting", "a private thread"])
async def test_threads_that_are_not_shared_reach_no_prompt_and_no_summary(rig, kept_apart_by):
    rig.board.is_private_thread = lambda room: kept_apart_by == "a private thread"
    thread = await answered_in_a_thread(rig, share_threads=kept_apart_by != "the setting")
    await rig.say("no, it moved to June", room=thread, by=BOB)
    await rig.ask("@writer announce it")
    await rig.command("summary")
    await rig.settled()
    assert ["June" in request.whole for request in rig.model.requests] == [False] * 3


async def test_a_summary_covers_threads_and_takes_a_period(rig, clock):
    await rig.start()
    opener = await rig.say("an old topic")
    thread = replace(GENERAL, thread=opener.id)
    await rig.say("an old reply", room=thread)
    clock.advance(days=10)
    await rig.say("we chose plan B", room=thread, by=BOB)
    for line in ("summary", "summary 7d"):
        await rig.command(line)
        await rig.settled()
    whole, week = (request.transcript for request in rig.model.requests)
    assert "an old topic\nAlice: (in thread 1) an old reply\nBob: (in thread 1) we chose" in whole
    assert "we chose plan B" in week and "an old" not in week


async def test_a_discussion_is_not_shown_the_turns_of_one_that_is_still_running(rig):
    await answered_in_a_thread(rig)
    release = asyncio.Event()
    scripts = {"analyst": "Half-way.", "critic": Reply([release, "The end."]), "writer": "Hello."}
    rig.model.script = lambda request: scripts[request.agent]
    await rig.say("@analyst @critic take your time")
    await until(lambda: rig.model.by("critic"))
    await rig.ask("@writer hi", by=BOB)
    release.set()
    await rig.settled()
    await rig.ask("@writer and now?", by=BOB)
    during, after = (request.transcript for request in rig.model.by("writer"))
    assert "take your time" in during and "Half-way." not in during
    assert "Half-way." in after
