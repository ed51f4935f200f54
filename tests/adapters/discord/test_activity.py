"""Signs of life and private notices."""

import pytest

from panelist.core.chat.controls import Button, CommandReply
from panelist.core.chat.messages import Person
from tests.adapters.discord.rig import ANALYST
from tests.support import until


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


async def test_a_long_whisper_that_must_be_a_reply_comes_whole(rig, server):
    adapter, about = await rig.open(), await server.say("@panel help", by="bob")
    server.closed_dms.add("bob")
    text = "\n".join(f"Command number {n}." for n in range(150))
    await adapter.whisper(rig.room(), Person(server.id_of("bob"), "bob"), CommandReply(text), about)
    assert "\n".join(message.text for message in server.seen()) == text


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


@pytest.mark.slow
async def test_typing_lasts_until_the_last_task_is_over_or_a_person_is_asked(rig, server):
    server.limits.enabled = False
    adapter, room = await rig.open(), rig.room()
    adapter.typing.seconds_between = 0.08

    async def renewals():
        """Count them during a few of another room's, after any that was on its way."""
        await adapter.activity(rig.room("random"), "", ANALYST)
        counts = []
        for _ in range(2):
            wanted = server.typing.count("random") + 2
            await until(lambda wanted=wanted: server.typing.count("random") >= wanted)
            counts.append(server.typing.count("general"))
        return counts[1] - counts[0]

    for task in ("", "1"):
        await adapter.activity(room, task, ANALYST)
    await adapter.idle(room, "")
    assert await renewals() > 0
    await adapter.post(rig.post("Run it?", None, buttons=(Button("Approve", "approve 7"),)))
    assert await renewals() == 0
    await adapter.activity(room, "1", ANALYST, "search")
    assert await renewals() > 0
    await adapter.idle(room, "1")
    assert await renewals() == 0
