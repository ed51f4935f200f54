"""Speaker modes, and running the team from chat."""

import asyncio
import json

import pytest

from tests.scenarios.stage import SHARED, team_file
from tests.servers.model import Reply
from tests.support import until

pytestmark = SHARED
TEAM = team_file("max_turns = 5")
TOPICS = (
    "Revenue rose",
    "Churn worries me",
    "Hiring lags",
    "Prices fell",
    "Europe is late",
    "Ship",
)


async def test_commands_are_answered_in_three_seconds_in_mid_discussion(chat):
    """`slash` raises after three seconds."""
    go = chat.hold("analyst")
    await chat.say("@analyst @writer think hard")
    await until(lambda: chat.model.requests)
    for line, words, public in (
        ("help", "/panel speaker", False),
        ("agents", "Finds the flaws", False),
        ("status", "Speaking: analyst", False),
        ("speaker", "round-robin", False),
        ("speaker loudest", "random, priority", False),
        ("speaker dynamic", "dynamic", True),
        ("strategy parallel", "parallel", True),
        ("priority analyst=3 writer=1", "analyst=3", True),
        ("why", "still going", False),
        ("usage", "tokens", False),
    ):
        answer = await chat.slash(line)
        assert words in answer.text
        assert answer.public == public
    go.set()
    await chat.answered(2)
    assert chat.speakers == ["analyst", "writer"]


@pytest.mark.parametrize("by", ["slash command", "message", "reaction"])
async def test_stopping_cancels_the_model_call(chat, by):
    chat.hold("analyst")
    task = await chat.say("@analyst @writer think hard")
    await until(lambda: chat.model.requests)
    if by == "slash command":
        await chat.slash("stop", by="bob")
    elif by == "message":
        await chat.say("@panel stop", by="bob", thread=chat.where(task))
    else:
        await chat.server.react(task, by="bob")
    await until(lambda: chat.model.requests[0].cancelled)
    await chat.notice("Stopped by bob")
    assert await chat.settled() == []


async def test_a_command_in_a_thread_acts_on_that_thread_alone(chat):
    first = await chat.say("planning")
    await chat.say("@panel speaker priority", thread=first)
    await chat.notice("priority")
    assert chat.seen[0].thread == first
    assert await chat.ask("@analyst @writer go", 2, thread=first) == ["writer", "analyst"]
    assert await chat.ask("@analyst @writer go", 2) == ["analyst", "writer"]


async def test_the_whole_team_takes_turns_to_open(chat):
    assert (await chat.ask("@panel one", 3))[0] == "analyst"
    assert await chat.ask("@panel two", 3) == ["critic", "writer", "analyst"]


async def test_agents_that_always_hand_over_stop_at_the_cap_with_one_line(chat):
    topics, other = iter(TOPICS), {"analyst": "critic", "critic": "analyst"}
    chat.model.script = lambda r: f"{next(topics)}. What follows from it, @{other[r.agent]}?"
    await chat.slash("speaker dynamic")
    await chat.say("@analyst begin")
    await chat.notice("limit of 5 turns")
    assert [name for name, _ in await chat.settled()] == ["analyst", "critic"] * 2 + ["analyst"]
    assert sum("limit" in notice for notice in chat.notices) == 1


async def test_the_cap_is_a_ceiling_not_a_quota(chat):
    await chat.ask("@critic one question")
    assert (len(await chat.settled()), chat.notices) == (1, [])


async def test_a_debate_opens_blind_and_ends_in_one_conclusion(chat):
    topics = iter(TOPICS)
    chat.model.script = lambda request: next(topics)
    await chat.slash("speaker debate")
    speakers = await chat.ask("@analyst @writer shall we ship?", 5)
    assert speakers[:4] == ["analyst", "writer"] * 2
    seen = [sum(topic in r.transcript for topic in TOPICS) for r in chat.model.requests]
    assert seen == [0, 0, 2, 2, 4]


