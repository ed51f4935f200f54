"""Whole discussions on Discord, through the real engine, store and litellm."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.events import DiscussionEnded
from panelist.core.store import Store
from panelist.core.support.concurrency import cancel
from tests.servers.inbox import team_of
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow
BOTH_WAYS = pytest.mark.parametrize("harsh", [True, False], ids=["harsh", "kind"])


class Gateway:
    """Starts and stops the product, always on the same store."""

    def __init__(self, server, model, store):
        self._server, self._model, self.store = server, model, store
        self._running = AsyncExitStack()
        self.ended = []

    async def start(self, **settings):
        defaults = {"model": "openai/scripted", "api_base": self._model.url, "retries": 0}
        team = team_of("analyst", "critic", "writer", defaults=defaults, **settings)
        engine, adapter = Engine(self.store, team), self._server.adapter()
        engine.listeners.append(lambda e: isinstance(e, DiscussionEnded) and self.ended.append(e))
        adapter.settle = 0.4
        self._running.push_async_callback(adapter.close)
        self._running.push_async_callback(engine.close, grace=0)
        await engine.prepare()
        await engine.attach(adapter)
        self._running.push_async_callback(cancel, [asyncio.create_task(adapter.listen())])
        await until(lambda: adapter.ready)

    async def stop(self):
        await self._running.aclose()

    async def ask(self, text, **how):
        before, task = len(self.ended), await self._server.say(text, **how)
        await until(lambda: len(self.ended) > before)
        return task


@pytest.fixture
async def gateway(server, model):
    store = await Store.open(":memory:")
    yield (gateway := Gateway(server, model, store))
    await gateway.stop()
    await store.close()


def speakers(server, channel="general"):
    return [message.name for message in server.seen(channel)]


async def test_roles_and_replies_address_agents(gateway, server):
    await gateway.start()
    await until(lambda: server.role("writer"))
    await gateway.ask(f"{server.mention('writer')}{server.mention('analyst')} Q3?")
    await gateway.ask("why so?", reply_to=server.seen()[0].id)
    await gateway.ask(f"{server.mention('Panelist')} all of you")
    assert speakers(server) == ["writer", "analyst", "writer", "analyst", "critic", "writer"]
    await until(lambda: server.called("PUT */reactions/*") and not server.reactions)


async def test_no_optional_call_is_needed_for_a_reply(gateway, server):
    optional = ("* /applications/*", "* /guilds/*", "GET */messages*", "*/typing", "*/reactions/*")
    for pattern in optional:
        server.fail_next("404", 50, on=pattern)
    await gateway.start()
    await gateway.ask("@analyst @writer Q3?")
    assert speakers(server) == ["analyst", "writer"]


async def test_an_allowed_bot_must_type_its_mention(gateway, server):
    await gateway.start(access={"allow_bots": server.world.user("echo", bot=True)["id"]})
    await gateway.ask("@analyst hello")
    await server.say("hello to you", by="echo", bot=True, reply_to=server.seen()[0].id)
    await gateway.ask("@critic and you?", by="echo", bot=True)
    assert speakers(server) == ["analyst", "critic"]


@BOTH_WAYS
async def test_three_streaming_agents_draw_no_429(gateway, server, model):
    words = [piece for n in range(25) for piece in (f"word{n} ", 0.1)]
    shown, edited = asyncio.Event(), asyncio.Event()
    model.script = lambda request: Reply([*words[:4], shown, *words[4:8], edited, *words[8:]])
    await gateway.start()
    asking = asyncio.create_task(gateway.ask("@analyst @critic @writer go"))
    await until(server.seen)
    shown.set()
    await until(lambda: server.called("PATCH /webhooks/*"))
    edited.set()
    await asking

    whole = " ".join(f"word{n}" for n in range(25))
    assert [(m.name, m.text) for m in server.seen()] == [
        (name, whole) for name in ("analyst", "critic", "writer")
    ]
    assert any(call.body["content"].endswith("▌") for call in server.called("PATCH /webhooks/*"))
    assert server.refusals == []


@BOTH_WAYS
@pytest.mark.parametrize("channel", ["general", "dm"])
async def test_a_preview_of_unknown_fate_becomes_the_reply(gateway, server, model, channel):
    go_on = asyncio.Event()
    model.script = lambda request: Reply(["This is how it starts, and ", go_on, "so it ends."])
    await gateway.start()
    server.fail_next("500-stored")
    asking = asyncio.create_task(gateway.ask("@analyst go", channel=channel))
    (preview,) = await until(lambda: server.seen(channel))
    go_on.set()
    await asking
    (reply,) = server.seen(channel)
    assert (reply.id, reply.text.endswith("so it ends.")) == (preview.id, True)


@BOTH_WAYS
async def test_a_restart_finishes_a_preview_and_answers_what_it_missed(gateway, server, model):
    model.script = lambda request: Reply(["This is the first try, and ", asyncio.Event()])
    await gateway.start()
    await server.say("@analyst go")
    (preview,) = await until(server.seen)
    await gateway.stop()
    await server.say("@writer and you", by="bob")

    model.script = lambda request: "The second try."
    await gateway.start()
    await until(lambda: len(gateway.ended) == 2)
    assert [(m.name, m.text) for m in server.seen()] == [
        ("analyst", "The second try."),
        ("writer", "The second try."),
    ]
    assert server.seen()[0].id == preview.id


async def test_a_model_that_fails_half_way_leaves_only_a_notice(gateway, server, model):
    go_on = asyncio.Event()
    model.script = lambda request: Reply(["This is how it starts, and ", go_on], cut=True)
    await gateway.start()
    asking = asyncio.create_task(gateway.ask("@analyst go"))
    await until(server.seen)
    go_on.set()
    await asking
    (notice,) = server.seen()
    assert (notice.name, "analyst" in notice.text) == ("", True)


async def test_a_streamed_reply_notifies_the_person_it_calls(gateway, server, model):
    go_on = asyncio.Event()
    model.script = lambda request: Reply(["A long reminder for you, ", go_on, "@bob and @everyone"])
    await gateway.start()
    await server.say("morning", by="bob")
    asking = asyncio.create_task(gateway.ask("@writer remind bob"))
    await until(server.seen)
    go_on.set()
    await asking
    assert (speakers(server), server.pings) == (["writer"], ["bob"])


@pytest.mark.parametrize("may_attach", [True, False])
async def test_a_very_long_reply_is_never_lost(gateway, server, model, may_attach):
    text = "\n\n".join(f"Paragraph {n}. " + "word " * 180 + "end." for n in range(24))
    model.script = lambda request: text
    server.limits.enabled = False
    if not may_attach:
        server.deny("attach_files")
    await gateway.start()
    await gateway.ask("@writer go")
    files = [data.decode() for message in server.seen() for _, data in message.files]
    assert (files or ["\n\n".join(message.text for message in server.seen())]) == [text]
    assert bool(files) == may_attach


@pytest.mark.parametrize("may_open", [True, False])
async def test_replies_in_a_thread(gateway, server, may_open):
    if not may_open:
        server.deny("create_public_threads")
    await gateway.start(reply_in="thread")
    task = await gateway.ask("@analyst @writer go")
    assert [message.thread for message in server.seen()] == [task if may_open else ""] * 2
    await until(lambda: not server.reactions)


async def test_one_forum_post_never_reaches_another(gateway, server, model):
    server.add_channel("ideas", forum=True)
    await server.say("The code word is heron", channel="ideas")
    post = await server.say("The launch is on 9 May", channel="ideas")
    await gateway.start()
    await gateway.ask("@analyst which date?", channel="ideas", thread=post)
    assert "9 May" in model.requests[0].transcript
    assert "heron" not in model.requests[0].transcript
    assert [(m.name, m.thread) for m in server.seen("ideas")] == [("analyst", post)]


async def test_an_edit_made_while_we_were_away_reaches_the_history(gateway, server, model):
    await gateway.start()
    note = await server.say("The launch is on 9 May")
    await gateway.ask("@analyst noted?")
    await gateway.stop()
    await server.edit(note, "The launch is on 12 May")
    await gateway.start()
    await gateway.ask("@analyst which date?")
    assert "12 May" in model.requests[-1].transcript
    assert "9 May" not in model.requests[-1].transcript


async def test_a_summary_by_slash_command_has_no_message_to_mark(gateway, server, model):
    await gateway.start()
    note = await server.say("The launch is on 9 May")
    room = Room("discord", server.world.guild_id, server.id_of("general"))
    await until(lambda: gateway.store.history.get(room, note))
    await server.slash("summary")
    await until(lambda: gateway.ended)
    assert "9 May" in model.requests[0].transcript
    assert server.refusals == server.called("*/reactions/*") == []


async def test_the_team_is_run_by_menu_and_form(gateway, server):
    await gateway.start()
    mode, _, who = (await server.slash("menu")).components[:3]
    assert (await server.use(mode, "priority")).public
    assert "priority" in (await server.slash("status")).text

    form = await server.slash("agent add lawyer")
    assert (await server.submit(form, {"prompt": "You read contracts."})).public
    await until(lambda: server.role("lawyer"))
    await gateway.ask(f"{server.mention('lawyer')} read this")
    assert speakers(server)[-1] == "lawyer"
    assert not (await server.slash("agent remove lawyer", by="bob")).public

    await server.use(who, "critic")
    await gateway.ask("@panel anyone?")
    assert speakers(server)[-2:] == ["", "critic"]
    assert server.refusals == []


@pytest.mark.parametrize("deleted_first", [False, True])
async def test_a_reposted_task_gets_one_answer_in_its_authors_name(
    gateway, server, model, deleted_first
):
    go_on = asyncio.Event()
    model.script = lambda request: Reply([go_on, "It rose."])
    await gateway.start()
    original = await server.say("K: @analyst what of Q3?", by="bob")
    await until(lambda: model.requests)
    if deleted_first:
        await server.delete(original)
    await server.repost("@analyst what of Q3?", "Kit", application_id="77")
    if not deleted_first:
        await server.delete(original)
    room = Room("discord", server.world.guild_id, server.id_of("general"))
    last = await server.say("that is all", by="carol")
    await until(lambda: gateway.store.history.get(room, last))
    go_on.set()
    await until(lambda: len(gateway.ended) == 1 + deleted_first)
    assert [(m.name, m.text) for m in server.seen()] == [("analyst", "It rose.")]
    assert (await gateway.store.tasks.last_in(room)).author == server.id_of("bob")


async def test_a_category_and_a_role_work_in_the_access_lists(gateway, server):
    category, staff = server.add_category("Private", "random"), server.give_role("bob", "staff")
    await gateway.start(access={"deny_channels": category, "allow_people": staff})
    await server.say("@critic hello", by="bob", channel="random")
    await server.say("@writer hello", by="carol")
    await gateway.ask("@analyst hello", by="bob")
    await until(lambda: server.whispers)
    assert (speakers(server), speakers(server, "random")) == (["analyst"], [])
    assert [person for person, _ in server.whispers] == ["carol"]


async def test_status_says_why_the_app_cannot_work_in_a_private_thread(gateway, server):
    await gateway.start()
    thread = server.private_thread(with_bot=False)
    for command in ("status", "why", "summary"):
        assert "not in this private thread" in (await server.slash(command, channel=thread)).text


async def test_ask_the_panel_answers_about_an_old_message(gateway, server, model):
    old = await server.say("Q3 fell by a tenth", by="bob")
    await gateway.start()
    assert not (await server.ask_the_panel(old, "@critic is that true?")).public
    await until(lambda: gateway.ended)
    assert speakers(server)[-1] == "critic"
    assert "Q3 fell by a tenth" in model.requests[0].transcript
