"""`/panel`, its controls, and what the app says besides replies."""

import asyncio

import pytest

from panelist.core.chat.controls import USAGES, Button, CommandReply, Field, Form, Select
from panelist.core.chat.messages import Person, Room
from panelist.core.support.errors import StoreError
from tests.adapters.discord.rig import ANALYST
from tests.support import until

FORM = Form(
    "Edit " + "a" * 60,
    "agent edit ann",
    (Field("prompt", "Prompt", "Be brief.", long=True), Field("model", "Model")),
)


def lines(rig):
    return [line for _, _, line, _ in rig.inbox.commands]


async def test_every_command_is_a_subcommand(rig, server):
    await rig.listen()
    typed = [f"{usage.name} a b" if usage.option else usage.name for usage in USAGES]
    for line in typed:
        assert (await server.slash(line)).text == "Done."
    assert lines(rig) == typed
    speaker = server.world.commands[0]["options"][0]
    assert (speaker["name"], speaker["options"][0]["name"]) == ("speaker", "mode")


async def test_commands_are_registered_only_when_they_changed(rig, server):
    server.world.commands = [{"id": "1", "name": "other", "description": "Not ours"}]

    async def start():
        looks = len(server.called("GET /applications/*"))
        await rig.listen()
        await until(lambda: len(server.called("GET /applications/*")) > looks)
        await rig.heard("settled")

    await start()
    await until(lambda: len(server.world.commands) == 2)
    await rig.hang_up()
    await start()
    await server.slash("help")
    assert len(server.called("PUT /applications/*")) == 1
    await rig.hang_up()
    server.world.commands[1]["options"].pop()
    await start()
    await until(lambda: len(server.called("PUT /applications/*")) == 2)


async def test_a_command_knows_its_room_and_person(rig, server):
    await rig.listen()
    thread = server.private_thread()
    await server.slash("stop", channel=thread)
    await server.slash("stop", by="bob", channel="dm")
    assert [(room, person.name, person.admin) for room, person, *_ in rig.inbox.commands] == [
        (rig.room(thread=thread), "alice", True),
        (Room("discord", "", server.channel("dm", "bob").id), "bob", False),
    ]


async def test_options_of_another_name_or_type_are_read(rig, server):
    await rig.listen()
    option = {"name": "amount", "type": 10, "value": 2.5}
    data = {"name": "panel", "options": [{"name": "budget", "type": 1, "options": [option]}]}
    await server.interact(2, data)
    await server.interact(2, {"name": "panel", "options": [{"name": "x", "value": "speaker a"}]})
    assert lines(rig) == ["budget 2.5", "speaker a"]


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


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("speaker RO", ["round-robin"]),
        ("strategy", ["sequential", "parallel"]),
        ("mute analyst @wr", ["analyst writer"]),
        ("priority analyst=3 w", ["analyst=3 writer="]),
        ("agent edit an", ["analyst"]),
    ],
)
async def test_completion(rig, server, line, choices):
    await rig.listen()
    assert (await server.slash(line, focused=True)).choices == choices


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


async def test_a_whisper_is_a_direct_message_or_else_a_reply(rig, server):
    adapter, about = await rig.open(), await server.say("@anlyst hi", by="bob")
    bob, reply = Person(server.id_of("bob"), "bob"), CommandReply("Did you mean analyst?")
    await adapter.whisper(rig.room(), bob, reply, about)
    ((person, text),) = server.whispers
    assert (person, text.splitlines()[0]) == ("bob", "Did you mean analyst?")
    assert server.seen() == []

    server.closed_dms.add("bob")
    await adapter.whisper(rig.room(), bob, reply, about)
    assert rig.shown() == [("", "Did you mean analyst?")]
    assert server.pings == []


async def test_a_whispered_control_stays_in_its_room_and_bots_get_none(rig, server):
    adapter, about = await rig.open(), await server.say("@panel menu")
    reply = CommandReply("menu", buttons=(Button("Stop", "stop"),))
    await adapter.whisper(rig.room(), Person("1", "ci", bot=True), reply, about)
    await adapter.whisper(rig.room(), Person(server.id_of("alice"), "alice"), reply, about)
    assert [message.buttons for message in server.seen()] == [["Stop"]]


@pytest.mark.parametrize("place", ["channel", "thread under it", "forum post"])
async def test_signs_of_life(rig, server, place):
    server.add_channel("ideas", forum=True)
    channel = "ideas" if place == "forum post" else "general"
    adapter, task = await rig.open(), await server.say("@analyst hi", channel=channel)
    room = rig.room(channel, "" if place == "channel" else task)
    await adapter.activity(room, task, None)
    assert server.reactions == {(task, "👀")}
    if place == "thread under it":
        await adapter.open_thread(room, task)

    await adapter.activity(room, task, ANALYST)
    for tool in ("search", "add", "search"):
        await adapter.activity(room, task, ANALYST, tool)
    await adapter.idle(room, task)
    assert len(server.typing) == 1
    assert rig.shown(channel) == [("", "-# analyst uses `search`, `add`")]
    assert server.reactions == set()


async def test_signs_of_life_never_fail(rig, server):
    server.deny("add_reactions", "send_messages")
    adapter, task = await rig.open(), await server.say("@analyst hi")
    for persona, tool in ((None, ""), (ANALYST, ""), (ANALYST, "search")):
        await adapter.activity(rig.room(), task, persona, tool)
    assert [status for status, _ in server.refusals] == [403] * 3
