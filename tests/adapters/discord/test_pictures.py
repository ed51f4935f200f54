"""An agent's own picture as its avatar."""

from dataclasses import replace

from tests.adapters.discord.rig import ANALYST

WITH_PICTURE = replace(ANALYST, picture="iVBORw0KGgo=")


async def test_a_picture_is_uploaded_once_for_all_processes(rig, server):
    for _ in range(2):
        await (await rig.open()).post(rig.post("Hello", WITH_PICTURE))
    (emoji,) = server.world.emojis
    url = f"https://cdn.discordapp.com/emojis/{emoji['id']}.png"
    assert [message.avatar for message in server.seen()] == [url, url]


async def test_the_emoji_stands_in_if_the_upload_fails(rig, server):
    server.fail_next("404", on="POST /applications/*/emojis")
    await (await rig.open()).post(rig.post("Hello", WITH_PICTURE))
    assert server.seen()[0].avatar.endswith("/1f98a.png")
