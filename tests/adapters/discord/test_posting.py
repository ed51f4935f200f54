"""Posting from a process with no gateway connection."""

import asyncio
import logging
import time
from contextlib import nullcontext
from dataclasses import replace

import pytest

from panelist.adapters.discord.personas import avatar_url
from panelist.adapters.discord.rest import NoAnswer
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.controls import Button
from panelist.core.chat.posts import Part, Persona
from panelist.core.support.clock import now
from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent, Team
from tests.adapters.discord.rig import WRITER, Rig
from tests.servers.discord import DiscordServer, Quirks


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_personas_share_one_webhook_across_processes(rig, server, caplog):
    caplog.set_level(logging.DEBUG)
    foreign = server.add_webhook()
    first, second = await rig.open(), await rig.open()
    await asyncio.gather(first.post(rig.post("one")), first.post(rig.post("two", WRITER)))
    await second.post(rig.post("three"))

    assert rig.shown() == [("analyst", "one"), ("writer", "two"), ("analyst", "three")]
    assert server.seen()[0].avatar.endswith("/72x72/1f98a.png")
    (ours,) = [hook for hook in server.world.webhooks.values() if hook is not foreign]
    assert ours["token"] not in caplog.text + str(rig.inbox.values)
    assert not any(call.authorised for call in server.called("POST /webhooks/*"))
    assert server.refusals == []


async def test_a_notice_comes_from_the_app_with_its_buttons(rig, server):
    adapter = await rig.open()
    await adapter.post(rig.post("Run it?", None, buttons=(Button("Approve", "approve 7"),)))
    (notice,) = server.seen()
    assert (notice.name, notice.buttons) == ("", ["Approve"])


@pytest.mark.parametrize("fault", ["500-stored", "drop-stored"])
@pytest.mark.parametrize("channel", ["general", "dm"])
async def test_a_post_with_an_unknown_outcome_is_made_once_and_found(rig, server, fault, channel):
    adapter, since = await rig.open(), now()
    text = "It is :smile: for @\u200beveryone "
    earlier = await adapter.post(rig.post(text, room=rig.room(channel)))
    post = rig.post(text, room=rig.room(channel))
    server.fail_next(fault)
    with pytest.raises(NoAnswer):
        await adapter.post(post)

    await rig.readable()
    _, stored = server.seen(channel)
    assert await (await rig.open()).find(post, since, frozenset({earlier})) == [stored.id]


async def test_find_passes_over_lookalikes(rig, server):
    adapter, since = await rig.open(), now()
    await adapter.post(rig.post("yes", WRITER))
    await adapter.post(rig.post("yes, but"))
    await adapter.post(rig.post("yes", None))
    await adapter.preview(rig.post("ye", WRITER), None)
    await server.say("yes", by="analyst", bot=True, webhook_id=server.add_webhook()["id"])
    await rig.readable()
    assert await adapter.find(rig.post("yes"), since, frozenset()) == []


@pytest.mark.parametrize("skew", [-120, 120])
async def test_find_allows_for_discords_clock(harsh, skew):
    async with DiscordServer(harsh=harsh, clock_skew=skew - 30) as server:
        rig = Rig(server)
        adapter, post = await rig.open(), rig.post("yes")
        await adapter.post(post)
        server.world.clock_skew += 30
        since = now()
        wanted = await adapter.post(post)
        await rig.readable()
        assert await adapter.find(post, since, frozenset()) == [wanted]
        await rig.close()


async def test_find_reads_past_a_hundred_messages(rig, server):
    adapter, since, post = await rig.open(), now(), rig.post("yes")
    for _ in range(120):
        await server.say("chatter")
    wanted = await adapter.post(post)
    await rig.readable()
    assert await adapter.find(post, since, frozenset()) == [wanted]


@pytest.mark.parametrize("channel", ["general", "dm"])
async def test_another_process_finishes_a_preview_with_other_text(rig, server, channel):
    since, post = now(), rig.post("A first try", room=rig.room(channel))
    await (await rig.open()).preview(post, None)
    await rig.readable()
    final = replace(post, part=Part("The reply", file="# All of it"))
    (found,) = await (await rig.open()).find(final, since, frozenset())
    await (await rig.open()).finish(final, found)

    (message,) = server.seen(channel)
    assert message.text.endswith("The reply")
    assert "analyst" in message.name + message.text
    assert message.files == [("reply.md", b"# All of it")]
    assert server.refusals == []


