"""Slack's events become the core's messages: stored first, in order, and in time."""

from math import inf

import pytest

from panelist.adapters.slack.timestamps import to_stored_time
from panelist.core.chat.messages import Person
from panelist.core.team import Access
from tests.adapters.slack.harness import heard, listening, post_of, room_of
from tests.servers.inbox import team_of
from tests.support import until


async def test_channel_thread_and_direct_message(connected, inbox):
    top = await heard(connected, inbox, "@analyst is 1 < 2 & 3?")
    reply = await heard(connected, inbox, "yes", by="bob", thread=top.id)
    direct = await heard(connected, inbox, "psst", channel="dm")

    assert (top.room, top.text, top.typed) == (room_of(connected), "@analyst is 1 < 2 & 3?", None)
    assert top.author == Person(connected.id_of("alice"), "alice", admin=True)
    assert (reply.room, reply.thread_started_at) == (
        room_of(connected, top.id),
        to_stored_time(top.id),
    )
    assert [message.direct for message in (top, reply, direct)] == [False, False, True]


@pytest.mark.parametrize("kind", ["private_channel", "mpim"])
async def test_private_channels_and_group_messages_are_heard(slack, inbox, kind):
    slack.add_channel("secret", kind=kind)
    async with listening(slack, inbox):
        assert not (await heard(slack, inbox, "hello", channel="secret")).direct


@pytest.mark.slow
async def test_an_event_that_was_not_stored_is_not_acknowledged(connected, inbox):
    inbox.failures = inf
    id = await connected.say("@analyst hello")
    await until(lambda: id in connected.delivery.unacknowledged)
    assert id not in connected.delivery.acks

    inbox.failures = 0
    await until(lambda: id in connected.delivery.acks)
    assert [message.id for message in inbox.live] == [id]


async def test_our_posts_and_slacks_notes_are_acknowledged_and_dropped(slack, inbox):
    async with listening(slack, inbox) as adapter:
        ids = [
            await adapter.post(post_of(slack, adapter, "@writer over to you")),
            await adapter.post(post_of(slack, adapter, "A notice.", persona=None)),
            await slack.say("alice has joined", subtype="channel_join"),
            "1.000001",
        ]
        slack.emit({"type": "something_new", "event_ts": ids[-1]})
        await until(lambda: all(id in slack.delivery.acks for id in ids))
    assert inbox.live == []


async def test_other_bots_are_marked_and_may_be_named_by_either_id(slack, inbox):
    async with listening(slack, inbox):
        first = await heard(slack, inbox, "@analyst hi", by="robot", bot=True)
        inbox.team = team_of("analyst", access=Access(allow_bots=f"B{first.author.id}"))
        second = await heard(slack, inbox, "@analyst hi", by="robot", bot=True)
    assert first.author == Person(slack.id_of("robot"), "robot", bot=True)
    assert second.author.id == f"B{first.author.id}"


async def test_file_shares_and_broadcast_replies_are_peoples_messages(connected, inbox):
    shared = await heard(connected, inbox, "total this", files=[("sales.csv", "text/csv", b"1,2")])
    broadcast = await heard(connected, inbox, "too", thread=shared.id, subtype="thread_broadcast")
    assert [(a.name, a.media_type, a.size) for a in shared.attachments] == [
        ("sales.csv", "text/csv", 3)
    ]
    assert (broadcast.room.thread, broadcast.author.bot) == (shared.id, False)


@pytest.mark.parametrize("invited", [True, False])
async def test_a_mention_of_the_app_is_received_once(slack, inbox, invited):
    slack.add_channel("new", member=invited)
    async with listening(slack, inbox):
        await heard(slack, inbox, f"{slack.mention('app')} hello", channel="new")
        slack.space.channels[slack.id_of("new")].member = True
        await heard(slack, inbox, "later", channel="new")
    assert [message.text for message in inbox.live] == ["@panel hello", "later"]


async def test_a_late_preview_is_expected_and_passed_on(connected, inbox):
    message = await heard(connected, inbox, "@analyst <https://a.example/q3>")
    await connected.change(message.id, reply_count=1)
    preview = {"title": "Q3", "title_link": "https://a.example/q3", "text": "Sales rose."}
    await connected.change(
        message.id, attachments=[{**preview, "from_url": "https://a.example/q3"}]
    )
    [changed] = inbox.changed_messages
    assert message.options == {"expects_preview": True}
    assert changed.text == f"{message.text}\n\n> [Q3](https://a.example/q3)\n> Sales rose."
    assert (changed.typed, changed.author) == (message.text, message.author)
    assert (await heard(connected, inbox, "no link")).options == {}


async def test_a_bot_goes_by_the_id_that_a_trigger_names(slack, inbox):
    trigger = {"name": "alerts", "channel": "C1", "from": "A0OTHER", "task": "@analyst look"}
    inbox.team = team_of("analyst", triggers=[trigger])
    async with listening(slack, inbox):
        assert (await heard(slack, inbox, "firing", by="robot", bot=True)).author.id == "A0OTHER"


async def test_edits_deletions_and_reactions(connected, inbox):
    top = await connected.say("one")
    reply = await connected.say("two", thread=top)
    await connected.edit(top, "one")
    await connected.edit(top, "uno")
    await connected.react(reply, "👍")
    await connected.react(reply, by="bob")
    await connected.react(reply, "🔁")
    await connected.delete(top)
    await connected.delete(reply)
    assert inbox.changes == [
        ("edited", "", top, "uno"),
        ("stopped", "bob", reply),
        ("retried", "alice", reply),
        ("deleted", "", top),
        ("deleted", top, reply),
    ]


async def test_our_own_post_can_be_deleted_but_not_edited_into_the_history(slack, inbox):
    async with listening(slack, inbox) as adapter:
        id = await adapter.post(post_of(slack, adapter, "Hello."))
        await slack.edit(id, "Hello, unfurled.")
        await slack.delete(id)
    assert inbox.changes == [("deleted", "", id)]
