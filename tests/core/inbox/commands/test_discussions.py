import asyncio

import pytest

from panelist.core.chat.messages import Room
from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until


@pytest.mark.parametrize("how", ["command", "thread", "reaction", "deletion"])
async def test_stopping_cancels_the_model_call(rig, how):
    rig.board.preview_interval = 0
    await rig.start(reply_in="thread")
    rig.model.script = lambda r: Reply(["So far. ", asyncio.Event()])
    task = await rig.say("@analyst @writer go")
    await until(lambda: rig.replies)
    inbox = rig.engine.inbox
    if how == "command":
        await rig.say("@critic queued")
        assert (await rig.command("stop")).public
    elif how == "thread":
        await rig.say("@panel stop", room=Room("test", "W", "general", task.id))
    elif how == "reaction":
        await inbox.stop_by_reaction(GENERAL, BOB, task.id)
    else:
        await inbox.deleted(GENERAL, task.id)
    await rig.settled()
    await until(lambda: rig.model.requests[0].cancelled)
    assert (len(rig.model.requests), rig.replies) == (1, ["So far.\n\n(stopped)"])
    rig.model.script = lambda r: "Back."
    assert await rig.ask("@writer hi") == ["writer"]


async def test_a_summary_is_posted(rig):
    await rig.start()
    await rig.say("we go with plan B")
    rig.model.script = lambda r: "Decisions: plan B"
    await rig.command("summary")
    await rig.settled()
    assert rig.replies == ["Decisions: plan B"]
    assert "plan B" in rig.model.requests[0].last and "Open questions" in rig.model.requests[0].last
