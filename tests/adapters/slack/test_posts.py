"""A whole reply is sent once and can be found again. A very long one becomes a file."""

import asyncio
from dataclasses import replace

import pytest

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.controls import Button
from panelist.core.chat.posts import OutgoingFile, Part
from panelist.core.support.clock import now
from tests.adapters.slack.harness import ANALYST, opened, post_of, room_of
from tests.servers.slack import SlackServer

LONG = "\n\n".join(f"Paragraph {n}. " + "word " * 150 for n in range(34))
NONE = frozenset()


async def test_buttons_beside_more_text_than_one_block_holds(slack):
    text = "```\n" + "line of code\n" * 250 + "```"
    async with opened(slack) as adapter:
        await adapter.post(
            post_of(slack, adapter, text, persona=None, buttons=(Button("Deny", "deny 1"),))
        )
    [seen] = slack.seen()
    pieces = [block["text"]["text"] for block in slack.space.messages[seen.id].wire["blocks"][:-1]]
    assert seen.buttons == ["Deny"]
    assert [piece.count("```") for piece in pieces] == [2, 2]
    assert "".join(pieces).count("line of code") == 250


@pytest.mark.parametrize(("fault", "copies"), [("500", 0), ("500-stored", 1), ("drop-stored", 1)])
@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_post_in_doubt_is_sent_once_and_found(either, fault, copies, in_thread):
    thread = await either.say("task") if in_thread else ""
    async with opened(either) as adapter:
        await adapter.post(post_of(either, adapter, "Same.", thread, key="other"))
        post, since = post_of(either, adapter, "Same.", thread), now()
        either.fail_next(fault)
        with pytest.raises(OutcomeUnknown):
            await adapter.post(post)
        for n in range(20):
            await either.say(f"chatter {n}", thread=thread)
        found = await adapter.find(post, since, NONE)
        for id in found:
            await adapter.finish(post, id)
    assert found == [seen.id for seen in either.seen()[1:]]
    assert (len(found), len(either.called("chat.postMessage"))) == (copies, 2)
    assert either.called("chat.update") == []


async def test_somebody_elses_copy_of_our_marker_is_not_ours(either):
    async with opened(either) as adapter:
        post = post_of(either, adapter, "Hello.")
        id = await adapter.post(post)
        await either.say("x", bot=True, metadata=either.space.messages[id].wire["metadata"])
        assert await adapter.find(post, now(), NONE) == [id]


async def test_a_429_holds_back_that_channel_only(slack):
    async with opened(slack) as adapter:
        post = post_of(slack, adapter, "Hello.")
        slack.fail_next("429")
        with pytest.raises(RetryLater) as first:
            await adapter.post(post)
        with pytest.raises(RetryLater):
            await adapter.post(post)
        await adapter.post(post_of(slack, adapter, "Hi.", room=room_of(slack, channel="random")))
    assert (first.value.seconds, first.value.rate_limited) == (1, True)
    assert len(slack.called("chat.postMessage")) == 2


async def test_no_connection_is_a_pause_and_a_refusal_names_the_fix():
    async with SlackServer() as slack, opened(slack) as adapter:
        post = post_of(slack, adapter, "Hello.")
        slack.space.channels[slack.id_of("general")].member = False
        with pytest.raises(Refused, match="/invite @panel"):
            await adapter.post(post)
    with pytest.raises(RetryLater):
        await adapter.post(post)
    await adapter.close()


async def test_finishing_a_deleted_message_is_gone(either):
    async with opened(either) as adapter:
        post = post_of(either, adapter, "Hello.")
        id = await adapter.post(post)
        await either.delete(id)
        with pytest.raises(Gone):
            await adapter.finish(post, id)


async def test_a_second_copy_is_removed_or_blanked(either):
    async with opened(either) as adapter:
        post = post_of(either, adapter, "Hello.")
        first, second = await adapter.post(post), await adapter.post(post)
        await adapter.remove(post.room, second)
        await adapter.remove(post.room, second)
        assert await adapter.find(post, now(), NONE) == [first]
    assert [seen.text for seen in either.seen()].count("Hello.") == 1


@pytest.mark.parametrize(
    "fault", [None, pytest.param("429", marks=pytest.mark.slow), "500", "drop-stored"]
)
async def test_a_long_reply_is_uploaded_once(either, fault):
    async with opened(either) as adapter:
        post = post_of(either, adapter, LONG, await either.say("task"))
        if fault:
            either.fail_next(fault, method="files.completeUploadExternal")
            with pytest.raises(OutcomeUnknown):
                await adapter.post(post)
            await asyncio.sleep(1 if fault == "429" else 0)
        else:
            await adapter.post(post)
        [id] = await adapter.find(post, now(), NONE)
        await adapter.finish(post, id)
    opening, file = either.seen()
    assert opening.text.startswith("Paragraph 0.")
    assert (file.name, file.thread, file.files[0][1]) == ("Analyst", opening.thread, LONG.encode())


