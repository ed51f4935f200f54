import asyncio
import contextlib
import shutil
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect

from panelist import File
from panelist.adapters.web.server import serve
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.team import Team
from tests.adapters.python.cast import picture
from tests.adapters.web.driving import SCREENS
from tests.support import require, until

expect.set_options(timeout=30_000)


def look_up(topic: str) -> str:
    """Find the figures on a topic."""
    return f"42 for {topic}"


def export(name: str) -> File:
    """Make a file."""
    return File(name, picture() if name.endswith(".png") else b"region,sales\nEU,20\n")


@dataclass
class Site:
    engine: Engine
    address: str

    @property
    def origin(self):
        return f"http://{urlsplit(self.address).netloc}"

    @property
    def socket(self):
        return self.address.replace("/?", "/socket?")


@pytest.fixture
def start(model, tmp_path):
    """Each `async with start()` is one run of the server, on the same database."""
    team = Team(
        defaults={"model": "openai/scripted", "api_base": model.url, "retries": 0},
        limits={"keep_requests_days": 1},
        agents=[
            {
                "name": "analyst",
                "description": "Reads numbers",
                "avatar": "🦊",
                "tools": [look_up, export],
            },
            {"name": "critic", "display_name": "The <b>Critic</b>", "avatar": ":owl:"},
            {
                "name": "writer",
                "avatar": model.url + "/face.png",
                "tools": [look_up],
                "approve": ["look_up"],
            },
        ],
    )

    @contextlib.asynccontextmanager
    async def running(**options):
        store = await Store.open(tmp_path / "web.db")
        engine = Engine(store, team)
        await engine.prepare()
        ready = []
        serving = asyncio.create_task(serve(engine, on_ready=ready.append, **options))
        try:
            await until(lambda: ready or (serving.done() and serving.result()))
            yield Site(engine, ready[0])
        finally:
            serving.cancel()
            await asyncio.gather(serving, return_exceptions=True)
            await engine.close(grace=0)
            await store.close()

    return running


@pytest.fixture
async def site(start):
    async with start() as running:
        yield running


@pytest.fixture
def screen():
    """A test that sets this parameter runs at another width, or in the dark scheme."""
    return "desktop-light"


@pytest.fixture
async def tab(screen):
    """A Chromium tab. A script error, or anything that the page's policy blocks, fails the test."""
    chromium = require(shutil.which("chromium"), "Chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        page = await (await browser.new_context(**SCREENS[screen])).new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        yield page
        await browser.close()
    assert faults == []


@pytest.fixture
async def page(site, tab):
    await tab.goto(site.address)
    await expect(tab.locator("#agents li")).to_have_count(3)
    return tab
