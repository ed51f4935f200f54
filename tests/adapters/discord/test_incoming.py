"""What the inbox gets of people's messages."""

import pytest

from panelist.core.chat.messages import Place
from panelist.core.support.clock import SECOND, now
from tests.servers.inbox import team_of
from tests.support import until


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_rooms_and_people(rig, server):
    server.add_channel("ideas", forum=True)
    await rig.listen()
    top = await rig.heard("one")
    reply = await rig.heard("two", by="bob", thread=top.id)
    post = await rig.heard("three", channel="ideas", by="ci", bot=True)
    direct = await rig.heard("four", channel="dm")

    assert [m.room for m in rig.inbox.messages] == [
        rig.room(),
        rig.room(thread=top.id),
        rig.room("ideas", post.id),
        rig.room("dm"),
    ]
    assert (top.author.name, top.author.admin, top.direct) == ("alice", True, False)
    assert (reply.author.admin, reply.thread_started_at) == (False, top.sent_at)
    assert post.author.bot
    assert direct.direct
    assert abs(top.sent_at - now()) < 60 * SECOND

    await (await rig.open()).post(rig.post("Noted", room=post.room))
    assert [m.thread for m in server.seen("ideas")] == [post.id]


async def test_tokens_become_readable(rig, server):
    await rig.listen()
    await until(lambda: server.role("writer"))
    at, general = server.mention, server.id_of("general")
    cases = {
        f"{at('analyst')}{at('writer')}go": "@analyst @writer go",
        f"hi{at('app')}, **{at('Panelist')}**": "hi @panel, **@panel**",
        f"<#{general}> <a:wave:12> </roll d6:34>": "#general :wave: /roll d6",
        "at <t:1700000000:R>": "at 2023-11-14 22:13 UTC",
        f"`{at('app')}`": f"`{at('app')}`",
        ">>> one\n@analyst": "> one\n> @analyst",
    }
    for raw, readable in cases.items():
        message = await rig.heard(raw)
        assert (message.text, message.typed, message.mentions_people) == (readable, readable, False)


async def test_a_person_who_shares_an_agents_name_is_no_mention_of_it(rig, server):
    await rig.listen()
    namesake = server.world.user("analyst")["id"]
    message = await rig.heard(f"lunch <@{namesake}> and {server.mention('admins')}?")
    assert message.text == "lunch @analyst and @admins?"
    assert "@" not in message.typed
    assert message.mentions_people


async def test_embeds_and_forwards_are_text_but_not_the_authors_words(rig, server):
    await rig.listen()
    embeds = [
        {"type": "rich", "title": "Build", "fields": [{"name": "state", "value": "red"}]},
        {"type": "link", "title": "A link preview"},
    ]
    forwarded = {"content": "@writer\nlook", "embeds": embeds}
    reference = {"type": 1, "message_id": "1"}
    message = await rig.heard(
        "", message_snapshots=[{"message": forwarded}], message_reference=reference
    )
    assert message.text == (
        "Forwarded:\n> @writer\n> look\n> \n> > Build\n> > state: red\n> \n> > A link preview"
    )
    assert (message.typed, message.reply_to) == ("", "")


async def test_a_reply_names_its_message_and_mentions_nobody(rig, server):
    adapter = await rig.listen()
    notice = await adapter.post(rig.post("A notice", None))
    message = await rig.heard("why?", reply_to=notice)
    assert (message.reply_to, message.typed, message.mentions_people) == (notice, "why?", False)


async def test_a_long_paste_keeps_its_mentions(rig, server):
    await rig.listen()
    message = await rig.heard("", files=[("message.txt", "", b"@analyst sum this " + b"1 " * 3000)])
    assert message.typed.startswith("@analyst sum this")
    assert [file.media_type for file in message.attachments] == ["text/plain"]


async def test_a_reply_brings_its_targets_author_text_and_files(rig, server):
    target = await server.say(
        "@writer says\nQ3 fell", by="bob", files=[("q.csv", "text/csv", b"1")]
    )
    rig.inbox.since += 60 * SECOND
    adapter = await rig.listen()
    message = await rig.heard("is this true?", reply_to=target)
    assert message.text == (
        "is this true?\n\nIn reply to bob:\n> @writer says\n> Q3 fell\n> [file: q.csv]"
    )
    assert message.typed == "is this true?"
    assert await (await rig.open()).download(*message.attachments, 10) == b"1"

    ours = await adapter.post(rig.post("It rose"))
    assert "In reply to analyst:\n> It rose" in (await rig.heard("why?", reply_to=ours)).text


async def test_a_reply_brings_nothing_by_a_barred_person(rig, server):
    rig.inbox.team = team_of("analyst", access={"deny_people": server.id_of("bob")})
    await rig.listen()
    target = await server.say("Q3 fell", by="bob", files=[("q.csv", "text/csv", b"1")])
    message = await rig.heard("is this true?", reply_to=target)
    assert ("Q3" in message.text, message.attachments) == (False, ())
    assert "may not read" in message.text


async def test_a_link_to_a_private_thread_does_not_give_its_title(rig, server):
    await rig.listen()
    assert (await rig.heard(f"see <#{server.private_thread()}>")).text == "see #private-thread"


async def test_a_reply_target_that_is_left_out_is_fetched_and_a_deleted_one_is_named(rig, server):
    await rig.listen()
    reference = {"message_id": await server.say("Q3 fell", by="bob"), "type": 0}
    reply = {"type": 19, "message_reference": reference}
    assert "> Q3 fell" in (await rig.heard("true?", **reply)).text
    assert "no longer there" in (await rig.heard("true?", **reply, referenced_message=None)).text


async def test_a_forum_post_has_its_title(rig, server):
    server.add_channel("ideas", forum=True, topic="One idea a post")
    adapter = await rig.listen()
    post = await rig.heard("See above", channel="ideas", title="@analyst is Q3 up?")
    assert post.text == "Title: @analyst is Q3 up?\n\nSee above"
    assert "@analyst" in post.typed
    assert (await rig.heard("more", channel="ideas", thread=post.id)).text == "more"
    for process in (adapter, await rig.open()):
        assert await process.describe(post.room) == Place(
            "ideas", "One idea a post", "@analyst is Q3 up?"
        )


async def test_a_links_preview_is_expected_and_then_passed_on(rig, server):
    await rig.listen()
    for text in ("<https://example.com/a>", "`https://example.com/a`", "no link"):
        assert not (await rig.heard(text)).options
    message = await rig.heard("see https://example.com/a")
    assert message.options == {"expects_preview": True}
    await server.add_preview(message.id, "Q3 results", "Revenue rose")
    (changed,) = await until(lambda: rig.inbox.changed_messages)
    assert changed.text.endswith("> Q3 results\n> Revenue rose")

    only_embeds = {"id": message.id, "channel_id": message.room.channel, "embeds": [{}]}
    server.announce("MESSAGE_UPDATE", server.channel("general"), only_embeds)
    await until(lambda: len(rig.inbox.changed_messages) == 2)
    assert rig.inbox.changed_messages[1].text == changed.text
