"""Slack's events become the core's messages: stored first, in order, and in time."""

import asyncio
from math import inf

import pytest

from panelist.adapters.slack.api import micros
from panelist.core.chat.messages import Person
from panelist.core.team.policy import Access
from tests.adapters.slack.harness import heard, listening, post_of, room_of
from tests.servers.inbox import team_of
from tests.support import until


async def test_channel_thread_and_direct_message(linked, inbox):
    top = await heard(linked, inbox, "@analyst is 1 < 2 & 3?")
    reply = await heard(linked, inbox, "yes", by="bob", thread=top.id)
    direct = await heard(linked, inbox, "psst", channel="dm")

    assert (top.room, top.text, top.typed) == (room_of(linked), "@analyst is 1 < 2 & 3?", None)
    assert top.author == Person(linked.id_of("alice"), "alice", admin=True)
    assert (reply.room, reply.thread_started_at) == (room_of(linked, top.id), micros(top.id))
    assert [message.direct for message in (top, reply, direct)] == [False, False, True]


@pytest.mark.parametrize("kind", ["private_channel", "mpim"])
async def test_private_channels_and_group_messages_are_heard(slack, inbox, kind):
    slack.add_channel("secret", kind=kind)
    async with listening(slack, inbox):
        assert not (await heard(slack, inbox, "hello", channel="secret")).direct


async def test_an_event_that_was_not_stored_is_not_acknowledged(linked, inbox):
    inbox.failures = inf
    id = await linked.say("@analyst hello")
    await until(lambda: id in linked.delivery.unacknowledged)
    assert id not in linked.delivery.acks

    inbox.failures = 0
    await until(lambda: id in linked.delivery.acks)
    assert [message.id for message in inbox.live] == [id]


async def test_slow_lookups_keep_the_order_and_the_three_seconds(slack, inbox):
    inbox.team = team_of("analyst", access=Access(guests=True, outsiders=True))
    async with listening(slack, inbox):
        known = await heard(slack, inbox, "first")
        slack.holds["users.info"] = asyncio.Event()
        people = ["bob", "alice", "carol", "dan", "alice", "erin"]
        ids = [await slack.say("hello", by=name) for name in people]
        await until(lambda: all(id in slack.delivery.acks for id in ids))

    assert [message.id for message in inbox.live] == [known.id, *ids]
    assert slack.delivery.unacknowledged == []
    assert inbox.live[1].author == Person(slack.id_of("bob"), slack.id_of("bob"))


@pytest.mark.parametrize("trouble", ["slow", "429", "500"])
async def test_nobody_passes_for_a_member_while_their_lookup_fails(slack, inbox, trouble):
    slack.add_person("gus", is_restricted=True)
    async with listening(slack, inbox) as adapter:
        await heard(slack, inbox, "first")
        answers = slack.holds["users.info"] = asyncio.Event()
        if trouble != "slow":
            slack.fail_next(trouble, 4, method="users.info")
        ids = [await slack.say("hello", by=name) for name in ("gus", "alice")]
        command = asyncio.create_task(slack.slash("status", by="gus"))
        earlier = await adapter.earlier(room_of(slack), ids[-1], 10)
        await until(lambda: ids[0] in slack.delivery.unacknowledged)
        assert [message.text for message in earlier] == ["first"]
        assert (len(inbox.live), inbox.commands) == (1, [])
        answers.set()
        await until(lambda: inbox.commands and all(id in slack.delivery.acks for id in ids))
        await asyncio.gather(command, return_exceptions=True)

    assert [message.id for message in inbox.live[1:3]] == ids
    assert all(message.author.guest == (message.id == ids[0]) for message in inbox.live)
    assert inbox.commands[0][1].guest


async def test_a_known_person_costs_no_call(slack, inbox):
    inbox.team = team_of("analyst", autocomplete=False)
    async with listening(slack, inbox):
        await heard(slack, inbox, "one")
        slack.calls.clear()
        await heard(slack, inbox, "two")
    assert slack.calls == []


async def test_guests_and_outsiders(slack, inbox):
    slack.add_person("gus", is_restricted=True)
    slack.add_person("olga", team_id="T0OTHER", is_admin=True)
    async with listening(slack, inbox):
        gus = (await heard(slack, inbox, "hi", by="gus")).author
        olga = (await heard(slack, inbox, "hi", by="olga")).author
    assert (gus.guest, gus.outsider) == (True, False)
    assert (olga.outsider, olga.admin) == (True, False)


@pytest.mark.parametrize(
    ("channel", "wire", "guest", "outsider"),
    [
        ("general", {"team": None}, False, False),
        ("general", {"user_profile": {"is_restricted": True}}, True, False),
        ("shared", {}, False, False),
        ("shared", {"user_team": "T0OTHER"}, False, True),
        ("shared", {"team": None}, False, True),
    ],
)
async def test_without_a_lookup_the_event_decides(slack, inbox, channel, wire, guest, outsider):
    slack.scopes.remove("users:read")
    slack.add_channel("shared", shared=True)
    async with listening(slack, inbox):
        author = (await heard(slack, inbox, "hi", channel=channel, **wire)).author
    assert (author.guest, author.outsider, author.admin) == (guest, outsider, False)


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


async def test_file_shares_and_broadcast_replies_are_peoples_messages(linked, inbox):
    shared = await heard(linked, inbox, "total this", files=[("sales.csv", "text/csv", b"1,2")])
    broadcast = await heard(linked, inbox, "too", thread=shared.id, subtype="thread_broadcast")
    assert [(a.name, a.media_type, a.size) for a in shared.attachments] == [
        ("sales.csv", "text/csv", 3)
    ]
    assert (broadcast.room.thread, broadcast.author.bot) == (shared.id, False)


async def test_both_events_of_a_mention_give_the_same_message(slack, inbox):
    slack.events.add("app_mention")
    async with listening(slack, inbox):
        await slack.say(f"{slack.mention('app')} hello")
        await until(lambda: len(inbox.live) == 2)
    assert inbox.live[0] == inbox.live[1]
    assert inbox.live[0].text == "@panel hello"


async def test_edits_deletions_and_the_stop_reaction(linked, inbox):
    top = await linked.say("one")
    reply = await linked.say("two", thread=top)
    await linked.edit(top, "one")
    await linked.edit(top, "uno")
    await linked.react(reply, "👍")
    await linked.react(reply, by="bob")
    await linked.delete(top)
    await linked.delete(reply)
    assert inbox.changes == [
        ("edited", "", top, "uno"),
        ("stopped", "bob", reply),
        ("deleted", "", top),
        ("deleted", top, reply),
    ]


async def test_our_own_post_can_be_deleted_but_not_edited_into_the_history(slack, inbox):
    async with listening(slack, inbox) as adapter:
        id = await adapter.post(post_of(slack, adapter, "Hello."))
        await slack.edit(id, "Hello, unfurled.")
        await slack.delete(id)
    assert inbox.changes == [("deleted", "", id)]
