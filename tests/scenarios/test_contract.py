"""What the core relies on in every adapter, as `core/adapter.py` states it."""

import asyncio
import io
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import count

import pytest

from panelist.adapters.python.local import PythonAdapter
from panelist.adapters.terminal.adapter import TerminalAdapter
from panelist.adapters.terminal.screen import Screen
from panelist.adapters.web.adapter import WebAdapter
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Post
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.support.clock import now
from panelist.core.team import Agent, Team
from tests.chaos.oracle import attributed, unfinished
from tests.servers.discord import DiscordServer
from tests.servers.slack import SlackServer
from tests.servers.slack.workspace import TEAM as WORKSPACE

TEAM = Team(agents=[Agent(name="analyst"), Agent(name="writer")])
ANALYST, WRITER = (agent.persona for agent in TEAM.agents)
REMOTE = [
    f"{platform}-{quirks}"
    for platform in ("slack", "discord", "discord-dm")
    for quirks in ("harsh", "kind")
]
PREVIEWING = [*REMOTE, "terminal"]
_keys = count()


class Subject:
    """An open adapter, one of its rooms, and `shown()`: (agent, text, finished) of each message."""

    asker = ""

    def __init__(self, engine, stack):
        self.engine, self.stack = engine, stack

    async def open(self, adapter):
        self.stack.push_async_callback(adapter.close)
        await self.engine.attach(adapter)
        self.adapter = adapter

    def post(self, text, persona=ANALYST, key=None):
        (part,) = self.adapter.render(text, self.room, persona, {})
        return Post(self.room, key or f"key-{next(_keys)}", persona, part, text, asker=self.asker)

    async def preview(self, post, text, message_id=None):
        draft = replace(post, part=replace(post.part, text=""), markdown=text)
        return await self.adapter.preview(draft, message_id)


class Remote(Subject):
    async def start(self, name):
        kind = SlackServer if name.startswith("slack") else DiscordServer
        self.server = server = kind(harsh=name.endswith("harsh"), rate_limits=False)
        await self.stack.enter_async_context(server)
        self.channel, self.asker = "dm" if "-dm-" in name else "general", server.id_of("alice")
        first = await server.say("a task", channel=self.channel)
        if kind is SlackServer:
            self.room = Room("slack", WORKSPACE, server.id_of("general"), first)
        else:
            guild = "" if self.channel == "dm" else server.world.guild_id
            self.room = Room("discord", guild, server.channel(self.channel).id)
        await self.restart()

    async def restart(self):
        """Go on as another process would: with the same database and nothing in memory."""
        await self.open(self.server.adapter())

    async def find(self, post, since, known=()):
        await asyncio.sleep(self.adapter.settle / 2)
        return await self.adapter.find(post, since, frozenset(known))

    def shown(self):
        return [(*attributed(m), not unfinished(m)) for m in self.server.seen(self.channel)]


class Terminal(Subject):
    async def start(self, name):
        self.room, self.out = Room(name, "", "main"), io.StringIO()
        await self.open(TerminalAdapter(name, Screen(self.out, self.out), stream=True))

    def shown(self):
        *whole, growing = self.out.getvalue().replace("\n\n", "\n").split("\n")
        lines = [(line, True) for line in whole] + [(growing, False)] * bool(growing)
        return [(*line.rpartition(": ")[::2], finished) for line, finished in lines]


class Web(Subject):
    """Its page draws itself from the store, so a bare post shows nothing."""

    async def start(self, name):
        self.room = Room(name, "", "main")
        await self.open(WebAdapter(self.engine.store))


class Python(Subject):
    """It shows nothing: its caller reads the turns from the store."""

    async def start(self, name):
        self.room = Room(name, "", "main")
        await self.open(PythonAdapter())


@pytest.fixture
async def subject(request):
    async with AsyncExitStack() as stack:
        store = await Store.open(":memory:")
        stack.push_async_callback(store.close)
        engine = Engine(store, TEAM)
        stack.push_async_callback(engine.close, 0)
        kind = {"terminal": Terminal, "web": Web, "python": Python}.get(request.param, Remote)
        made = kind(engine, stack)
        await made.start(request.param)
        yield made


def over(names):
    return pytest.mark.parametrize("subject", names, indirect=True)


