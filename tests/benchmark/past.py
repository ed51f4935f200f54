"""Fills the benchmark's room with every row that earlier discussions would have left."""

from dataclasses import replace

from panelist.core.chat.messages import Message
from panelist.core.store import Store
from panelist.core.store.parts import StoredPart
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.turns import Turn
from panelist.core.support.clock import SECOND, now
from tests.benchmark import workload
from tests.benchmark.subjects.run_panelist import ALICE, ROOM


async def fill(database, messages):
    """One task a minute until an hour ago, each with a reply from every agent."""
    store = await Store.open(database)
    tasks = messages // (1 + len(workload.AGENTS))
    try:
        async with store.db.transaction(ROOM.key):
            await store.rooms.ensure(ROOM, seen=True)
            for number in range(tasks):
                at = now() - (tasks - number + 60) * 60 * SECOND
                await _discussion(store, number, at)
            await store.rooms.heard(ROOM, at + SECOND, at, "", addressed=True)
    finally:
        await store.close()


async def _discussion(store, number, at):
    message = Message(ROOM, f"past-{number}", ALICE, workload.task(number), sent_at=at)
    task = Task(new_id(), ROOM, ROOM, message.id, ALICE.id, sent_at=at, created_at=at)
    await store.history.add(message, "person", at)
    await store.tasks.add(task)
    await store.tasks.end(task, "everyone has spoken")
    for index, name in enumerate(workload.AGENTS):
        text = workload.prose(f"past {number} {name}", workload.REPLY_CHARACTERS)
        turn = Turn(new_id(), task.id, ROOM, ROOM, "reply", agent=name, position=at + 1 + index)
        turn = replace(
            turn, state="written", text=text, delivery="done", created_at=at, ended_at=at
        )
        await store.turns.add(turn)
        await store.history.add_turn(turn)
        await store.parts.save(turn, StoredPart(0, "posted", f"past-{number}-{name}", since=at))
