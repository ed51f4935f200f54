"""After a start or an outage, the adapter reads what it missed."""

import asyncio
from functools import partial

import pytest

from panelist.adapters.slack.timestamps import to_ts
from panelist.core.support.clock import SECOND, now
from panelist.core.team import Access
from tests.adapters.slack.harness import heard, listening, opened, post_of, room_of, running
from tests.servers.inbox import team_of
from tests.servers.slack import SlackServer
from tests.support import until


@pytest.mark.parametrize("http", [False, True])
@pytest.mark.parametrize("harsh", [False, True])
async def test_catching_up_reads_channels_threads_and_direct_messages_in_order(inbox, http, harsh):
    async with SlackServer(http=http, harsh=harsh, redelivers_after_outage=False) as slack:
        ancient = await slack.say("a thread that we know, pages back")
        old = [await slack.say(f"old {n}") for n in range(220)][-1]
        inbox.since, inbox.rooms = now() + 1, [room_of(slack, ancient)]
        inbox.team = team_of("analyst", access=Access(deny_channels=slack.id_of("random")))
        await asyncio.sleep(0.002)
        missed = [await slack.say("new")]
        for thread in (ancient, old, missed[0], ""):
            missed.append(await slack.say("reply", thread=thread))
        missed += [await slack.say(f"more {n}", thread=old) for n in range(20)]
        direct = await slack.say("psst", channel="dm")
        await slack.say("not for us", channel="random")
        await slack.edit(old, "reworded")
        async with listening(slack, inbox):
            pass
    found = [m for m in inbox.missed if not m.direct]
    assert sorted(m.id for m in found) == missed
    for room in {m.room for m in found}:
        ids = [m.id for m in found if m.room == room]
        assert ids == sorted(ids)
    assert [(m.id, m.author.name) for m in inbox.missed if m.direct] == [(direct, "alice")]
    assert inbox.changes == [("edited", "", old, "reworded")]


async def test_catching_up_falls_back_on_recent_rooms_and_passes_a_refusal(slack, inbox):
    slack.errors["users.conversations"] = "missing_scope"
    slack.add_channel("left", member=False)
    inbox.rooms = [room_of(slack, channel="left"), room_of(slack, "1.000001"), room_of(slack)]
    missed = await slack.say("hello")
    async with listening(slack, inbox):
        assert [message.id for message in inbox.missed] == [missed]


async def test_catching_up_skips_what_it_stored_before_but_never_a_gap(slack, inbox):
    inbox.since -= 60 * SECOND
    channel, author = slack.id_of("general"), slack.id_of("alice")
    for text, age in (("old", 40), ("newest", 20)):
        wire = {"text": text, "user": author, "ts": to_ts(now() - age * SECOND)}
        slack.space.add_message(channel, wire)
    async with listening(slack, inbox):
        assert [message.text for message in inbox.missed] == ["old", "newest"]
        slack.space.add_message(channel, {"text": "its event was lost", "user": author})
        await heard(slack, inbox, "live")
    inbox.missed.clear()
    async with listening(slack, inbox):
        assert [m.text for m in inbox.missed] == ["newest", "its event was lost", "live"]


async def test_catching_up_spends_no_call_on_a_thread_with_nothing_new(inbox):
    async with SlackServer(harsh=False, redelivers_after_outage=False) as slack:
        ours, quiet, busy = [await slack.say("task") for _ in range(3)]
        async with opened(slack) as adapter:
            await adapter.post(post_of(slack, adapter, "Answer.", ours))
        for thread in (quiet, busy):
            await slack.say("reply", thread=thread)
        a_minute_on = f"{float(busy) + 60:.6f}"
        await slack.say("later", thread=busy, ts=a_minute_on)
        inbox.rooms = [room_of(slack, thread) for thread in (ours, quiet, busy)]
        for _ in range(2):
            async with listening(slack, inbox):
                pass
    read = [args["ts"] for args in slack.called("conversations.replies")]
    assert sorted(read) == [quiet, busy, busy]