async def test_a_nonce_turns_an_unseen_preview_into_the_reply(rig, server):
    adapter, post = await rig.open(), rig.post("The reply", room=rig.room("dm"))
    preview = await adapter.preview(replace(post, markdown="The"), None)
    assert await adapter.post(post) == preview
    assert [text.split()[-2:] for _, text in rig.shown("dm")] == [["The", "reply"]]

    await server.delete(preview)
    await adapter.post(post)
    assert len(server.seen("dm")) == 1


async def test_a_failed_turns_preview_gives_way_to_a_notice(rig, server):
    adapter, since = await rig.open(), now()
    await adapter.preview(rig.post("Half a"), None)
    await rig.readable()
    notice = rig.post("analyst failed", None)
    (found,) = await adapter.find(notice, since, frozenset())
    for _ in range(2):
        with pytest.raises(Gone):
            await adapter.finish(notice, found)
    assert server.seen() == []


async def test_only_named_people_are_notified_on_every_path(rig, server):
    adapter, role = await rig.open(), server.mention("admins")
    text = f"@everyone @here {role} {server.mention('bob')} {server.mention('carol')}"
    people = {"bob": server.id_of("bob")}
    for persona in (WRITER, None):
        post = rig.post(text, persona, people=people)
        await adapter.finish(post, await adapter.post(post))
    assert server.pings == ["bob", "bob"]


async def test_a_preview_is_replaced_when_an_edit_would_not_notify(rig, server):
    adapter = await rig.open()
    people = {name: server.id_of(name) for name in ("alice", "bob")}
    post = rig.post("Well then", people=people, asker=people["alice"])
    preview = await adapter.preview(post, None)
    await adapter.finish(replace(post, part=Part(server.mention("alice"))), preview)
    with pytest.raises(Gone):
        await adapter.finish(replace(post, part=Part(server.mention("bob"))), preview)
    assert server.seen() == []


async def test_a_429_is_left_to_the_core(rig, server):
    adapter = await rig.open()
    server.fail_next("429")
    with pytest.raises(RetryLater) as later:
        await adapter.post(rig.post("one"))
    assert later.value.rate_limited
    assert later.value.seconds == pytest.approx(0.2, abs=0.01)
    assert server.seen() == []


async def test_a_webhook_whose_creation_got_no_answer_is_not_made_twice(rig, server):
    adapter = await rig.open()
    server.fail_next("500-stored", on="POST /channels/*/webhooks")
    with pytest.raises(RetryLater):
        await adapter.post(rig.post("one"))
    await adapter.post(rig.post("one"))
    assert len(server.world.webhooks) == 1


@pytest.mark.parametrize("to", [None, "random"], ids=["deleted", "moved"])
@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_lost_webhook_is_replaced_once(rig, server, to, in_thread):
    adapter = await rig.open()
    room = rig.room(thread=server.private_thread() if in_thread else "")
    await adapter.post(rig.post("one", room=room))
    server.move_webhooks(to=to)
    await adapter.post(rig.post("two", room=room))
    await adapter.post(rig.post("three", room=room))

    assert rig.shown() == [("analyst", "one"), ("analyst", "two"), ("analyst", "three")]
    assert server.seen("random") == []
    assert len(server.called("POST /channels/*/webhooks")) == 2
    assert len(server.refusals) <= 1


async def test_a_deleted_webhooks_preview_is_gone_and_its_post_is_still_found(rig, server):
    adapter, since, post = await rig.open(), now(), rig.post("one")
    preview = await adapter.preview(post, None)
    server.move_webhooks()
    await rig.readable()
    assert await (await rig.open()).find(post, since, frozenset()) == [preview]
    with pytest.raises(Gone):
        await adapter.finish(post, preview)


@pytest.mark.parametrize("cause", ["permission", "cap", "name"])
async def test_the_bot_speaks_with_the_name_in_front(rig, server, cause, caplog):
    if cause == "permission":
        server.deny("manage_webhooks", channel="general")
    elif cause == "cap":
        for _ in range(15):
            server.add_webhook()
    else:
        server.refused_names.add("analyst")
    adapter = await rig.open()
    await adapter.post(rig.post("one"))
    await adapter.post(rig.post("x" * 1900))

    assert [(name, text.startswith("**analyst")) for name, text in rig.shown()] == [("", True)] * 2
    logged = [record for record in caplog.records if record.name.startswith("panelist")]
    assert len(server.refusals) == len(logged) == 1


