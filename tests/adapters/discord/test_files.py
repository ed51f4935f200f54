"""Downloading attachments."""

import pytest

from panelist.core.adapter import Refused


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_files_are_fetched_without_the_token_even_after_their_address_expired(rig, server):
    adapter = await rig.listen()
    server.link_seconds = -10
    (file,) = (await rig.heard("see", files=[("q 3.csv", "text/csv", b"a,b")])).attachments
    server.link_seconds = 100
    assert "http" not in file.ref
    assert await adapter.download(file, 10) == b"a,b"
    assert await (await rig.open()).download(file, 10) == b"a,b"
    assert len(server.downloads) == 3
    assert not any("Authorization" in headers for headers in server.downloads)


async def test_files_that_cannot_be_had(rig, server):
    adapter = await rig.listen()
    real = server.upload(server.channel("general"), "a.txt", "", b"x" * 100)
    # The same server under another name: a host that is not the API's.
    elsewhere = {**real, "id": "1", "url": real["url"].replace("127.0.0.1", "localhost")}
    message = await rig.heard("see", attachments=[{**real, "size": 1}, elsewhere])
    understated, foreign = message.attachments
    with pytest.raises(Refused, match="own hosts"):
        await adapter.download(foreign, 1000)
    assert server.downloads == []
    with pytest.raises(Refused, match="larger than 50"):
        await adapter.download(understated, 50)
    await server.delete(message.id)
    with pytest.raises(Refused, match="Unknown Message"):
        await (await rig.open()).download(understated, 1000)