@pytest.mark.slow
async def test_a_thread_that_cannot_be_read_holds_up_nothing_and_is_tried_again(slack, inbox):
    ids = [await slack.say("hello", channel=name) for name in ("general", "random")]
    slack.errors["conversations.replies"] = "internal_error"
    late = await slack.say("in a thread", thread=ids[0])
    async with opened(slack, inbox) as adapter, running(adapter):
        await until(lambda: len(slack.called("conversations.replies")) >= 3)
        assert {message.id for message in inbox.missed} == set(ids)
        del slack.errors["conversations.replies"]
        await until(lambda: late in {message.id for message in inbox.missed})


async def test_a_live_task_waits_only_for_its_own_rooms_missed_tasks(slack, inbox):
    names = [f"room{n}" for n in range(300)]
    for name in names:
        slack.add_channel(name)
    inbox.rooms = [room_of(slack, channel=names[-2])]
    first = await slack.say("@analyst missed", channel=names[-1])
    reply = await slack.say("missed too", channel=names[-1], thread=first)
    async with opened(slack, inbox) as adapter, running(adapter):
        await until(lambda: len(slack.called("conversations.history")) >= 20)
        live = await heard(slack, inbox, "@analyst live", channel=names[-1], thread=first)
        earlier = await adapter.earlier(live.room.top, live.id, 10)
        assert not adapter.caught_up
        for name in names[100:120]:
            await adapter.earlier(room_of(slack, channel=name), "", 10)
    assert [message.id for message in inbox.messages] == [first, reply, live.id]
    assert ([message.id for message in earlier], slack.refusals) == ([first], [])
    read = [args["channel"] for args in slack.called("conversations.history")]
    assert read[:2] in ([slack.id_of(names[-2]), slack.id_of(f"dm:{n}")] for n in ("alice", "bob"))


async def test_a_repeat_of_an_old_event_lets_no_live_task_pass_a_missed_one(slack, inbox):
    names = [f"room{n}" for n in range(100)]
    for name in names:
        slack.add_channel(name)
    old = await slack.say("@analyst old", channel=names[-1])
    missed = await slack.say("@analyst missed", channel=names[-1])
    async with opened(slack, inbox) as adapter, running(adapter):
        await slack.connected()
        await slack.redeliver(old)
        live = await heard(slack, inbox, "@analyst live", channel=names[-1])
        assert not adapter.caught_up
    assert list(dict.fromkeys(message.id for message in inbox.messages)) == [old, missed, live.id]


@pytest.mark.slow
async def test_a_read_from_before_a_new_gap_does_not_cover_it(slack, inbox):
    for number in range(100):
        slack.add_channel(f"room{number}")
    channel = slack.id_of("room99")
    reads = partial(slack.called, "conversations.history")
    async with opened(slack, inbox) as adapter, running(adapter):
        await until(lambda: len(reads()) > 20)  # from here on, catching up is slow
        slack.fail_next("hang-stored", method="conversations.history")
        first = asyncio.create_task(heard(slack, inbox, "@analyst first", channel="room99"))
        await until(lambda: any(args["channel"] == channel for args in reads()))
        await adapter.catch_up()
        await first
        slack.space.add_message(channel, {"text": "@analyst missed", "user": slack.id_of("alice")})
        await heard(slack, inbox, "@analyst live", channel="room99")
    assert [message.text for message in inbox.messages][-2:] == ["@analyst missed", "@analyst live"]


async def test_it_catches_up_again_when_asked(slack, inbox):
    async with listening(slack, inbox) as adapter:
        wire = {"text": "@analyst its event was lost", "user": slack.id_of("bob")}
        lost = slack.space.add_message(slack.id_of("general"), wire)
        await adapter.catch_up()
        await until(lambda: [message.id for message in inbox.missed] == [lost.ts])
