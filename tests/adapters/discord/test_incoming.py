"""What the inbox gets of people's messages."""

import pytest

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


async def test_a_long_paste_keeps_its_mentions(rig, server):
    await rig.listen()
    message = await rig.heard("", files=[("message.txt", "", b"@analyst sum this " + b"1 " * 3000)])
    assert message.typed.startswith("@analyst sum this")
    assert [file.media_type for file in message.attachments] == ["text/plain"]
