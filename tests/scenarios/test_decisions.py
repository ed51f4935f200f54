"""A decision with people on the panel, through each platform's own buttons and forms."""

import pytest

from tests.core.speakers.decide.panel import kind_of, script
from tests.support import until

pytestmark = pytest.mark.slow
# Discord's slash commands take only one line.
QUESTION = "Where do we meet? Options: Oslo; Rome; Lima Vote: 10m Review: 30d"


async def add_fact(chat, invitation, fact, by):
    opened = await chat.server.press(invitation.id, "Add what you know", by=by)
    await chat.gateway.restart()
    await chat.server.connected()
    if chat.on_slack:
        assert await chat.server.submit({"note": fact}, by=by) == {}
    else:
        place = invitation.thread or chat.channel
        assert not (await chat.server.submit(opened, {"note": fact}, by=by, channel=place)).public


def with_buttons(chat):
    return until(lambda: next((message for message in chat.seen if message.buttons), None))


@pytest.mark.parametrize("asked_by", ["command", "message"])
async def test_people_vote_in_secret_across_a_restart_and_review_later(stage, clock, asked_by):
    chat, press = stage.chat(), stage.server.press
    stage.model.script = script()
    await stage.start()
    if asked_by == "command":
        assert (await chat.slash(f"decide {QUESTION}")).public
        place = ""
    else:
        place = chat.where(await chat.say(f"@panel decide {QUESTION}"))
    invitation = await with_buttons(chat)
    assert invitation.buttons == ["1. Oslo", "2. Rome", "3. Lima", "Add what you know"]
    assert sorted(chat.speakers) == ["analyst", "critic", "writer"]

    assert not (await press(invitation.id, "3. Lima", by="bob")).public
    await add_fact(chat, invitation, "Trains to Oslo are on strike.", by="bob")
    for person in ("bob", "carol"):
        sealed = await press(invitation.id, "1. Oslo", by=person)
        assert ("sealed" in sealed.text, sealed.public) == (True, False)
    assert "strike" not in str(chat.seen) + str(stage.model.requests)

    clock.advance(minutes=11)
    verdict = await until(lambda: dict(chat.said).get("manager"))
    assert all(words in verdict for words in ("Rome: 3", "Oslo: 2", "on strike"))
    assert "bob" not in verdict
    assert {reply.thread for reply in chat.replies} == {place}
    ballots = [request.last for request in stage.model.requests if kind_of(request) == "ballot"]
    assert ["on strike" in ballot for ballot in ballots] == [True] * 3
    await until(lambda: not any(message.buttons for message in chat.seen))

    clock.advance(days=31)
    await press((await with_buttons(chat)).id, "2. Rome", by="carol")
    await chat.notice("Right in the end: Rome")
    assert "right in 1 of 1" in (await chat.slash("decisions")).text
    assert "Rome" not in (await stage.chat().slash("decisions")).text
