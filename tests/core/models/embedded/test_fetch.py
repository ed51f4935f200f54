import asyncio
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from panelist.core.models.embedded import EmbeddedModel
from panelist.core.models.embedded.catalog import resolve
from panelist.core.models.embedded.fetch import fetch
from panelist.core.support.errors import PanelistError
from tests.core.models.embedded.serving import SMALLEST, assert_sane
from tests.support import until

pytestmark = pytest.mark.slow


@pytest.fixture
def cache(tmp_path, monkeypatch, clean_environment):
    monkeypatch.setenv("PANELIST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def kept(cache):
    return [file.name for file in cache.rglob("*") if file.is_file() and file.suffix != ".lock"]


async def test_interruptions_and_a_race_end_in_one_whole_file(cache, capfd):
    said = ""

    def saying(words):
        nonlocal said
        said += capfd.readouterr().err
        return words in said

    for stage in ("Downloading:", "Converting:"):
        model = EmbeddedModel(SMALLEST)
        starting = asyncio.create_task(model.start())
        await until(lambda: saying(stage) or starting.done(), 240)  # noqa: B023
        await model.close()  # a kill, with no chance to tidy up
        with pytest.raises(PanelistError, match="closed"):
            await starting
        assert not resolve(SMALLEST).path.exists()
    assert said.count("Downloading SmolLM2-135M (269 MB)") == 2

    said = ""
    rivals = [EmbeddedModel(SMALLEST), EmbeddedModel(SMALLEST)]
    try:
        for endpoint in await asyncio.gather(*(rival.start() for rival in rivals)):
            await assert_sane(endpoint)
    finally:
        await asyncio.gather(*(rival.close() for rival in rivals))
    assert not saying("Downloading")
    assert said.count(" 0/272 ") == 1
    assert kept(cache) == [resolve(SMALLEST).path.name]
    assert resolve(SMALLEST).path.stat().st_size <= resolve(SMALLEST).kept_bytes


@pytest.mark.parametrize(
    ("status", "cause"), [(200, "does not match its checksum"), (403, "cannot be downloaded")]
)
async def test_a_hub_that_misbehaves_leaves_nothing(cache, monkeypatch, status, cause):
    async def answer(request):
        headers = {"ETag": '"other"', "X-Repo-Commit": resolve(SMALLEST).revision}
        return web.Response(status=status, body=b"not a model", headers=headers)

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with Server(app) as hub:
        monkeypatch.setenv("HF_ENDPOINT", str(hub.make_url("")))
        with pytest.raises(PanelistError, match=cause):
            await EmbeddedModel(SMALLEST).start()
    assert kept(cache) == []


async def test_offline_with_an_empty_cache(cache, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(PanelistError, match=r"cannot be downloaded.*set PANELIST_MODEL"):
        await EmbeddedModel(SMALLEST).start()


def test_a_disk_too_small_is_noticed_before_the_download(cache):
    with pytest.raises(PanelistError, match=r"No space left.*PANELIST_CACHE"):
        fetch(replace(resolve(SMALLEST), download_bytes=10**18))


async def test_a_cache_that_cannot_be_made(cache):
    cache.touch()
    with pytest.raises(PanelistError, match=r"cannot be saved in .*PANELIST_CACHE"):
        await EmbeddedModel(SMALLEST).start()


async def test_a_published_gguf_file_is_downloaded_once_and_served(tmp_path, monkeypatch):
    fetch(resolve(SMALLEST))
    file, downloads = resolve(SMALLEST).path, []

    async def answer(request):
        downloads.append(request.method)
        return web.FileResponse(file, headers={"X-Repo-Commit": "0" * 40})

    app = web.Application()
    app.router.add_get("/someone/tiny-GGUF/resolve/main/q8/tiny.gguf", answer)
    monkeypatch.setenv("PANELIST_CACHE", str(tmp_path))
    async with Server(app) as hub:
        monkeypatch.setenv("HF_ENDPOINT", str(hub.make_url("")))
        for _ in range(2):
            model = EmbeddedModel("local/hf/someone/tiny-GGUF/q8/tiny.gguf")
            try:
                await assert_sane(await model.start())
            finally:
                await model.close()
        with pytest.raises(PanelistError, match=r"absent\.gguf cannot be downloaded"):
            await EmbeddedModel("local/hf/someone/tiny-GGUF/absent.gguf").start()
    assert downloads.count("GET") == 1 and kept(tmp_path) == ["tiny.gguf"]
