"""What the inbox gets of what people do."""

import pytest

from panelist.core.adapter import Refused
from panelist.core.support.clock import SECOND, now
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
    assert message.text == "Forwarded:\n> @writer\n> look\n> \n> > Build\n> > state: red"
    assert (message.typed, message.reply_to) == ("", "")


async def test_a_reply_names_its_message_and_mentions_nobody(rig, server):
    adapter = await rig.listen()
    notice = await adapter.post(rig.post("A notice", None))
    message = await rig.heard("why?", reply_to=notice)
    assert (message.reply_to, message.typed, message.mentions_people) == (notice, "why?", False)


async def test_our_own_posts_never_come_back(rig, server):
    await rig.listen()
    worker = await rig.open()
    post = rig.post("@writer over to you")
    await worker.finish(post, await worker.preview(post, None))
    await worker.post(rig.post("A notice", None))
    foreign = await rig.heard("deployed", by="CI", bot=True, webhook_id=server.add_webhook()["id"])
    assert rig.inbox.events == [("received", "", foreign.id)]


async def test_events_keep_their_order_through_a_locked_database(rig, server):
    await rig.listen()
    rig.inbox.failures = 2
    first = await server.say("one")
    second = await server.say("two", thread=first)
    await server.edit(first, "uno")
    await server.react(second, "👍")
    await server.react(second, by="bob")
    await server.delete(first)
    await until(lambda: ("deleted", "", first) in rig.inbox.events)
    assert rig.inbox.events == [
        ("received", "", first),
        ("received", first, second),
        ("edited", "", first, "uno"),
        ("stopped", "bob", second),
        ("deleted", "", first),
    ]


async def test_a_thread_that_was_never_announced_is_looked_up(rig, server):
    await rig.listen()
    thread = server.world.add_channel("old", 11, parent=server.channel("general")).id
    server.fail_next("500", on=f"GET /channels/{thread}")
    said = [await server.say(f"line {n}", thread=thread) for n in range(3)]
    await until(lambda: len(rig.inbox.messages) == 3)
    assert [(m.id, m.room) for m in rig.inbox.messages] == [
        (id, rig.room(thread=thread)) for id in said
    ]


async def test_a_malformed_event_costs_only_itself(rig, server):
    adapter = await rig.listen()
    server.gateway.emit("MESSAGE_CREATE", {"nonsense": True})
    server.gateway.emit("MESSAGE_CREATE", {"id": "1", "channel_id": server.id_of("general")})
    await rig.heard("still here")
    assert adapter.ready
    assert len(server.gateway.identifies) == 1


async def test_a_long_paste_keeps_its_mentions(rig, server):
    await rig.listen()
    message = await rig.heard("", files=[("message.txt", "", b"@analyst sum this " + b"1 " * 3000)])
    assert message.typed.startswith("@analyst sum this")
    assert [file.media_type for file in message.attachments] == ["text/plain"]


async def test_files_are_fetched_without_the_token_even_after_their_address_expired(rig, server):
    adapter = await rig.listen()
    server.link_seconds = -10
    (file,) = (await rig.heard("see", files=[("q 3.csv", "text/csv", b"a,b")])).attachments
    server.link_seconds = 100
    assert "http" not in file.ref
    assert await adapter.download(file, 10) == b"a,b"
    assert await (await rig.open()).download(file, 10) == b"a,b"
    assert len(server.downloads) == 3
    assert not any("Authorization" in headers for headers in server.downloads)


async def test_files_that_cannot_be_had(rig, server):
    adapter = await rig.listen()
    real = server.upload(server.channel("general"), "a.txt", "", b"x" * 100)
    # The same server under another name: a host that is not the API's.
    elsewhere = {**real, "id": "1", "url": real["url"].replace("127.0.0.1", "localhost")}
    message = await rig.heard("see", attachments=[{**real, "size": 1}, elsewhere])
    understated, foreign = message.attachments
    with pytest.raises(Refused, match="own hosts"):
        await adapter.download(foreign, 1000)
    assert server.downloads == []
    with pytest.raises(Refused, match="larger than 50"):
        await adapter.download(understated, 50)
    await server.delete(message.id)
    with pytest.raises(Refused, match="Unknown Message"):
        await (await rig.open()).download(understated, 1000)


async def test_earlier_reads_a_thread_and_its_first_message_without_a_connection(rig, server):
    worker = await rig.open()
    first = await server.say(f"{server.mention('Panelist')} the launch is on 9 May")
    for n in range(130):
        await server.say(f"reply {n}", thread=first)
    room = rig.room(thread=first)
    await worker.post(rig.post("ours", room=room))
    task = await server.say("which date?", thread=first)
    await rig.readable()

    opening, *replies = await worker.earlier(room, task, 120)
    assert (opening.room, opening.text) == (room.top, "@panel the launch is on 9 May")
    assert [m.text for m in replies] == [f"reply {n}" for n in range(11, 130)]
    assert len(await worker.earlier(room, (await server.say("x", thread=first)), 1)) == 1


async def test_a_forum_posts_opening_stays_in_its_own_room(rig, server):
    server.add_channel("ideas", forum=True)
    first = await server.say("An idea", channel="ideas")
    await server.say("more", channel="ideas", thread=first)
    task = await server.say("well?", channel="ideas", thread=first)
    room = rig.room("ideas", first)
    for limit in (1, 10):
        found = await (await rig.open()).earlier(room, task, limit)
        assert (found[0].room, found[0].text) == (room, "An idea")


async def test_earlier_in_a_hidden_channel(rig, server):
    server.deny("view_channel")
    with pytest.raises(Refused, match="Missing Access"):
        await (await rig.open()).earlier(rig.room(), await server.say("hi"), 10)