async def test_a_manager_instructs_and_closes(chat):
    decisions = iter(
        [{"next": "writer", "instruction": "Draft it."}, {"finish": True, "answer": "Ship it."}]
    )
    chat.model.script = lambda r: "A draft." if r.agent else json.dumps(next(decisions))
    await chat.slash("speaker manager")
    await chat.ask("@panel announce the launch", 2)
    assert chat.said == [("writer", "A draft."), ("manager", "Ship it.")]
    assert "Draft it." in chat.model.by("writer")[0].last
    assert "picked by the manager" in (await chat.slash("why")).text


@pytest.mark.parametrize("useless", ["TERMINATE", "critic, writer", "the lawyer"])
async def test_a_useless_manager_is_asked_twice_and_then_passed_over(chat, useless):
    script = chat.model.script
    chat.model.script = lambda request: script(request) if request.agent else useless
    await chat.slash("speaker manager")
    assert await chat.ask("@analyst go") == ["analyst"]
    assert [request.agent for request in chat.model.requests[:3]] == ["", "", "analyst"]
    assert "Reads the numbers" in chat.model.requests[0].system
    assert "private brief" not in chat.model.requests[0].system
    while "It ended" not in (why := (await chat.slash("why")).text):
        await asyncio.sleep(0.05)
    assert "fell back" in why


async def test_a_failing_agent_gets_a_notice_from_the_app_and_the_others_speak(chat):
    script = chat.model.script
    chat.model.script = lambda r: Reply(status=401) if r.agent == "analyst" else script(r)
    assert await chat.ask("@analyst @writer go") == ["writer"]
    assert [message.name for message in chat.seen] == ["", "writer"]
    assert chat.notices[0].startswith("analyst could not answer")


async def test_reset_starts_afresh_and_keeps_the_mode(chat):
    await chat.slash("speaker priority")
    await chat.ask("@analyst remember the walrus")
    assert (await chat.slash("reset")).public
    assert await chat.ask("@analyst @writer well?", 2) == ["writer", "analyst"]
    assert "walrus" not in chat.model.requests[-1].transcript


async def test_a_brief_needs_an_admin_and_a_muted_agent_is_left_out(chat):
    assert not (await chat.slash("instructions Answer in Latin.", by="bob")).public
    assert (await chat.slash("instructions Answer in French.")).public
    assert (await chat.slash("mute critic")).public
    assert await chat.ask("@panel hello", 2) == ["analyst", "writer"]
    assert "Answer in French." in chat.model.requests[0].system
    assert "Latin" not in chat.model.requests[0].system


async def test_a_summary_is_posted(chat):
    await chat.ask("@analyst we chose plan B")
    chat.model.script = lambda request: "Decisions: plan B."
    await chat.slash("summary")
    await chat.answered(2)
    assert chat.said[1] == ("manager", "Decisions: plan B.")
    assert "we chose plan B" in chat.model.requests[-1].transcript


async def test_a_summary_of_nothing_asks_no_model(chat):
    await chat.slash("summary")
    await chat.notice("Nothing has been said")
    assert "Nothing has been said" in (await chat.slash("summary")).text
    assert chat.model.requests == []


async def test_an_agent_made_in_chat_works_at_once(chat):
    await chat.say('@panel agent add lawyer prompt="You read contracts."')
    await chat.notice("added")
    assert await chat.ask("@lawyer read this") == ["lawyer"]
    assert "You read contracts." in chat.model.requests[0].system
    assert not (await chat.slash("agent remove lawyer", by="bob")).public
    assert (await chat.slash("agent remove lawyer")).public
    await chat.say("@lawyer again")
    assert len(await chat.settled()) == 1


async def test_an_erased_room_is_forgotten(chat):
    await chat.ask("@analyst remember the walrus")
    assert "erased" not in (await chat.slash("erase room confirm", by="bob")).text
    assert "erased" in (await chat.slash("erase room confirm")).text
    await chat.ask("@analyst what do you remember?")
    assert "walrus" not in chat.model.requests[-1].transcript
