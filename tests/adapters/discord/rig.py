"""The real adapter on the loopback Discord, with an inbox that only records."""

import asyncio
from contextlib import suppress
from itertools import count

from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Part, Persona, Post
from tests.servers.inbox import RecordingInbox
from tests.support import until

ANALYST = Persona("analyst", "analyst", "🦊")
WRITER = Persona("writer", "writer", "🦉")
_keys = count()


class Rig:
    def __init__(self, server):
        self.server = server
        self.inbox = RecordingInbox()
        self.listening = None
        self._adapters = []

    async def open(self, **options):
        """Open another adapter without a connection or a cache, like that of a worker process."""
        self._adapters.append(adapter := self.server.adapter(**options))
        adapter.connection.pace.gap = 0
        await adapter.open(self.inbox)
        return adapter

    async def listen(self, **options):
        adapter, before = await self.open(**options), self.inbox.catch_ups
        self.listening = asyncio.create_task(adapter.listen())
        await until(lambda: self.inbox.catch_ups > before or self.listening.done())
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
