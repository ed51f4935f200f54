"""Live replies: the streamed message becomes the finished one, and keeps its persona."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import pytest

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.slack.streams import Streams
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.posts import Part, Persona
from panelist.core.support.clock import now
from tests.adapters.slack.harness import opened, post_of, room_of
from tests.servers.slack import SlackServer
from tests.support import until

REPLY = "Revenue is **up** by a third, and costs are flat."
NONE = frozenset()


async def preview(adapter, post, length, id=None):
    return await adapter.preview(replace(post, part=Part(""), markdown=post.markdown[:length]), id)


def shown(slack):
    return [(seen.name, seen.text, seen.streaming) for seen in slack.seen()]


def assert_repaired(slack):
    [(_, text, streaming)] = shown(slack)
    assert text.startswith("**Analyst")
    assert text.endswith(REPLY)
    assert (text.count("Revenue"), streaming) == (1, False)


def assert_complete(slack, provably):
    """A stream is edited only when nothing proves that it was completed."""
    if provably:
        assert shown(slack) == [("Analyst", REPLY, False)]
    else:
        assert_repaired(slack)


async def test_a_stream_grows_and_ends_without_an_edit(either):
    async with opened(either) as adapter:
        post = post_of(either, adapter, REPLY, await either.say("task"))
        id = await preview(adapter, post, 7)
        await preview(adapter, post, 17, id)
        assert shown(either) == [("Analyst", "Revenue is **up**", True)]
        await adapter.finish(post, id)
    assert shown(either) == [("Analyst", REPLY, False)]
    assert (either.called("chat.update"), either.refusals) == ([], [])

    async with opened(either) as another_process:
        assert await another_process.find(post, now(), NONE) == [id]
        await another_process.finish(post, id)
    assert_complete(either, provably=either.quirks.stop_keeps_metadata)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["{}.\n\n", "{} ", "{} é漢字 ", "- {}\n", "    x = {}\n"])
@pytest.mark.parametrize("words", [700, 1300, 6000])
async def test_a_long_streamed_reply_shows_each_word_once_under_its_persona(shape, words):
    names = [f"w{n}z" for n in range(words)]
    markdown = "```python\n" * ("x =" in shape) + "".join(shape.format(name) for name in names)
    async with SlackServer(rate_limits=False) as slack, opened(slack) as adapter:
        post, id = post_of(slack, adapter, markdown, await slack.say("task")), None
        for length in range(333, len(markdown), len(markdown) // 12):
            id = await preview(adapter, post, length, id)
        first, *rest = adapter.render(markdown, post.room, post.persona, {})
        await adapter.finish(replace(post, part=first), id)
        for index, part in enumerate(rest, 1):
            await adapter.post(replace(post, key=f"k{index}", part=part, index=index))
    text = " ".join(seen.text for seen in slack.seen())
    files = [data.decode() for seen in slack.seen() for _, data in seen.files]
    found = [word.strip(".") for word in text.split() if word.strip(".") in set(names)]
    assert found == (names[: len(found)] if files else names)
    assert files in ([], [markdown])
    assert ({seen.name for seen in slack.seen()}, slack.refusals) == ({"Analyst"}, [])


async def test_a_ping_cut_between_previews_notifies_only_the_person_named(slack):
    markdown = "Hi <!channel> and @here and <@U1> and @bob!"
    async with opened(slack) as adapter:
        people = {"bob": slack.id_of("bob")}
        post, id = post_of(slack, adapter, markdown, await slack.say("task"), people=people), None
        for length in range(2, len(markdown)):
            id = await preview(adapter, post, length, id)
        await adapter.finish(post, id)
    assert slack.pings == ["bob"]


@pytest.mark.parametrize(
    "fault", [pytest.param("429", marks=pytest.mark.slow), "500", "500-stored", "drop-stored"]
)
async def test_a_failed_stop_is_repeated_without_doubling_the_text(either, fault):
    async with opened(either) as adapter:
        post = post_of(either, adapter, REPLY, await either.say("task"))
        id = await preview(adapter, post, 7)
        either.fail_next(fault, method="chat.stopStream")
        with pytest.raises((OutcomeUnknown, RetryLater)) as failure:
            await adapter.finish(post, id)
        await asyncio.sleep(getattr(failure.value, "seconds", 0))
        await adapter.finish(post, id)
    assert_complete(either, provably=either.quirks.stop_keeps_metadata or "stored" not in fault)


@pytest.mark.parametrize("fault", ["500", "drop-stored"])
async def test_an_append_in_doubt_is_repaired_by_an_edit(either, fault):
    async with opened(either) as adapter:
        post = post_of(either, adapter, REPLY, await either.say("task"))
        id = await preview(adapter, post, 7)
        either.fail_next(fault, method="chat.appendStream")
        await preview(adapter, post, 17, id)
        await preview(adapter, post, 28, id)
        await adapter.finish(post, id)
    assert_repaired(either)


async def test_a_stream_left_by_a_crash_is_found_and_repaired(either):
    thread = await either.say("task")
    async with opened(either) as adapter:
        post = post_of(either, adapter, REPLY, thread)
        either.fail_next("drop-stored")
        with pytest.raises(OutcomeUnknown):
            await preview(adapter, post, 7)
    async with opened(either) as restarted:
        writer = replace(post, key="k2", persona=Persona("writer", "Writer", ""))
        assert await restarted.find(writer, now(), NONE) == []
        [id] = await restarted.find(post, now(), NONE)
        assert await restarted.find(post, now(), frozenset([id])) == []
        await restarted.finish(post, id)
        await restarted.finish(post, id)
        assert await restarted.find(post, now(), NONE) == [id]
    assert_repaired(either)
    assert either.space.messages[id].edits == 1


@pytest.mark.parametrize("closed_by", ["us", "slack"])
async def test_a_reply_that_outlasts_its_stream(either, monkeypatch, closed_by):
    if closed_by == "us":
        monkeypatch.setattr(Streams, "lifetime", 0.05)
    else:
        either.quirks.stream_seconds = 0.05
    async with opened(either) as adapter:
        post = post_of(either, adapter, REPLY, await either.say("task"))
        id = await preview(adapter, post, 7)
        await until(lambda: not either.seen()[0].streaming)
        await preview(adapter, post, 17, id)
        await adapter.finish(post, id)
    assert_repaired(either)


@pytest.mark.parametrize(
    "link", ["https://a.example/?q=1", "[it](http://a.example)", "a.example/q"]
)
async def test_no_link_is_streamed_or_edited_in(either, link):
    async with opened(either) as adapter:
        post, id = (
            post_of(either, adapter, f"Please see {link} now.", await either.say("task")),
            None,
        )
        for length in range(7, len(post.markdown)):
            id = await preview(adapter, post, length, id)
        assert link not in either.seen()[0].text
        with pytest.raises(Gone):
            await adapter.finish(post, id)
        with pytest.raises(Refused):
            await preview(adapter, post, len(post.markdown))
        await adapter.remove(post.room, id)
        await adapter.post(post)
    assert (shown(either)[-1], either.fetched_links) == (("Analyst", post.markdown, False), set())


async def test_a_task_that_no_person_asked_is_not_streamed_and_blocks_no_stream(slack):
    async with opened(slack) as adapter:
        post = post_of(slack, adapter, REPLY, await slack.say("task"))
        with pytest.raises(Refused):
            await preview(adapter, replace(post, asker="trigger:alerts"), 7)
        assert await preview(adapter, post, 7)
    assert slack.refusals == []


async def test_a_failed_turn_replaces_its_preview(either):
    async with opened(either) as adapter:
        thread = await either.say("task")
        id = await preview(adapter, post_of(either, adapter, REPLY, thread), 7)
        await adapter.finish(post_of(either, adapter, "It timed out.", thread, persona=None), id)
    assert [(text, streaming) for _, text, streaming in shown(either)] == [("It timed out.", False)]


async def test_streams_need_a_thread_and_are_not_tried_again_once_refused(slack):
    async with opened(slack) as adapter:
        post = post_of(slack, adapter, REPLY, await slack.say("task"))
        assert not adapter.can_preview(post.room.top, False)
        assert adapter.can_preview(post.room, False)
        slack.errors["chat.startStream"] = "team_access_not_granted"
        with pytest.raises(Refused):
            await preview(adapter, post, 7)
        assert not adapter.can_preview(post.room, False)
        assert adapter.can_preview(room_of(slack, "1.0", "random"), False)


async def test_previews_in_many_rooms_draw_no_429_and_hold_up_no_reply(slack):
    async def reply(adapter, post):
        id = None
        for length in range(7, len(REPLY)):
            with suppress(RetryLater):
                if adapter.can_preview(post.room, id is not None):
                    id = await preview(adapter, post, length, id)
        await (adapter.finish(post, id) if id else adapter.post(post))

    names = [f"room{n}" for n in range(40)]
    async with opened(slack) as adapter:
        posts = []
        for name in names:
            slack.add_channel(name)
            room = room_of(slack, await slack.say("task", channel=name), name)
            posts.append(post_of(slack, adapter, REPLY, key=name, room=room))
        await asyncio.gather(*(reply(adapter, post) for post in posts))
    replies = [seen for name in names for seen in slack.seen(name)]
    assert [(seen.name, seen.text[-5:]) for seen in replies] == [("Analyst", "flat.")] * 40
    assert slack.called("chat.appendStream")
    assert slack.refusals == []


async def test_a_room_that_was_told_it_may_stream_can(slack):
    async with opened(slack) as adapter:
        posts = [post_of(slack, adapter, REPLY, await slack.say("task")) for _ in range(40)]
        allowed = [post for post in posts if adapter.can_preview(post.room, False)]
        ids = await asyncio.gather(*(preview(adapter, post, 7) for post in allowed))
    assert (len(set(ids)), slack.refusals) == (16, [])
