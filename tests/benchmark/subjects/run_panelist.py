"""Panelist as the peers are run: the whole engine on a SQLite file, with no chat platform."""

import asyncio
from contextlib import nullcontext
from itertools import count

import psutil

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.team import Team
from tests.benchmark import workload
from tests.benchmark.subjects import job as jobs
from tests.benchmark.subjects.sampler import sampled

ROOM = Room("benchmark", "workspace", "general")
ALICE = Person("U1", "Alice")


class Nowhere(Adapter):
    """Not `local`, so access lists and rate limits are checked as they are for Slack."""

    platform = ROOM.platform

    def __init__(self):
        self._ids = count()

    async def post(self, post):
        return f"post-{next(self._ids)}"


async def main(job):
    store = await Store.open(job.get("database", "panelist.db"))
    engine = Engine(store, Team(**workload.team(job["url"], defaults=job.get("defaults", {}))))
    await engine.prepare()
    await engine.attach(Nowhere())
    ids = count()

    async def say(text):
        turns = await engine.ask(Message(ROOM, f"said-{next(ids)}", ALICE, text))
        assert {(turn.state, turn.delivery) for turn in turns} == {("written", "done")}, turns

    try:
        if job.get("profile"):  # the first call's imports are no part of it
            await say(workload.task(0))
        with sampled() if job.get("profile") else nullcontext() as profile:
            result = await jobs.converse(job, say) | {"profile": profile}
        jobs.report({**result, "memory": psutil.Process().memory_info().rss})
        if "afterwards" in job:
            await say(job["afterwards"])
    finally:
        await engine.close()
        await store.close()


if __name__ == "__main__":
    asyncio.run(main(jobs.read()))