@pytest.mark.parametrize("may_upload", [True, False])
async def test_a_very_long_reply_that_is_redone_leaves_nothing_behind(may_upload):
    async with SlackServer(harsh=False) as slack, opened(slack) as adapter:
        if not may_upload:
            slack.scopes.remove("files:write")
        id = await adapter.post(post_of(slack, adapter, LONG))
        assert len(slack.seen()) > 1
        await adapter.finish(post_of(slack, adapter, "Shorter.", key="k2"), id)
    assert [seen.text for seen in slack.seen()] == ["**Analyst**: Shorter."]


async def test_a_refused_upload_loses_and_repeats_no_text():
    async with SlackServer(read_lag=0, rate_limits=False) as slack, opened(slack) as adapter:
        slack.scopes.remove("files:write")
        post = post_of(slack, adapter, LONG)
        for fault in ("", "drop-stored"):
            slack.fail_next(fault, method="chat.postMessage")
        with pytest.raises(OutcomeUnknown):
            await adapter.post(post)
        [id] = await adapter.find(post, now(), NONE)
        await adapter.finish(post, id)
    text = " ".join(seen.text for seen in slack.seen())
    assert [text.count(f"Paragraph {n}.") for n in range(34)] == [1] * 34
    assert {seen.name for seen in slack.seen()} == {"Analyst"}


async def test_a_long_reply_with_a_table_is_one_message_in_markdown(slack):
    reply = "## Q3\n\n| Region | Total |\n| --- | --- |\n" + "| **North** | 4,711 |\n" * 360
    async with opened(slack) as adapter:
        post = post_of(slack, adapter, reply)
        id = await adapter.post(post)
    assert (post.count, slack.space.messages[id].markdown) == (1, True)
    assert [seen.text for seen in slack.seen()] == [reply.strip()]


async def test_a_reply_that_slack_refuses_as_markdown_is_still_one_message():
    async with SlackServer(takes_markdown=False) as slack, opened(slack) as adapter:
        id = await adapter.post(post_of(slack, adapter, "**Up.** " + "word " * 1500))
    shown = " ".join(block["text"]["text"] for block in slack.space.messages[id].wire["blocks"])
    assert (shown.split()[0], shown.count("word"), len(slack.seen())) == ("*Up.*", 1500, 1)


async def test_a_part_that_an_older_version_stored_is_still_sent_as_mrkdwn(slack):
    async with opened(slack) as adapter:
        id = await adapter.post(post_of(slack, adapter, "**Up**", part=Part("*Up* &amp; up")))
    assert (slack.space.messages[id].markdown, slack.seen()[0].text) == (False, "*Up* & up")


@pytest.mark.parametrize("persona", [None, ANALYST])
async def test_finishing_again_takes_the_buttons_away(either, persona):
    async with opened(either) as adapter:
        post = post_of(either, adapter, "Run it?", persona=persona)
        id = await adapter.post(replace(post, buttons=(Button("Approve", "approve 7"),)))
        assert either.seen()[0].buttons == ["Approve"]
        await adapter.finish(post, id)
    assert [(seen.text[-7:], seen.buttons) for seen in either.seen()] == [("Run it?", [])]


async def test_a_post_for_a_locked_thread_goes_to_the_channel_and_is_found_there(either):
    thread = await either.say("task")
    either.space.messages[thread].locked = True
    async with opened(either) as adapter:
        post = post_of(either, adapter, "Hello.", thread)
        id = await adapter.post(post)
        assert await adapter.find(post, now(), NONE) == [id]
        await adapter.finish(post, id)
    assert [(s.name, s.text, s.thread) for s in either.seen()] == [("Analyst", "Hello.", "")]


@pytest.mark.parametrize(("fault", "copies"), [("500", 0), ("drop-stored", 1)])
async def test_a_file_is_posted_under_its_persona_and_found_when_in_doubt(either, fault, copies):
    chart = OutgoingFile("chart.png", "image/png", b"\x89PNG")
    thread = await either.say("task")
    async with opened(either) as adapter:
        post = post_of(either, adapter, "", thread, part=Part(""), file=chart)
        earlier = await adapter.post(post)
        either.fail_next(fault)
        with pytest.raises(OutcomeUnknown):
            await adapter.post(post)
        found = await adapter.find(post, now(), frozenset([earlier]))
        assert len(found) == copies
        for id in found:
            await adapter.finish(post, id)
            await adapter.remove(post.room, id)
    [seen] = either.seen()
    assert (seen.name, seen.thread, seen.files) == ("Analyst", thread, [("chart.png", chart.data)])
