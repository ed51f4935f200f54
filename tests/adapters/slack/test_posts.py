"""A whole reply is sent once and can be found again. A very long one becomes a file."""

import asyncio

import pytest

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.controls import Button
from panelist.core.support.clock import now
from tests.adapters.slack.harness import opened, post_of, room_of
from tests.servers.slack import SlackServer

LONG = "\n\n".join(f"Paragraph {n}. " + "word " * 150 for n in range(34))
NONE = frozenset()


async def test_buttons_beside_more_text_than_one_block_holds(slack):
    text = "```\n" + "line of code\n" * 250 + "```"
    async with opened(slack) as adapter:
        await adapter.post(post_of(slack, adapter, text, buttons=(Button("Deny", "deny 1"),)))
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


async def test_a_refused_upload_loses_and_repeats_no_text():
    async with SlackServer(read_lag=0, rate_limits=False) as slack, opened(slack) as adapter:
        slack.scopes.remove("files:write")
        post = post_of(slack, adapter, LONG)
        for fault in ("", "", "", "drop-stored"):
            slack.fail_next(fault, method="chat.postMessage")
        with pytest.raises(OutcomeUnknown):
            await adapter.post(post)
        [id] = await adapter.find(post, now(), NONE)
        await adapter.finish(post, id)
    text = " ".join(seen.text for seen in slack.seen())
    assert [text.count(f"Paragraph {n}.") for n in range(34)] == [1] * 34
    assert {seen.name for seen in slack.seen()} == {"Analyst"}
