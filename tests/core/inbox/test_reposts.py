import pytest

from panelist.core.chat.messages import Person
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
