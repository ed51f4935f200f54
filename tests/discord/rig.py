"""The real adapter on the loopback Discord, with an inbox that only records."""

import asyncio
from contextlib import asynccontextmanager, suppress
from itertools import count

from panelist.core.adapter import Part, Post, Receipt
from panelist.core.controls import CommandReply
from panelist.core.errors import StoreError
from panelist.core.messages import Room, now
from panelist.core.team import Agent, Persona, Team
from tests.support import until

ANALYST = Persona("analyst", "analyst", "🦊")
WRITER = Persona("writer", "writer", "🦉")
_keys = count()


def team_of(*names, **settings):
    return Team(agents=[Agent(name=name) for name in names], **settings)


class RecordingInbox:
    def __init__(self):
        self.team = team_of("analyst", "writer")
        self.events = []
        self.messages = []
        self.missed = []
        """The ids of the messages that came by catching up."""
        self.commands = []
        self.reply = CommandReply("done")
        self.values = {}
        self.rooms = []
        self.since = now()
        self.caught_up = 0
        self.failures = 0
        """How many more calls of `receive` find the database locked."""
        self.gate = asyncio.Event()
        self.gate.set()

    async def receive(self, message, *, live=True):
        if self.failures:
            self.failures -= 1
            raise StoreError("the database is locked")
        self.messages.append(message)
        self.events.append(("receive", message.id))
        self.missed += [] if live else [message.id]
        return Receipt("history")

    async def edited(self, room, message_id, text):
        self.events.append(("edited", message_id, text))

    async def deleted(self, room, message_id):
        self.events.append(("deleted", message_id))

    async def stop_by_reaction(self, room, person, message_id):
        self.events.append(("stop", message_id, person.name))

    async def command(self, room, person, line, fields=None):
        self.commands.append((room, person, line, fields))
        await self.gate.wait()
        if isinstance(self.reply, Exception):
            raise self.reply
        return self.reply

    async def team_in(self, room):
        return self.team

    def admits(self, room):
        return self.team.access.bars_room(room) is None

    @asynccontextmanager
    async def catching_up(self, platform):
        yield self.since
        self.caught_up += 1

    async def recent_rooms(self, platform):
        return self.rooms

    async def recall(self, key):
        return self.values.get(key)

    async def remember(self, key, value):
        self.values[key] = value


class Rig:
    def __init__(self, server):
        self.server = server
        self.inbox = RecordingInbox()
        self.listening = None
        self._adapters = []

    async def open(self, **options):
        """Another adapter, as a worker process would have: no connection and no cache."""
        self._adapters.append(adapter := self.server.adapter(**options))
        adapter.gateway.pace.gap = 0
        await adapter.open(self.inbox)
        return adapter

    async def listen(self, **options):
        adapter, before = await self.open(**options), self.inbox.caught_up
        self.listening = asyncio.create_task(adapter.listen())
        await until(lambda: self.inbox.caught_up > before or self.listening.done())
        return adapter

    async def hang_up(self):
        if self.listening and not self.listening.done():
            self.listening.cancel()
            with suppress(asyncio.CancelledError):
                await self.listening

    async def close(self):
        await self.hang_up()
        for adapter in self._adapters:
            await adapter.close()

    def room(self, channel="general", thread=""):
        guild = "" if channel == "dm" else self.server.world.guild_id
        return Room("discord", guild, self.server.channel(channel).id, thread)

    def post(self, text, persona=ANALYST, *, room=None, file="", **more):
        part = Part(text, file)
        return Post(room or self.room(), f"key{next(_keys)}", persona, part, text, **more)

    def shown(self, channel="general"):
        return [(message.name, message.text) for message in self.server.seen(channel)]

    async def heard(self, text, **how):
        """Say something, and return it as the inbox got it."""
        id = await self.server.say(text, **how)
        return await until(lambda: next((m for m in self.inbox.messages if m.id == id), None))

    async def readable(self):
        """Wait until history shows all our posts."""
        await asyncio.sleep(self.server.world.quirks.read_lag)
