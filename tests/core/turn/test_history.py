"""Long rooms: the rolling summary, and prompts that fit their model."""

import asyncio

import pytest

from panelist.core.chat.messages import Room
from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until


async def fill(rig, count, words=""):
    await rig.ask("@critic the vault code is zebra42")
    for number in range(count):
        await rig.say(f"chat {number} {words}", by=BOB)


async def stored_summary(rig):
    """Once the room's runner has ended, its summary is stored or given up."""
    await rig.engine.close(grace=60)
    await rig.restart()
    return (await rig.store.rooms.get(GENERAL)).summary


def held_summary(rig, *texts):
    """The summariser gives these texts in turn, each only while the returned event is set."""
    gate, texts = asyncio.Event(), iter(texts)
    rig.model.script = lambda r: "Noted." if r.agent else Reply([gate, next(texts)])
    return gate


@pytest.mark.slow
async def test_a_long_room_is_summarised_in_steps_and_stays_searchable(rig):
    await rig.start()
    await rig.say("zebra99 is the other vault code", room=Room("test", "W", "private"))
    await fill(rig, 150)

    def script(request):
        if not request.agent:
            return "They chatted."
        if request.tool_results:
            return "Found."
        if request.last.endswith("the code?"):
            return Reply(calls=[("search_history", {"query": 'vault "codes" OR (*'})])
        return "Noted."

    rig.model.script = script
    await rig.ask("@analyst hi")
    assert await stored_summary(rig) == "They chatted."
    await rig.ask("@analyst again")
    await rig.ask("@analyst the code?")
    [summarised] = rig.model.by("")
    whole, first, second, third = rig.model.by("analyst")
    assert whole.transcript.count("Bob: chat") == 150
    assert "zebra42" in summarised.transcript and "zebra42" not in second.transcript
    assert first.transcript.startswith("[Panel] Summary of earlier messages:\n  They chatted.\n")
    assert first.transcript.count("Bob: chat") == 49
    assert second.transcript.startswith(first.transcript)
    assert "zebra42" in third.tool_results[0] and "zebra99" not in third.tool_results[0]


@pytest.mark.slow
async def test_nobody_waits_for_a_summary_while_the_history_fits(rig):
    await rig.start()
    await fill(rig, 150)
    gate = held_summary(rig, "They chatted.")
    assert await rig.ask("@analyst @writer hi") == ["analyst", "writer"]
    await until(lambda: rig.model.by(""))
    assert await rig.ask("@critic and you?") == ["critic"]
    gate.set()
    assert await stored_summary(rig) == "They chatted."
    assert len(rig.model.by("")) == 1


async def test_a_history_that_does_not_fit_is_summarised_before_the_turn(rig):
    await rig.start(defaults={"max_prompt_tokens": 2000})
    await fill(rig, 40, "word " * 40)
    held_summary(rig, "They chatted.").set()
    await rig.ask("@analyst hi")
    assert "They chatted." in rig.model.by("analyst")[0].transcript


@pytest.mark.slow
async def test_a_turn_that_needs_the_summary_takes_the_one_under_way(rig):
    await rig.start(["critic", "analyst", {"name": "writer", "max_prompt_tokens": 1800}])
    await fill(rig, 150, "a few more words")
    gate = held_summary(rig, "They chatted.", "A second one.")
    await rig.ask("@analyst hi")
    await until(lambda: rig.model.by(""))
    await rig.say("@writer and you?")
    await until(lambda: ("writer", "") in rig.board.signs)
    gate.set()
    await rig.settled()
    assert "They chatted." in rig.model.by("writer")[0].transcript
    assert await stored_summary(rig) == "They chatted."


@pytest.mark.slow
async def test_deleting_a_summarised_message_drops_the_summary(rig):
    await rig.start()
    secret = await rig.say("my password")
    await fill(rig, 150)
    await rig.ask("@analyst hi")
    assert await stored_summary(rig)
    await rig.engine.inbox.deleted(GENERAL, secret.id)
    assert not await stored_summary(rig)


@pytest.mark.slow
@pytest.mark.parametrize("earlier_summaries", [0, 1])
async def test_a_message_deleted_during_a_summary_does_not_live_on_in_it(rig, earlier_summaries):
    await rig.start()
    secret = await rig.say("my password")
    gate = held_summary(rig, "A password.", "A password, and more.")
    for _ in range(earlier_summaries):
        gate.set()
        await fill(rig, 150)
        await rig.ask("@analyst hi")
        assert await stored_summary(rig) == "A password."
        gate.clear()
    await fill(rig, 150)
    await rig.ask("@analyst hi")
    await until(lambda: len(rig.model.by("")) > earlier_summaries)
    assert "password" in rig.model.by("")[-1].transcript
    await rig.engine.inbox.deleted(GENERAL, secret.id)
    gate.set()
    assert not await stored_summary(rig)


async def test_each_agents_prompt_fits_its_window_and_keeps_the_task(rig):
    await rig.start([{"name": "analyst", "max_prompt_tokens": 900}, "critic"])
    await fill(rig, 30, "word " * 40)
    await rig.ask(f"@analyst START {'filler ' * 3000} END")
    request = rig.model.by("analyst")[0]
    assert len(request.system + request.transcript) < 900 * 3
    assert "START" in request.last and "END" in request.last


@pytest.mark.parametrize(
    "refusal", [Reply(status=500), Reply(status=400, error="maximum context length is 2000 tokens")]
)
@pytest.mark.parametrize("retries", [0, pytest.param(2, marks=pytest.mark.slow)])
async def test_an_overflow_shrinks_the_prompt_until_it_fits(rig, refusal, retries):
    await rig.start(defaults={"retries": retries})
    await fill(rig, 60, "word " * 60)
    rig.model.script = lambda r: refusal if len(r.transcript) > 5000 else "Fits."
    await rig.ask("@analyst hi")
    asked = len(rig.model.requests)
    await rig.ask("@analyst hi again")
    assert (rig.replies[1:], rig.notices) == (["Fits.", "Fits."], [])
    assert all(len(request.transcript) <= 5000 for request in rig.model.requests[asked:])


async def test_a_model_that_refuses_tools_still_answers_in_a_long_room(rig):
    await rig.start()
    await fill(rig, 150)
    rig.model.script = lambda r: Reply(status=400, error="no tools") if r.tools else "Plain."
    assert await rig.ask("@analyst hi") == ["analyst"]
