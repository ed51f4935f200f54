"""`decide`, the room's sealed vote, and the review."""

from dataclasses import replace

import pytest

from tests.core.rig import ALICE, BOB, GENERAL
from tests.core.speakers.decide.panel import QUESTION, asked, ballot, script
from tests.support import until


@pytest.fixture(autouse=True)
def quick_dates(monkeypatch):
    monkeypatch.setattr("panelist.core.inbox.decision_dates.LOOK_SECONDS", 0.02)


async def decide(rig, lines="", **answers):
    await rig.start()
    rig.model.script = script(**answers)
    assert not (await rig.command(f"decide {QUESTION}\n{lines}")).failed
    await rig.settled()


def buttons_of(shown):
    return {button.label: button.command for button in shown.buttons}


async def test_the_command_decides_one_question_and_leaves_the_mode(rig):
    await decide(rig)
    assert rig.replies[-1].startswith("**Decision: Rome**")
    assert "round-robin" in (await rig.command("speaker")).text


async def test_as_a_message_it_is_a_decision_only_with_options_and_gets_its_thread(rig):
    await rig.start(reply_in="thread")
    rig.model.script = script()
    await rig.ask("@panel decide what to have for lunch")
    assert (await rig.store.tasks.last_in(GENERAL)).mode == "round-robin"
    message = await rig.say(f"@panel decide {QUESTION}")
    await rig.settled()
    verdict = rig.board.shown[-1]
    assert (verdict.text.startswith("**Decision: Rome**"), verdict.room.thread) == (
        True,
        message.id,
    )


async def test_people_vote_in_secret_and_are_counted_apart(rig, clock):
    await decide(rig, "Vote: 10m")
    invitation = rig.board.shown[-1]
    buttons = buttons_of(invitation)
    await rig.command(buttons["2. Rome"], by=BOB)
    await rig.restart()
    for person in (ALICE, BOB):
        assert not (await rig.command(buttons["1. Oslo"], by=person)).public
    form = (await rig.command(buttons["Add what you know"], by=BOB)).form
    await rig.command(form.command, by=BOB, fields={"note": "Rome has a strike."})
    assert (await rig.command(buttons["1. Oslo"], room=replace(GENERAL, channel="x"))).failed

    assert await rig.ask("@writer meanwhile") == ["writer"]
    assert asked(rig, "ballot") == [] and "No decision" in (await rig.command("decisions")).text
    assert "strike" not in str(rig.board.shown) + str(rig.model.requests)

    clock.advance(minutes=11)
    await until(lambda: "manager" in rig.speakers and "closed" in invitation.text)
    verdict = rig.replies[-1]
    assert "Agents' votes: Rome: 3" in verdict and "counted apart: Oslo: 2" in verdict
    assert "strike" in verdict and "Bob" not in verdict and invitation.buttons == ()
    assert all("strike" in r.last and "Oslo: 2" not in r.last for r in asked(rig, "ballot"))
    assert "closed" in (await rig.command(buttons["1. Oslo"])).text


async def test_a_review_scores_each_agent(rig, clock):
    votes = {"analyst": ballot("Rome"), "critic": ballot("Rome"), "writer": ballot("Oslo")}
    await decide(rig, "Review: 30d", ballot=votes)
    clock.advance(days=31)
    [review] = await until(lambda: [shown for shown in rig.board.shown if shown.buttons])
    await rig.command(buttons_of(review)["2. Rome"])
    await until(lambda: "Right in the end: Rome" in review.text)
    record = (await rig.command("decisions")).text
    assert (
        "analyst: votes 1; right in 1 of 1 reviewed; the pooled evidence changed 1 of 1" in record
    )
    assert "writer: votes 1; right in 0 of 1 reviewed; the pooled evidence changed 0 of 1" in record
    elsewhere = await rig.command("decisions", room=replace(GENERAL, channel="other"))
    assert "Rome" not in elsewhere.text
