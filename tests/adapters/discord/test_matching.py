"""Finding a post again after its outcome was unknown."""

from dataclasses import replace

import pytest

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.core.adapter import Gone
from panelist.core.chat.posts import Part
from panelist.core.support.clock import now
from tests.adapters.discord.rig import WRITER, Rig
from tests.servers.discord import DiscordServer


@pytest.fixture(params=[pytest.param(True, marks=pytest.mark.slow), False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


@pytest.mark.parametrize("fault", ["500-stored", "drop-stored"])
@pytest.mark.parametrize("channel", ["general", "dm"])
async def test_a_post_with_an_unknown_outcome_is_made_once_and_found(rig, server, fault, channel):
    adapter, since = await rig.open(), now()
    text = "It is :smile: for @\u200beveryone "
    earlier = await adapter.post(rig.post(text, room=rig.room(channel)))
    post = rig.post(text, room=rig.room(channel))
    server.fail_next(fault)
    with pytest.raises(OutcomeUnknown):
        await adapter.post(post)

    await rig.readable()
    _, stored = server.seen(channel)
    assert await (await rig.open()).find(post, since, frozenset({earlier})) == [stored.id]


async def test_find_passes_over_lookalikes(rig, server):
    adapter, since = await rig.open(), now()
    await adapter.post(rig.post("yes", WRITER))
    await adapter.post(rig.post("yes, but"))
    await adapter.post(rig.post("yes", None))
    await adapter.preview(rig.post("ye", WRITER), None)
    await server.say("yes", by="analyst", bot=True, webhook_id=server.add_webhook()["id"])
    await rig.readable()
    assert await adapter.find(rig.post("yes"), since, frozenset()) == []


@pytest.mark.parametrize("skew", [-120, 120])
async def test_find_allows_for_discords_clock(harsh, skew):
    async with DiscordServer(harsh=harsh, clock_skew=skew - 30) as server:
        rig = Rig(server)
        adapter, post = await rig.open(), rig.post("yes")
        await adapter.post(post)
        server.world.clock_skew += 30
        since = now()
        wanted = await adapter.post(post)
        await rig.readable()
        assert await adapter.find(post, since, frozenset()) == [wanted]
        await rig.close()


async def test_find_reads_past_a_hundred_messages(rig, server):
    adapter, since, post = await rig.open(), now(), rig.post("yes")
    for _ in range(120):
        await server.say("chatter")
    wanted = await adapter.post(post)
    await rig.readable()
    assert await adapter.find(post, since, frozenset()) == [wanted]


@pytest.mark.parametrize("channel", ["general", "dm"])
async def test_another_process_finishes_a_preview_with_other_text(rig, server, channel):
    since, post = now(), rig.post("A first try", room=rig.room(channel))
    await (await rig.open()).preview(post, None)
    await rig.readable()
    final = replace(post, part=Part("The reply", file="# All of it"))
    (found,) = await (await rig.open()).find(final, since, frozenset())
    await (await rig.open()).finish(final, found)

    (message,) = server.seen(channel)
    assert message.text.endswith("The reply")
    assert "analyst" in message.name + message.text
    assert message.files == [("reply.md", b"# All of it")]
    assert server.refusals == []


async def test_a_failed_turns_preview_gives_way_to_a_notice(rig, server):
    adapter, since = await rig.open(), now()
    await adapter.preview(rig.post("Half a"), None)
    await rig.readable()
    notice = rig.post("analyst failed", None)
    (found,) = await adapter.find(notice, since, frozenset())
    for _ in range(2):
        with pytest.raises(Gone):
            await adapter.finish(notice, found)
    assert server.seen() == []


async def test_a_deleted_webhooks_preview_is_gone_and_its_post_is_still_found(rig, server):
    adapter, since, post = await rig.open(), now(), rig.post("one")
    preview = await adapter.preview(post, None)
    server.move_webhooks()
    await rig.readable()
    assert await (await rig.open()).find(post, since, frozenset()) == [preview]
    with pytest.raises(Gone):
        await adapter.finish(post, preview)
