"""The order in which events reach the inbox."""

import pytest

from tests.support import until


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_our_own_posts_never_come_back(rig, server):
    await rig.listen()
    worker = await rig.open()
    post = rig.post("@writer over to you")
    await worker.finish(post, await worker.preview(post, None))
    await worker.post(rig.post("A notice", None))
    foreign = await rig.heard("deployed", by="CI", bot=True, webhook_id=server.add_webhook()["id"])
    assert rig.inbox.events == [("received", "", foreign.id)]


@pytest.mark.slow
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


async def test_the_repeat_sign_asks_for_a_retry(rig, server):
    reply = await (await rig.listen()).post(rig.post("It rose"))
    await server.react(reply, "🔁", by="bob")
    await until(lambda: rig.inbox.events == [("retried", "bob", reply)])
