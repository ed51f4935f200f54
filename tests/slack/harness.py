"""The real adapter on the loopback Slack, with an inbox that only records what it is given."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from panelist.core.adapter import Post, Receipt
from panelist.core.controls import CommandReply
from panelist.core.errors import StoreError
from panelist.core.messages import Room, now
from panelist.core.team import Agent, Persona, Team
from tests.servers.slack.workspace import TEAM
from tests.support import until

ANALYST = Persona("analyst", "Analyst", "🦊")


def team_of(*names, **settings):
    return Team(agents=[Agent(name=name, description=f"The {name}") for name in names], **settings)


class RecordingInbox:
    def __init__(self):
        self.team = team_of("analyst", "writer")
        self.messages, self.missed, self.changes, self.commands = [], [], [], []
        self.values, self.rooms = {}, []
        self.since, self.catch_ups = now(), 0
        self.broken = False
        self.reply = CommandReply("Done.")
        self.command_may_end = asyncio.Event()
        self.command_may_end.set()

    async def receive(self, message, *, live=True):
        if self.broken:
            raise StoreError("the disk is full")
        (self.messages if live else self.missed).append(message)
        return Receipt("history")

    async def edited(self, room, message_id, text):
        self.changes.append(("edited", room.thread, message_id, text))

    async def deleted(self, room, message_id):
        self.changes.append(("deleted", room.thread, message_id))

    async def stop_by_reaction(self, room, person, message_id):
        self.changes.append(("stopped", person.name, message_id))

    async def command(self, room, person, line, fields=None):
        self.commands.append((room, person, line, fields))
        await self.command_may_end.wait()
        return self.reply

    async def team_in(self, room):
        return self.team

    def admits(self, room):
        return not self.team.access.bars_room(room)

    @asynccontextmanager
    async def catching_up(self, platform):
        yield self.since
        self.catch_ups += 1

    async def recent_rooms(self, platform):
        return self.rooms

    async def recall(self, key):
        return self.values.get(key)

    async def remember(self, key, value):
        self.values[key] = value


@asynccontextmanager
async def opened(slack, inbox=None):
    """An adapter that can post, as in a worker process."""
    adapter = slack.adapter()
    try:
        await adapter.open(inbox or RecordingInbox())
        yield adapter
    finally:
        await adapter.close()


@asynccontextmanager
async def running(adapter):
    task = asyncio.create_task(adapter.listen())
    try:
        await until(lambda: adapter.ready or (task.done() and task.result()), 10)
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


@asynccontextmanager
async def listening(slack, inbox):
    """An adapter that is connected and has caught up."""
    before = inbox.catch_ups
    async with opened(slack, inbox) as adapter, running(adapter):
        await slack.connected()
        await until(lambda: inbox.catch_ups > before, 10)
        yield adapter


async def heard(slack, inbox, text, **how):
    """Say something, and return it as the core received it."""
    id = await slack.say(text, **how)
    return await until(lambda: next((m for m in inbox.messages if m.id == id), None), 10)


def room_of(slack, thread="", channel="general"):
    return Room("slack", TEAM, slack.id_of(channel), thread)


def post_of(slack, adapter, markdown, thread="", key="k1", persona=ANALYST, **fields):
    room = room_of(slack, thread)
    parts = adapter.render(markdown, room, persona, fields.get("people", {}))
    post = Post(room, key, persona, parts[0], markdown, count=len(parts))
    return replace(post, asker=slack.id_of("alice"), **fields)
