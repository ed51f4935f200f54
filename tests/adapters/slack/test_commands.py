"""Slash commands, menus, buttons, forms and whispers."""

import asyncio
from dataclasses import replace

import pytest

from panelist.core.chat.controls import Button, CommandReply, Field, Form, Select
from panelist.core.chat.messages import Person
from tests.adapters.slack.harness import listening, opened, post_of, room_of
from tests.servers.platform import Answer
from tests.support import until

MENU = (
    Select("Mode", "speaker", ("random", "priority"), ("random",)),
    Select("Agents", "only", tuple(f"a{n}" for n in range(120)), ("a119",), multiple=True),
)
FIELDS = (Field("name", "Name", "tutor", required=True), Field("prompt", "Prompt", long=True))
FORM = CommandReply("Or type it.", form=Form("Add an agent to this workspace", "agent add", FIELDS))


def lines(inbox):
    return [line for _, _, line, _ in inbox.commands]


@pytest.mark.parametrize("public", [False, True])
async def test_a_slash_command_is_answered_to_the_right_audience(connected, inbox, public):
    inbox.reply = CommandReply("Now **random** <!here>", public=public)
    answer = await connected.slash("speaker random", by="bob", channel="random")
    room, person = room_of(connected, channel="random"), Person(connected.id_of("bob"), "bob")
    assert inbox.commands == [(room, person, "speaker random", None)]
    assert (answer.text[:12], answer.public) == ("Now *random*", public)
    assert (len(connected.seen("random")), connected.pings) == (public, [])


async def test_tokens_in_a_command(connected, inbox):
    await until(lambda: inbox.values)
    bob = connected.id_of("bob")
    for line in (" ", f"mute {connected.mention('analyst')}", f"instructions <@{bob}|b> & a<b"):
        await connected.slash(line)
    await connected.slash(f"erase person <@{bob}|b>")
    assert lines(inbox) == [
        "menu",
        "mute @analyst",
        "instructions @bob & a<b",
        f"erase person {bob}",
    ]


@pytest.mark.slow
async def test_a_slow_command_is_acknowledged_in_time_and_answered_later(slack, inbox):
    inbox.command_may_end.clear()
    async with listening(slack, inbox):
        asyncio.get_running_loop().call_later(3.1, inbox.command_may_end.set)
        assert await slack.slash("erase room") == Answer("Done.", False)


async def test_a_long_answer_arrives_whole(connected, inbox):
    inbox.reply = CommandReply("\n\n".join(f"agent {n} " + "x" * 500 for n in range(12)), True)
    await connected.slash("agents")
    await until(lambda: "agent 11" in connected.seen()[-1].text)
    assert "".join(seen.text for seen in connected.seen()).count("agent ") == 12


async def test_menus_and_buttons_run_commands(connected, inbox):
    inbox.reply = CommandReply("Panel", menu=MENU, buttons=(Button("Stop", "stop", danger=True),))
    await connected.slash("")
    await connected.choose("Mode", "priority")
    await connected.choose("Agents", "a0", "a119")
    await connected.press(None, "Stop")
    assert lines(inbox) == ["menu", "speaker priority", "only a0 a119", "stop"]
    assert connected.refusals == []


async def test_controls_in_a_thread_act_on_that_thread(slack, inbox):
    thread, bob = await slack.say("task"), Person(slack.id_of("bob"), "bob")
    async with listening(slack, inbox) as adapter:
        buttons = (Button("Approve", "approve 7"),)
        id = await adapter.post(post_of(slack, adapter, "Run it?", thread, buttons=buttons))
        assert await slack.press(id, "Approve", by="bob") == Answer("Done.", False)
        await adapter.whisper(room_of(slack, thread), bob, CommandReply("Panel", menu=MENU), thread)
        inbox.reply = CommandReply("Now priority.", public=True)
        assert await slack.choose("Mode", "priority", by="bob") == Answer("Now priority.", True)
    assert [(room.thread, line) for room, _, line, _ in inbox.commands] == [
        (thread, "approve 7"),
        (thread, "speaker priority"),
    ]
    assert [seen.thread for seen in slack.seen()] == [thread, thread]


async def test_a_form_stays_open_until_it_is_right(connected, inbox):
    inbox.reply = FORM
    await connected.slash("agent add")
    inbox.reply = CommandReply("The prompt is empty.", failed=True)
    assert await connected.submit({}) == {"prompt": "The prompt is empty."}
    inbox.reply = CommandReply("Added tutor.", public=True)
    assert await connected.submit({"prompt": "Teach <b> & c"}) == {}
    await until(connected.seen)
    assert inbox.commands[-1][2:] == ("agent add", {"name": "tutor", "prompt": "Teach <b> & c"})
    assert [seen.text for seen in connected.seen()] == ["Added tutor."]


async def test_a_form_that_slack_cannot_show_gives_way_to_its_text(connected, inbox):
    too_long = (Field("prompt", "Prompt", "x" * 3001),)
    inbox.reply = replace(FORM, form=replace(FORM.form, fields=too_long))
    assert await connected.slash("agent edit tutor") == Answer("Or type it.", False)


async def test_a_whisper_reaches_one_person(slack):
    async with opened(slack) as adapter:
        bob = Person(slack.id_of("bob"), "bob")
        await adapter.whisper(room_of(slack), bob, CommandReply("Did you mean it?"), "1.0")
    assert (slack.whispers, slack.seen()) == ([("bob", "Did you mean it?")], [])


@pytest.mark.parametrize("in_thread", [False, True])
async def test_ask_the_panel_hands_over_the_message_and_who_asked(connected, inbox, in_thread):
    thread = await connected.say("first") if in_thread else ""
    id = await connected.say("The launch slips.", by="carol", thread=thread)
    assert await connected.ask_the_panel(id, by="bob") == Answer("Done.", False)
    [(message, person, _)] = inbox.questions
    assert (message.id, message.room.thread, message.text) == (id, thread, "The launch slips.")
    assert (message.author.name, person.name) == ("carol", "bob")
