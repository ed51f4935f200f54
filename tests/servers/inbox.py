"""Stands in for the core, so that an adapter can be tested alone."""

import asyncio
from contextlib import asynccontextmanager

from panelist.core.adapter import Receipt
from panelist.core.chat.controls import CommandReply
from panelist.core.support.clock import now
from panelist.core.support.errors import StoreError
from panelist.core.team import Agent, Team


def team_of(*names, **settings):
    return Team(agents=[Agent(name=name, description=f"The {name}") for name in names], **settings)


class RecordingInbox:
    """An inbox that only records what it is given."""

    def __init__(self):
        self.team = team_of("analyst", "writer")
        self.messages = []
        """All that were received. Each is also in `live` or, if it was caught up, in `missed`."""
        self.live, self.missed = [], []
        self.events = []
        """Messages, edits, deletions and stops, in order: (kind, thread or person, id, ...)."""
        self.changed_messages = []
        self.questions = []
        """(message, person, question) of each "Ask the panel"."""
        self.commands = []
        self.reply = CommandReply("Done.")
        """What a command answers, or the exception that it raises."""
        self.command_may_end = asyncio.Event()
        self.command_may_end.set()
        self.values, self.rooms = {}, []
        self.since, self.catch_ups = now(), 0
        self.failures = 0
        """How many more calls of `receive` find the database locked."""

    @property
    def changes(self):
        return [event for event in self.events if event[0] != "received"]

    async def receive(self, message, *, live=True):
        if self.failures:
            self.failures -= 1
            raise StoreError("the database is locked")
        self.messages.append(message)
        (self.live if live else self.missed).append(message)
        self.events.append(("received", message.room.thread, message.id))
        return Receipt("history")

    async def changed(self, message):
        self.events.append(("edited", message.room.thread, message.id, message.text))
        self.changed_messages.append(message)

    async def retry_by_reaction(self, room, person, message_id):
        self.events.append(("retried", person.name, message_id))

    async def ask_about(self, message, person, question):
        self.questions.append((message, person, question))
        return self.reply

    async def deleted(self, room, message_id):
        self.events.append(("deleted", room.thread, message_id))

    async def stop_by_reaction(self, room, person, message_id):
        self.events.append(("stopped", person.name, message_id))

    async def command(self, room, person, line, fields=None):
        self.commands.append((room, person, line, fields))
        await self.command_may_end.wait()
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
        self.catch_ups += 1

    async def recent_rooms(self, platform):
        return self.rooms

    async def recall(self, key):
        return self.values.get(key)

    async def remember(self, key, value):
        self.values[key] = value
