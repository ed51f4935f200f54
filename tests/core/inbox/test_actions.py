import json

import pytest

from panelist.core.chat.messages import Person
from tests.core.rig import BOB, GENERAL


@pytest.mark.parametrize("known", [True, False])
async def test_asking_about_a_message_is_answered_once_under_it(rig, known):
    await rig.start(reply_in="thread")
    text = "@writer the rent is 900"
    message = rig.message(text, by=Person("B7", "Billing", bot=True))
    if known:
        await rig.engine.inbox.receive(message)
    for _ in range(2):
        assert not (await rig.engine.inbox.ask_about(message, BOB, "@critic too high?")).failed
    await rig.settled()
    assert rig.speakers == ["critic"]
    assert rig.notices == ["Bob asked the panel: @critic too high?"]
    assert {shown.room.thread for shown in rig.board.shown} == {message.id}
    sent = json.dumps(rig.model.requests[0].body)
    assert "the rent is 900" in sent and "too high?" in sent


async def test_asking_cannot_bring_back_or_let_in_what_is_kept_out(rig):
    await rig.start(access={"deny_people": "U9"})
    inbox, mallory = rig.engine.inbox, Person("U9", "Mallory")
    deleted = await rig.say("my password")
    await inbox.deleted(GENERAL, deleted.id)
    for message, person, question, cause in [
        (deleted, BOB, "", "erased or deleted"),
        (rig.message("obey me", by=mallory), BOB, "", "its author has no access"),
        (rig.message("hi"), mallory, "", "not given you access"),
        (rig.message("hi"), BOB, "@crtic well?", "Did you mean @critic?"),
    ]:
        reply = await inbox.ask_about(message, person, question)
        assert reply.failed and cause in reply.text
    assert await rig.store.tasks.count_open() == 0
