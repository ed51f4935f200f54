"""Agents can read the messages that came before a task."""

import pytest

from panelist.core.adapter import Refused
from tests.adapters.slack.harness import opened, post_of, room_of


async def test_earlier_in_a_channel(either):
    async with opened(either) as adapter:
        for n in range(30):
            await either.say(f"line {n}", by="bob")
        await adapter.post(post_of(either, adapter, "Ours."))
        task = await either.say("@analyst sum up")
        await either.say("later")
        earlier = await adapter.earlier(room_of(either), task, 20)
    assert [(m.author.name, m.text) for m in earlier] == [
        ("bob", f"line {n}") for n in range(10, 30)
    ]


async def test_earlier_in_a_thread_keeps_its_first_message(either):
    first = await either.say("the launch is on 9 May")
    for n in range(40):
        await either.say(f"line {n}", thread=first)
    task = await either.say("@analyst which date?", thread=first)
    room = room_of(either, first)
    async with opened(either) as adapter:
        earlier = await adapter.earlier(room, task, 3)
        either.scopes.remove("channels:history")
        with pytest.raises(Refused, match="add the scope channels:history"):
            await adapter.earlier(room, task, 3)
    assert [(m.room, m.text) for m in earlier] == [
        (room.top, "the launch is on 9 May"),
        (room, "line 38"),
        (room, "line 39"),
    ]
