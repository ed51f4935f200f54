"""Answers to commands, buttons, menus and forms."""

import asyncio

import pytest

from panelist.core.chat.controls import Button, CommandReply, Field, Form, Select
from panelist.core.chat.messages import Room
from panelist.core.support.errors import StoreError
from tests.support import until

FORM = Form(
    "Edit " + "a" * 60,
    "agent edit ann",
    (Field("prompt", "Prompt", "Be brief.", long=True), Field("model", "Model")),
)


def lines(rig):
    return [line for _, _, line, _ in rig.inbox.commands]


async def test_a_command_knows_its_room_and_person(rig, server):
    await rig.listen()
    thread = server.private_thread()
    await server.slash("stop", channel=thread)
    await server.slash("stop", by="bob", channel="dm")
    assert [(room, person.name, person.admin) for room, person, *_ in rig.inbox.commands] == [
        (rig.room(thread=thread), "alice", True),
        (Room("discord", "", server.channel("dm", "bob").id), "bob", False),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("public", [True, False])
@pytest.mark.parametrize("slow", [True, False])
async def test_an_answer_is_as_public_as_the_reply_and_pings_nobody(rig, server, public, slow):
    await rig.listen()
    rig.inbox.reply = CommandReply(f"@everyone {server.mention('bob')}", public=public)
    if slow:
        rig.inbox.command_may_end.clear()
    asking = asyncio.create_task(server.slash("reset"))
    await until(lambda: server.called("POST /interactions/*"))
    rig.inbox.command_may_end.set()
    answer = await asking
    await until(lambda: answer.public == public)
    assert (answer.deferred, "everyone" in answer.text) == (slow, True)
    assert len(server.seen()) == public
    assert server.pings == server.refusals == []


async def test_a_long_answer_comes_whole(rig, server):
    await rig.listen()
    rig.inbox.reply = CommandReply("word " * 1000)
    answer = await server.slash("why")
    await until(lambda: " ".join([answer.text, *answer.follow_ups]).count("word") == 1000)
    assert not answer.public


async def test_a_failure_is_answered(rig, server):
    await rig.listen()
    rig.inbox.reply = StoreError("the disk is full")
    assert "the disk is full" in (await server.slash("reset")).text


async def test_controls_outlive_a_restart(rig, server):
    adapter = await rig.listen()
    notice = await adapter.post(rig.post("Run?", None, buttons=(Button("Approve", "approve 7"),)))
    crowd = tuple(f"agent{n}" for n in range(26))
    menu = (Select("Who", "only", ("a", "b"), ("a", "b"), True), Select("All", "only", crowd, ()))
    rig.inbox.reply = CommandReply("menu", menu=menu, buttons=(Button("Stop", "stop"),) * 7)
    select, *buttons = (await server.slash("menu")).components
    await rig.hang_up()
    await rig.listen()

    await server.use(select, "b", "a")
    await server.use(buttons[6])
    await server.press(notice, "Approve", by="bob")
    assert lines(rig) == ["menu", "only b a", "stop", "approve 7"]
    assert "out of date" in (await server.use({"custom_id": "old", "type": 2})).text


async def test_a_form_opens_and_comes_back(rig, server):
    await rig.listen()
    rig.inbox.reply = CommandReply("Type it instead", form=FORM)
    sent = await server.submit(await server.slash("agent edit ann"), {"model": "local"})
    assert rig.inbox.commands[-1][2:] == (
        "agent edit ann",
        {"prompt": "Be brief.", "model": "local"},
    )
    assert (sent.form, sent.text) == (None, "Type it instead")


async def test_a_form_that_would_cut_a_prompt_short_stays_shut(rig, server):
    await rig.listen()
    form = Form("Edit", "agent edit ann", (Field("prompt", "Prompt", "x" * 4001),))
    rig.inbox.reply = CommandReply("Type it instead", form=form)
    assert (await server.slash("agent edit ann")).text == "Type it instead"


async def test_ask_the_panel_works_on_any_message(rig, server):
    adapter = await rig.listen()
    rig.inbox.reply = CommandReply("Asked.", public=True)
    theirs = await server.say("Q3 fell", by="bob", files=[("q.csv", "text/csv", b"1")])
    answer = await server.ask_the_panel(theirs, "Is it true?", by="carol")
    await server.ask_the_panel(await adapter.post(rig.post("It rose")))
    assert (answer.text, answer.public) == ("Asked.", False)
    assert [
        (message.author.name, message.text, len(message.attachments), person.name, question)
        for message, person, question in rig.inbox.questions
    ] == [("bob", "Q3 fell", 1, "carol", "Is it true?"), ("analyst", "It rose", 0, "alice", "")]


async def test_mentions_that_were_picked_in_a_command_keep_their_names(rig, server):
    await rig.listen()
    await until(lambda: "writer" in str(rig.inbox.values))
    writer, bob = server.mention("writer"), server.mention("bob")
    await server.slash(f"remember {writer} reports to {bob}")
    await server.slash(f"erase person {bob}")
    assert lines(rig) == ["remember @writer reports to bob", f"erase person {bob}"]
    typed = await rig.heard(f"{server.mention('app')} remember {bob} owns billing")
    assert typed.typed == "@panel remember bob owns billing"
