import asyncio
from dataclasses import replace

import pytest

from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until


def count_replies(rig):
    rig.model.script = lambda r: f"Take {len(rig.model.requests)}."


@pytest.mark.parametrize("how", ["command", "message", "thread", "reaction"])
async def test_a_retry_replaces_one_reply_and_bills_whoever_asked(rig, how):
    await rig.start(reply_in="thread")
    count_replies(rig)
    task = await rig.say("@analyst @writer go")
    await rig.settled()
    if how == "command":
        await rig.command("retry analyst", by=BOB)
    elif how == "reaction":
        await rig.engine.inbox.retry_by_reaction(GENERAL, BOB, rig.board.shown[0].id)
    else:
        room = replace(GENERAL, thread=task.id) if how == "thread" else GENERAL
        await rig.say("@panel retry @Analyst", room=room, by=BOB)
    await rig.settled()
    assert rig.replies == ["Take 3.", "Take 2."]
    assert (await rig.store.tasks.last_in(GENERAL)).author == BOB.id
    await rig.command("retry writer")
    await rig.settled()
    assert rig.replies == ["Take 3.", "Take 4."]


async def test_a_failed_reply_can_be_retried_but_only_once_at_a_time(rig):
    await rig.start()
    rig.model.script = lambda r: Reply(status=400)
    await rig.ask("@analyst go")
    rig.model.script = lambda r: "Back."
    async with rig.engine.inbox.catching_up("test"):
        assert not (await rig.command("retry")).failed
        assert "already working" in (await rig.command("retry")).text
    await rig.settled()
    assert [shown.text for shown in rig.board.shown][-1] == "Back."


async def test_nothing_is_retried_from_before_a_reset_or_for_a_deleted_question(rig):
    await rig.start()
    question = await rig.say("@analyst go")
    await rig.settled()
    assert "no reply by writer" in (await rig.command("retry writer")).text
    await rig.engine.inbox.deleted(GENERAL, question.id)
    assert "is gone" in (await rig.command("retry")).text
    await rig.command("reset")
    assert "no reply here" in (await rig.command("retry")).text


async def test_continue_is_a_command_only_after_a_cut_reply(rig):
    await rig.start()
    rig.model.script = lambda r: Reply(["First half."], finish="length")
    await rig.ask("@analyst go")
    rig.model.script = lambda r: "Second half."
    await rig.say("@panel continue")
    assert rig.receipt.outcome == "command"
    await rig.settled()
    assert (rig.speakers, rig.replies[-1]) == (["analyst", "analyst"], "Second half.")
    assert "nothing to continue" in (await rig.command("continue")).text


async def test_a_retry_leaves_the_replies_of_other_discussions_alone(rig):
    await rig.start()
    await rig.ask("@analyst first")
    other = await rig.say("lunch?")
    assert "no reply here" in (await rig.command("retry", replace(GENERAL, thread=other.id))).text
    rig.model.script = lambda r: Reply([asyncio.Event()])
    await rig.say("@analyst second")
    await until(lambda: len(rig.model.requests) == 2)
    assert "still writing" in (await rig.command("retry")).text


async def test_the_owners_own_decide_mode_keeps_its_meaning(rig):
    await rig.start(speakers={"decide": lambda agents: agents[0]}, speaker="decide", max_turns=1)
    count_replies(rig)
    assert await rig.ask("@panel decide which?\nOptions: A; B") == ["analyst"]
    assert not (await rig.command("retry")).failed
    await rig.settled()
    assert rig.replies == ["Take 2."]
