"""Posting from a process with no gateway connection."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.controls import Button, CommandReply
from panelist.core.chat.messages import Person
from panelist.core.chat.posts import OutgoingFile, Part
from panelist.core.support.clock import now
from tests.adapters.discord.rig import WRITER


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_a_notice_comes_from_the_app_with_its_buttons(rig, server):
    adapter = await rig.open()
    await adapter.post(rig.post("Run it?", None, buttons=(Button("Approve", "approve 7"),)))
    (notice,) = server.seen()
    assert (notice.name, notice.buttons) == ("", ["Approve"])


async def test_a_nonce_turns_an_unseen_preview_into_the_reply(rig, server):
    adapter, post = await rig.open(), rig.post("The reply", room=rig.room("dm"))
    preview = await adapter.preview(replace(post, markdown="The"), None)
    assert await adapter.post(post) == preview
    assert [text.split()[-2:] for _, text in rig.shown("dm")] == [["The", "reply"]]

    await server.delete(preview)
    await adapter.post(post)
    assert len(server.seen("dm")) == 1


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


async def test_an_edit_leaves_only_the_new_buttons_and_files(rig, server):
    adapter = await rig.open()
    notice = await adapter.post(rig.post("Run?", None, buttons=(Button("Approve", "approve 7"),)))
    reply = await adapter.post(rig.post("Long", file="All of it"))
    other = await rig.open()
    await other.finish(rig.post("Approved", None), notice)
    await other.finish(rig.post("Short"), reply)
    assert [(m.text, m.buttons, m.files) for m in server.seen()] == [
        ("Approved", [], []),
        ("Short", [], []),
    ]
    with pytest.raises(Gone):
        await other.finish(rig.post("By another agent", WRITER), reply)
    assert len(server.seen()) == 1


async def test_no_link_of_ours_is_previewed(rig, server):
    adapter, text = await rig.listen(), "https://example.com/?secret"
    for persona in (WRITER, None):
        post = rig.post(text, persona)
        await adapter.finish(post, await adapter.preview(post, None))
    rig.inbox.reply = CommandReply(text, public=True)
    await server.slash("status")
    await adapter.whisper(rig.room(), Person(server.id_of("bob"), "bob"), rig.inbox.reply, "1")
    bodies = [call.body for call in server.calls if text in str(call.body)]
    assert [body["flags"] & 4 for body in bodies] == [4] * 6


@pytest.mark.slow
@pytest.mark.parametrize("channel", ["general", "dm"])
async def test_a_file_is_posted_under_the_persona_and_found_again(rig, server, channel):
    adapter, since = await rig.open(), now()
    text = rig.post("Here it is", room=rig.room(channel))
    post = replace(
        text, key="file", part=Part(""), file=OutgoingFile('q"3\n.png', "image/png", b"\x89")
    )
    await adapter.post(text)
    server.fail_next("500-stored")
    with pytest.raises(OutcomeUnknown):
        await adapter.post(post)
    await rig.readable()
    other = await rig.open()
    (found,) = await other.find(post, since, frozenset())
    await other.finish(post, found)
    _, message = server.seen(channel)
    assert (message.id, message.files) == (found, [("q_3_.png", b"\x89")])
    assert "analyst" in message.name + message.text


async def test_a_file_that_is_too_large_is_refused_with_the_cause(rig, server):
    post = replace(rig.post(""), file=OutgoingFile("a.bin", "", bytes(10 * 1024 * 1024 + 1)))
    with pytest.raises(Refused, match="larger than this server allows"):
        await (await rig.open()).post(post)
