from unittest.mock import AsyncMock

import pytest

from panelist.core.chat.messages import Room
from panelist.core.inbox.enqueue import TaskQueue, TaskRequest
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.team import Team
from tests.core.rig import ALICE, GENERAL, Board


async def test_a_repeated_key_makes_one_task_in_each_room(store):
    wake = AsyncMock()
    queue = TaskQueue(store, {"test": Board()}, wake, BackgroundCalls())
    team = Team(agents=[{"name": "analyst"}])

    async def enqueue(key, room=GENERAL):
        request = TaskRequest(origin="command", room=room, author=ALICE, key=key)
        async with store.db.transaction(room.key):
            await store.rooms.ensure(room)
            return (await queue.enqueue(request, team)).id

    assert await enqueue("monday") == await enqueue("monday")
    await enqueue("tuesday")
    await enqueue("monday", Room("test", "W", "other"))
    await enqueue("")
    await enqueue("")
    assert await store.tasks.count_open() == wake.await_count == 5


@pytest.mark.parametrize("limit", ["tasks_per_minute", "room_queue", "total_queue"])
async def test_messages_and_commands_meet_the_same_limits(rig, limit):
    await rig.start(limits={limit: 1})
    async with rig.engine.inbox.catching_up("test"):
        await rig.say("@analyst first")
        await rig.say("@critic second")
        assert rig.receipt.outcome == "refused" and f"limits.{limit}" in rig.receipt.reason
        summary = await rig.command("summary")
        assert summary.failed and summary.text == rig.receipt.reason
    await rig.settled()
    assert rig.speakers == ["analyst"]


async def test_a_task_with_no_message_on_the_platform_is_answered_in_the_channel(rig):
    await rig.start(reply_in="thread")
    inbox = rig.engine.inbox
    request = TaskRequest(
        origin="schedule", room=GENERAL, author=ALICE, key="k", agents=("writer",)
    )
    for _ in range(2):
        async with rig.store.db.transaction(GENERAL.key):
            await rig.store.rooms.ensure(GENERAL)
            await inbox.queue.enqueue_unposted(request, rig.engine.team, "sum up the week")
    await rig.settled()
    assert [(shown.name, shown.room) for shown in rig.board.shown] == [("writer", GENERAL)]
    assert "sum up the week" in rig.model.requests[0].last