async def test_a_refused_avatar_leaves_the_name(rig, server):
    await (await rig.open()).post(rig.post("one", Persona("a", "Ann", "https://?")))
    assert rig.shown() == [("Ann", "one")]


async def test_a_refusal_names_the_fix(rig, server):
    server.deny("view_channel", channel="general")
    with pytest.raises(Refused, match="View Channel"):
        await (await rig.open()).post(rig.post("one"))


async def test_a_reply_waits_out_a_reset_token(rig, server):
    adapter = await rig.open()
    server.token = "another"
    with pytest.raises(RetryLater, match="token"):
        await adapter.post(rig.post("one"))


async def test_threads_open_once_and_wake_from_the_archive(rig, server):
    adapter, task = await rig.open(), await server.say("@analyst what\nof Q3?")
    room = rig.room(thread=task)
    for _ in range(2):
        await adapter.open_thread(room, task)
    assert server.channel(task).name == "@analyst what of Q3?"

    post = rig.post("The reply", room=room)
    server.archive(task)
    preview = await adapter.preview(post, None)
    server.archive(task)
    await adapter.finish(post, preview)
    assert [(m.thread, m.name, m.text) for m in server.seen()] == [(task, "analyst", "The reply")]

    server.archive(task, locked=True)
    with pytest.raises(Refused, match="unlock"):
        await adapter.post(rig.post("A notice", None, room=room))


async def test_a_persona_in_a_locked_thread_is_posted_or_reported(rig, server, harsh):
    adapter, thread = await rig.open(), server.private_thread()
    server.archive(thread, locked=True)
    with pytest.raises(Refused, match="unlock") if harsh else nullcontext():
        await adapter.post(rig.post("one", room=rig.room(thread=thread)))
    assert len(server.seen()) == (not harsh)


async def test_a_name_that_discord_may_refuse_shows_either_way(rig, server, harsh):
    await (await rig.open()).post(rig.post("one", Persona("sphere", "Sphere", "🦊")))
    assert rig.shown() == [("", "**Sphere**: one") if harsh else ("Sphere", "one")]


async def test_no_thread_without_the_permission(rig, server):
    server.deny("create_public_threads")
    task = await server.say("hello")
    with pytest.raises(Refused, match="Create Public Threads"):
        await (await rig.open()).open_thread(rig.room(thread=task), task)


async def test_a_second_copy_is_removed(rig, server):
    adapter = await rig.open()
    copies = [await adapter.post(rig.post("one", persona)) for persona in (WRITER, None)]
    other = await rig.open()
    for copy in copies * 2:
        await other.remove(rig.room(), copy)
    assert server.seen() == []


async def test_announced_limits_are_waited_out(rig, server):
    adapter = await rig.open()
    await asyncio.gather(*(adapter.post(rig.post(f"reply {n}")) for n in range(7)))
    assert len(server.seen()) == 7
    assert server.refusals == []


async def test_a_bucket_shared_by_all_webhooks_costs_a_pause_and_no_post():
    async with DiscordServer(quirks=Quirks(one_bucket=True)) as server:
        rig = Rig(server)
        adapter = await rig.open()
        server.limits.stopped_at = time.monotonic()
        for n in range(5):
            await adapter.post(rig.post(f"reply {n}"))
        elsewhere = rig.post("elsewhere", room=rig.room("random"))
        with pytest.raises(RetryLater):
            await adapter.post(elsewhere)
        server.limits.stopped_at = None
        await adapter.post(elsewhere)
        assert rig.shown("random") == [("analyst", "elsewhere")]
        await rig.close()


@pytest.mark.parametrize("name", ["Discord Helper", "CLYDE"])
async def test_a_known_bad_name_is_caught_at_start(rig, name):
    rig.inbox.team = Team(agents=[Agent(name="helper", display_name=name)])
    with pytest.raises(ConfigError, match=f"{name}.*helper another display_name"):
        await rig.open()


@pytest.mark.parametrize(
    ("avatar", "ending"),
    [
        ("❤️", "/2764.png"),
        (":bar_chart:", "/1f4ca.png"),
        (":+1:", "/1f44d.png"),
        ("👍🏽", "/1f44d-1f3fd.png"),
        ("🕵️‍♀️", "/1f575-fe0f-200d-2640-fe0f.png"),
        ("https://example.com/a.png", "https://example.com/a.png"),
    ],
)
def test_avatars(avatar, ending):
    assert avatar_url(avatar).endswith(ending)


def test_a_custom_emoji_has_no_image():
    assert avatar_url(":our-logo:") is None
