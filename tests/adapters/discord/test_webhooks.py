"""Creating, sharing and replacing a channel's webhook."""

import asyncio
import logging

import pytest

from panelist.core.adapter import RetryLater
from tests.adapters.discord.rig import WRITER


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_personas_share_one_webhook_across_processes(rig, server, caplog):
    caplog.set_level(logging.DEBUG)
    foreign = server.add_webhook()
    first, second = await rig.open(), await rig.open()
    await asyncio.gather(first.post(rig.post("one")), first.post(rig.post("two", WRITER)))
    await second.post(rig.post("three"))

    assert rig.shown() == [("analyst", "one"), ("writer", "two"), ("analyst", "three")]
    assert server.seen()[0].avatar.endswith("/72x72/1f98a.png")
    (ours,) = [hook for hook in server.world.webhooks.values() if hook is not foreign]
    assert ours["token"] not in caplog.text + str(rig.inbox.values)
    assert not any(call.authorised for call in server.called("POST /webhooks/*"))
    assert server.refusals == []


async def test_a_webhook_whose_creation_got_no_answer_is_not_made_twice(rig, server):
    adapter = await rig.open()
    server.fail_next("500-stored", on="POST /channels/*/webhooks")
    with pytest.raises(RetryLater):
        await adapter.post(rig.post("one"))
    await adapter.post(rig.post("one"))
    assert len(server.world.webhooks) == 1


@pytest.mark.parametrize("to", [None, "random"], ids=["deleted", "moved"])
@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_lost_webhook_is_replaced_once(rig, server, to, in_thread):
    adapter = await rig.open()
    room = rig.room(thread=server.private_thread() if in_thread else "")
    await adapter.post(rig.post("one", room=room))
    server.move_webhooks(to=to)
    await adapter.post(rig.post("two", room=room))
    await adapter.post(rig.post("three", room=room))

    assert rig.shown() == [("analyst", "one"), ("analyst", "two"), ("analyst", "three")]
    assert server.seen("random") == []
    assert len(server.called("POST /channels/*/webhooks")) == 2
    assert len(server.refusals) <= 1
