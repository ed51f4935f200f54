"""The adapter against simcord, a model of Discord that was written elsewhere.

simcord has no sockets. It feeds discord.py's parsers directly, so the adapter's one HTTP call and
its connection loop are swapped for simcord's; everything above them is the product's.
"""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import unquote

import discord
import simcord
from discord.http import Route

from panelist.adapters.discord.adapter import DiscordAdapter
from panelist.adapters.discord.connection import Client
from panelist.core.chat.controls import CommandReply, Field, Form, Select
from panelist.core.chat.posts import Part, Post
from tests.adapters.discord.rig import ANALYST, WRITER
from tests.servers.inbox import RecordingInbox
from tests.support import until


@asynccontextmanager
async def simulated():
    events = asyncio.Queue()
    client = Client(lambda *event: events.put_nowait(event), shard_count=1)
    adapter = DiscordAdapter("simcord.fake.token")

    async def exchange(method, path, body, query, file):
        try:
            route = Route(method, unquote(path))
            return 200, {}, await client.http.request(route, json=body, params=dict(query))
        except discord.HTTPException as error:
            return error.status, {}, {"code": error.code, "message": error.text}

    async def run(listener):
        adapter._directory.client = client
        while True:
            listener(*await events.get())

    adapter.rest.exchange, adapter.connection.run = exchange, run
    async with simcord.run(client) as env:
        guild = env.create_guild()
        channel = guild.create_text_channel("general")
        alice = guild.add_member(env.create_user("alice"))
        await adapter.open(RecordingInbox())
        listening = asyncio.create_task(adapter.listen())
        await until(lambda: "writer" in str(adapter.inbox.values))
        yield adapter, guild, channel, alice
        listening.cancel()
        with suppress(asyncio.CancelledError):
            await listening


def in_simcord(test):
    """simcord must start and end in the test's own task, which rules out a fixture."""

    async def run():
        async with simulated() as parts:
            await test(*parts)

    return run


@in_simcord
async def test_a_role_mention_comes_in_and_personas_go_out(adapter, guild, channel, alice):
    await alice.send(channel, f"{guild.roles['analyst'].mention} what of Q3?")
    (task,) = await until(lambda: adapter.inbox.messages)
    assert (task.author.name, task.typed) == ("alice", "@analyst what of Q3?")

    first = Post(task.room, "one", ANALYST, Part("Up, @everyone"), "Up")
    await adapter.activity(task.room, task.id, None)
    await adapter.finish(first, await adapter.preview(first, None))
    await adapter.post(Post(task.room, "two", WRITER, Part("Agreed")))
    await adapter.post(Post(task.room, "three", None, Part("That is all")))
    await alice.send(channel, "thanks")

    shown = channel.history()[1:4]
    assert [(m.author.name, m.content) for m in shown[:2]] == [
        ("analyst", "Up, @everyone"),
        ("writer", "Agreed"),
    ]
    assert shown[2].author == guild.me
    assert not any(m.mention_everyone for m in shown)
    await until(lambda: adapter.inbox.messages[-1].text == "thanks")
    assert len(adapter.inbox.messages) == 2


@in_simcord
async def test_commands_menus_and_forms(adapter, guild, channel, alice):
    inbox = adapter.inbox
    inbox.reply = CommandReply("menu", menu=(Select("Mode", "speaker", ("random", "debate"), ()),))
    menu = await alice.slash(channel, "panel speaker", mode="priority")
    await until(lambda: menu.response)
    assert menu.ephemeral

    inbox.reply = CommandReply("type it", form=Form("Add", "agent add", (Field("name", "Name"),)))
    opened = await alice.select(menu.response, ["debate"])
    await until(lambda: opened.modal)

    inbox.reply = CommandReply("added", public=True)
    sent = await alice.submit_modal(opened, {"name": "critic"})
    await until(lambda: sent.response)
    assert channel.last_message.content == "added"
    assert [command[2:] for command in inbox.commands] == [
        ("speaker priority", None),
        ("speaker debate", None),
        ("agent add", {"name": "critic"}),
    ]