@over([*PREVIEWING, "python", "web"])
async def test_each_post_gets_its_own_id_and_one_never_tried_is_not_found(subject):
    since = now()
    ids = [await subject.adapter.post(subject.post("The same words.")) for _ in range(2)]
    assert all(ids)
    assert ids[0] != ids[1]
    assert await subject.adapter.find(subject.post("Other words."), since, frozenset(ids)) == []


@over(PREVIEWING)
async def test_posts_show_in_order_under_their_persona_or_the_app(subject):
    for text, persona in (("One.", ANALYST), ("Two.", None), ("Three.", WRITER)):
        await subject.adapter.post(subject.post(text, persona))
    expected = [("analyst", "One.", True), ("", "Two.", True), ("writer", "Three.", True)]
    assert subject.shown() == expected


@over(PREVIEWING)
async def test_a_preview_grows_into_the_reply_and_finishing_again_changes_nothing(subject):
    post = subject.post("Sales rose in every region.")
    message_id = await subject.preview(post, "Sales rose ")
    assert await subject.preview(post, "Sales rose in every ", message_id) == message_id
    ((name, text, finished),) = subject.shown()
    assert (name, text.split()[:3], finished) == ("analyst", ["Sales", "rose", "in"], False)
    for _ in range(2):
        await subject.adapter.finish(post, message_id)
        assert subject.shown() == [("analyst", post.markdown, True)]


@over(REMOTE)
async def test_the_final_text_need_not_continue_the_preview(subject):
    post = subject.post("A second try.")
    message_id = await subject.preview(post, "The first attempt ")
    for _ in range(2):
        await subject.adapter.finish(post, message_id)
        assert subject.shown() == [("analyst", "A second try.", True)]


@over(REMOTE)
async def test_a_failed_turns_preview_gives_way_to_its_notice(subject):
    post = subject.post("Never finished.")
    message_id = await subject.preview(post, "Never quite ")
    notice = subject.post("It could not answer.", None, post.key)
    try:
        await subject.adapter.finish(notice, message_id)
    except Gone:
        await subject.adapter.post(notice)
    assert [shown[1:] for shown in subject.shown()] == [("It could not answer.", True)]


@over(REMOTE)
@pytest.mark.parametrize("fault", ["500", "500-stored", "drop-stored"])
@pytest.mark.slow
async def test_a_post_in_doubt_is_tried_once_and_another_process_finds_it(subject, fault):
    earlier = await subject.adapter.post(subject.post("The same words."))
    post, since = subject.post("The same words."), now()
    subject.server.fail_next(fault)
    with pytest.raises(Exception) as raised:
        await subject.adapter.post(post)
    assert not isinstance(raised.value, RetryLater | Refused | Gone)
    await subject.restart()
    found, seen = await subject.find(post, since, [earlier]), subject.server.seen(subject.channel)
    assert [earlier, *found] == [message.id for message in seen]
    assert len(found) == fault.endswith("stored")
    for message_id in found * 2:
        await subject.adapter.finish(post, message_id)
    assert subject.server.seen(subject.channel) == seen


@over(REMOTE)
@pytest.mark.slow
async def test_another_process_finds_and_finishes_a_preview_that_a_crash_left(subject):
    post, since = subject.post("Written again."), now()
    message_id = await subject.preview(post, "Half of a thought ")
    for _ in range(2):
        await subject.restart()
        assert await subject.find(post, since) == [message_id]
        await subject.adapter.finish(post, message_id)
        assert subject.shown() == [("analyst", "Written again.", True)]


@over(REMOTE)
async def test_a_429_posts_nothing_and_says_how_long_to_wait(subject):
    subject.server.fail_next("429")
    with pytest.raises(RetryLater) as raised:
        await subject.adapter.post(subject.post("Later."))
    assert raised.value.rate_limited
    assert raised.value.seconds > 0
    assert subject.shown() == []


@over(REMOTE)
async def test_a_deleted_preview_is_gone_and_a_removed_copy_shows_no_text(subject):
    post = subject.post("The reply.")
    await subject.server.delete(message_id := await subject.preview(post, "The very "))
    with pytest.raises(Gone):
        await subject.adapter.finish(post, message_id)
    await subject.adapter.remove(subject.room, await subject.adapter.post(post))
    assert all("reply" not in text for _, text, _ in subject.shown())
