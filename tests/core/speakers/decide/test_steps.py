"""`decide` mode through the engine."""

import asyncio

import pytest

from tests.core.speakers.decide.panel import (
    EVIDENCE,
    QUESTION,
    asked,
    ballot,
    kind_of,
    script,
    stance,
)
from tests.servers.model import Reply
from tests.support import until


async def decide(rig, question=QUESTION, settings=None, **answers):
    await rig.start(speaker="decide", **settings or {})
    rig.model.script = script(**answers)
    turns = await rig.engine.ask(rig.message(f"@panel {question}"))
    stored = await rig.store.decisions.get(turns[0].task)
    return stored and stored.decision


async def test_standing_objections_outweigh_the_votes(rig):
    votes = {"analyst": ballot("Oslo"), "critic": ballot("Rome"), "writer": ballot("Oslo")}
    decision = await decide(rig, ballot=votes, explanation="Decision: Oslo, I say.")
    assert rig.speakers == ["analyst", "critic", "writer", "manager"]
    assert (decision.choice, decision.votes) == ("Rome", {"Oslo": 2, "Rome": 1, "Lima": 0})
    verdict = rig.replies[-1]
    assert verdict.startswith("**Decision: Rome**") and "Oslo: 2; Rome: 1" in verdict
    assert "Ruled out: Oslo (objection by critic)" in verdict
    assert "Dissent: writer voted for Oslo (70% sure)" in verdict


async def test_evidence_is_blind_and_ballots_are_nameless_and_sealed(rig):
    await decide(rig)
    assert not any("caps flights" in request.transcript for request in asked(rig, "evidence"))
    assert sorted(request.agent for request in asked(rig, "ballot")) == sorted(EVIDENCE)
    for request in asked(rig, "ballot"):
        assert "caps flights" in request.last and "hall is shut" in request.last
        assert not any(name in request.transcript for name in EVIDENCE)
        assert "It fits." not in request.transcript


async def test_an_objection_that_most_ballots_refute_falls(rig):
    decision = await decide(rig, ballot=ballot("Oslo", ["Oslo"]))
    assert (decision.choice, decision.ruled_out) == ("Oslo", ("Lima",))
    assert "Objection refuted: Oslo" in rig.replies[-1]


async def test_a_tie_is_reported_as_one(rig):
    votes = {"analyst": ballot("Oslo"), "critic": ballot("Rome"), "writer": ballot("Lima")}
    decision = await decide(rig, stance=stance(), ballot=votes)
    assert decision.choice is None and "a tie between Oslo and Rome and Lima" in rig.replies[-1]


async def test_no_option_left_is_reported_as_that(rig):
    decision = await decide(
        rig, evidence="Oslo, Rome and Lima are full.", stance=stance("Oslo", "Rome", "Lima")
    )
    assert decision.choice is None and "every option was ruled out" in rig.replies[-1]


@pytest.mark.parametrize(("answer", "calls"), [("Hard to say.", 2), (Reply(status=401), 1)])
async def test_a_ballot_that_cannot_be_had_is_an_open_abstention(rig, answer, calls):
    votes = {"analyst": ballot("Rome"), "critic": answer, "writer": ballot("Rome")}
    decision = await decide(rig, ballot=votes)
    assert sum(request.agent == "critic" for request in asked(rig, "ballot")) == calls
    assert decision.votes["Rome"] == 2 and "Abstention: critic" in rig.replies[-1]


@pytest.mark.parametrize("answer", ["Hard to say.", Reply(status=401)])
async def test_a_post_whose_objections_cannot_be_had_is_named_in_the_verdict(rig, answer):
    await decide(rig, stance={"analyst": stance("Lima"), "critic": answer, "writer": stance()})
    assert rig.replies[-1].count("Not checked for objections") == 1
    assert "Not checked for objections: the post by critic" in rig.replies[-1]


async def test_an_objection_rests_on_what_was_posted(rig):
    evidence = {"analyst": "LIMA is too far.", "critic": "I know nothing.", "writer": "Hm."}
    decision = await decide(rig, evidence=evidence, stance=stance("lima", "Rome", favours="Lima"))
    [request] = asked(rig, "stance")
    assert request.system == "Your name is analyst."
    assert (decision.ruled_out, decision.evidence[0].favours) == (("Lima",), None)


async def test_options_are_proposed_blind_and_merged(rig):
    proposals = {
        "analyst": '{"options": ["Oslo", "Rome"]}',
        "critic": '```json\n{"options": ["rome", "Lima"]}\n```',
        "writer": '{"options": ["The Italian capital"]}',
    }
    merged = '{"options": ["Rome", "Oslo", "Lima", "Mars"]}'
    decision = await decide(rig, "Where do we meet?", proposal=proposals, merge=merged)
    assert decision.options == ("Rome", "Oslo", "Lima")
    assert not any("Oslo" in request.transcript for request in asked(rig, "proposal"))
    assert all("Rome; Oslo; Lima" in request.last for request in asked(rig, "evidence"))


@pytest.mark.parametrize(
    ("question", "settings", "cause"),
    [(QUESTION, {"max_turns": 3}, "need 4 turns"), ("Where? Options: Oslo", {}, "lists 1")],
)
async def test_a_panel_that_cannot_work_is_refused_before_any_call(rig, question, settings, cause):
    assert await decide(rig, question, settings) is None
    assert rig.model.requests == [] and cause in rig.notices[0]


async def test_only_the_evidence_and_the_verdict_count_as_turns(rig):
    assert (await decide(rig, settings={"max_turns": 4})).choice == "Rome"
    assert rig.notices == []


async def test_a_restart_during_the_ballots_repeats_no_evidence(rig):
    await rig.start(speaker="decide")
    rig.model.script = script(ballot=Reply([asyncio.Event()]))
    await rig.say(f"@panel {QUESTION}")
    await until(lambda: len(asked(rig, "ballot")) == 3 and len(rig.speakers) == 3)
    rig.model.script = script()
    await rig.restart()
    await rig.settled()
    assert rig.speakers == ["analyst", "critic", "writer", "manager"]
    assert [kind_of(request) for request in rig.model.requests].count("evidence") == 3


async def test_one_agent_addressed_simply_answers(rig):
    await rig.start(speaker="decide")
    assert await rig.ask("@writer hello") == ["writer"]
    assert len(rig.model.requests) == 1
