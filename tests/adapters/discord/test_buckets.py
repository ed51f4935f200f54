"""The rate limits that Discord announces."""

import asyncio
import time

import pytest

from panelist.core.adapter import RetryLater
from tests.adapters.discord.rig import Rig
from tests.servers.discord import DiscordServer, Quirks


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_a_429_is_left_to_the_core(rig, server):
    adapter = await rig.open()
    server.fail_next("429")
    with pytest.raises(RetryLater) as later:
        await adapter.post(rig.post("one"))
    assert later.value.rate_limited
    assert later.value.seconds == pytest.approx(0.2, abs=0.01)
    assert server.seen() == []


@pytest.mark.slow
async def test_announced_limits_are_waited_out(rig, server):
    adapter = await rig.open()
    await asyncio.gather(*(adapter.post(rig.post(f"reply {n}")) for n in range(7)))
    assert len(server.seen()) == 7
    assert server.refusals == []


@pytest.mark.slow
async def test_a_bucket_shared_by_all_webhooks_costs_a_pause_and_no_post():
    async with DiscordServer(quirks=Quirks(one_bucket=True)) as server:
        rig = Rig(server)
        adapter = await rig.open()
        server.limits.stopped_at = time.monotonic()
        for n in range(5):
            await adapter.post(rig.post(f"reply {n}"))
        elsewhere = rig.post("elsewhere", room=rig.room("random"))
        with pytest.raises(RetryLater):
            await adapter.post(elsewhere)
        server.limits.stopped_at = None
        await adapter.post(elsewhere)
        assert rig.shown("random") == [("analyst", "elsewhere")]
        await rig.close()
