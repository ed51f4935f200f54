"""A reply shows once, whichever of its writes to the database is interrupted, and however.

The chaos run meets these moments by chance. Here each of them is tried in turn.
"""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from panelist.core.chat.messages import Message, Person, Room
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.support.errors import StoreError
from panelist.core.team import Team
from tests.chaos.oracle import attributed, unfinished
from tests.servers.discord import DiscordServer
from tests.servers.model import ModelServer, Reply
from tests.servers.slack import SlackServer
from tests.servers.slack.workspace import TEAM as WORKSPACE
from tests.support import until

pytestmark = pytest.mark.slow

HALVES = "This is the first half of the reply. ", "This is the second."


class Trial:
    """One task, on a platform and a database of its own. Its writes are numbered from 1."""

    def __init__(self, server, team, interruption="", write=0, committed=False):
        self.server, self.team = server, team
        self.interruption, self.moment = interruption, (write, committed)
        self.writes = 0
        self.hung = False
        self.process = AsyncExitStack()

    async def run(self, database, platform_fault):
        """Return what the room shows at the end."""
        self.store = await Store.open(database)
        async with AsyncExitStack() as stack, self.server, self.process:
            stack.push_async_callback(self.store.close)
            await self._start()
            if platform_fault:
                self.server.fail_next(platform_fault)
            async with self.engine.inbox.catching_up(self.server.name):  # This holds the task back.
                await self.engine.inbox.receive(await self._ask())
                self._watch_writes()
            await until(self._is_over)
        return [(*attributed(message), unfinished(message)) for message in self.server.seen()]

    async def _start(self):
        self.engine, adapter = Engine(self.store, self.team), self.server.adapter()
        self.process.push_async_callback(adapter.close)
        self.process.push_async_callback(self.engine.close, grace=0)
        await self.engine.prepare()
        await self.engine.attach(adapter)
        async with self.engine.inbox.catching_up(self.server.name):
            pass

    async def _ask(self):
        server, text = self.server, "@analyst go"
        workspace = WORKSPACE if server.name == "slack" else server.world.guild_id
        room = Room(server.name, workspace, server.id_of("general"))
        return Message(room, await server.say(text), Person(server.id_of("alice"), "alice"), text)

    async def _is_over(self):
        if self.hung:
            self.hung = False
            await self.process.aclose()
            await self._start()
        return not await self.store.tasks.busy_rooms(self.server.name)

    def _watch_writes(self):
        transaction, writers = self.store.db.transaction, set()

        @asynccontextmanager
        async def interruptible(lock, **how):
            task = asyncio.current_task()
            if task in writers:  # This is part of a write that has been counted.
                async with transaction(lock, **how):
                    yield
                return
            self.writes = number = self.writes + 1
            await self._reach(number, committed=False)
            writers.add(task)
            try:
                async with transaction(lock, **how):
                    yield
            finally:
                writers.remove(task)
            await self._reach(number, committed=True)

        self.store.db.transaction = interruptible

    async def _reach(self, write, committed):
        if (write, committed) != self.moment:
            return
        if self.interruption == "error":
            raise StoreError("the connection was lost")
        self.hung = True
        await asyncio.Future()


@pytest.mark.parametrize("interruption", ["error", "crash"])
@pytest.mark.parametrize("platform_fault", ["", "drop-stored"])
@pytest.mark.parametrize("platform", [SlackServer, DiscordServer])
async def test_a_streamed_reply_shows_once(tmp_path, platform, platform_fault, interruption):
    async with ModelServer(lambda request: Reply([HALVES[0], 1.5, HALVES[1]])) as model:
        defaults = {"model": "openai/scripted", "api_base": model.url}
        team = Team(agents=[{"name": "analyst"}], defaults=defaults)
        clean = Trial(platform(rate_limits=False), team)
        expected = await clean.run(tmp_path / "clean.db", platform_fault)
        assert expected == [("analyst", "".join(HALVES), False)]
        assert clean.writes > 3

        moments = [(n + 1, committed) for n in range(clean.writes) for committed in (False, True)]
        trials = [
            Trial(platform(rate_limits=False), team, interruption, *moment) for moment in moments
        ]
        shown = await asyncio.gather(
            *(trial.run(tmp_path / f"{n}.db", platform_fault) for n, trial in enumerate(trials))
        )
    assert dict(zip(moments, shown, strict=True)) == dict.fromkeys(moments, expected)
