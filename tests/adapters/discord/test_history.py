"""Reading a room's earlier messages."""

import pytest

from panelist.core.adapter import Refused


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


@pytest.mark.slow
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
        assert (found[0].room, found[0].text) == (room, "Title: A post\n\nAn idea")


async def test_earlier_in_a_hidden_channel(rig, server):
    server.deny("view_channel")
    with pytest.raises(Refused, match="Missing Access"):
        await (await rig.open()).earlier(rig.room(), await server.say("hi"), 10)
