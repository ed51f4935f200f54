"""The real adapter on the loopback Slack, with an inbox that only records what it is given."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Persona, Post
from tests.servers.inbox import RecordingInbox
from tests.servers.slack.workspace import TEAM
from tests.support import until

ANALYST = Persona("analyst", "Analyst", "🦊")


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
        await until(lambda: adapter.ready or (task.done() and task.result()))
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


@asynccontextmanager
async def listening(slack, inbox):
    """An adapter that is connected and has caught up."""
    async with opened(slack, inbox) as adapter, running(adapter):
        await slack.connected()
        await until(lambda: adapter.caught_up)
        yield adapter


async def heard(slack, inbox, text, **how):
    """Say something, and return it as the core received it."""
    id = await slack.say(text, **how)
    return await until(lambda: next((m for m in inbox.live if m.id == id), None))


def room_of(slack, thread="", channel="general"):
    return Room("slack", TEAM, slack.id_of(channel), thread)


def post_of(slack, adapter, markdown, thread="", key="k1", persona=ANALYST, **fields):
    room = room_of(slack, thread)
    parts = adapter.render(markdown, room, persona, fields.get("people", {}))
    post = Post(room, key, persona, parts[0], markdown, count=len(parts))
    return replace(post, asker=slack.id_of("alice"), **fields)
