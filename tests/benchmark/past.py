"""Fills a room with every row that earlier discussions would have left."""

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
    """Give the benchmark's room this many messages."""
    store = await Store.open(database)
    try:
        await add_discussions(store, ROOM, messages // (1 + len(workload.AGENTS)))
    finally:
        await store.close()


async def add_discussions(store, room, count, *, in_threads=False):
    """One task a minute until an hour ago, each with a reply from every agent."""
    async with store.db.transaction(room.key):
        await store.rooms.ensure(room, seen=True)
        for number in range(count):
            at = now() - (count - number + 60) * 60 * SECOND
            await _discussion(store, room, number, at, in_threads)
        await store.rooms.heard(room, at + SECOND, at, "", addressed=True)


async def _discussion(store, room, number, at, in_thread):
    message = Message(room, f"past-{number}", ALICE, workload.task(number), sent_at=at)
    place = replace(room, thread=message.id) if in_thread else room
    task = Task(new_id(), room, place, message.id, ALICE.id, sent_at=at, created_at=at)
    await store.history.add(message, "person", at)
    if in_thread:
        await store.rooms.ensure(place, seen=True, public=True)
        await store.rooms.heard(room, at, at, "", addressed=True)
        await store.rooms.reserve(room, place, len(workload.AGENTS))
    await store.tasks.add(task)
    await store.tasks.end(task, "everyone has spoken")
    for index, name in enumerate(workload.AGENTS):
        text = workload.prose(f"past {number} {name}", workload.REPLY_CHARACTERS)
        turn = Turn(new_id(), task.id, room, place, "reply", agent=name, position=at + 1 + index)
        turn = replace(
            turn, state="written", text=text, delivery="done", created_at=at, ended_at=at
        )
        await store.turns.add(turn)
        await store.history.add_turn(turn)
        await store.parts.save(turn, StoredPart(0, "posted", f"past-{number}-{name}", since=at))
