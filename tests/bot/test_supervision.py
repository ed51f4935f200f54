import asyncio
import json
import re
import socket
import subprocess
import sys

import aiohttp
import pytest

from panelist.bot.config.settings import Settings
from panelist.bot.gateway.endpoints import Endpoints
from panelist.bot.gateway.lifetime import opened_engine
from panelist.bot.gateway.lock import gateway_lock
from panelist.bot.gateway.platforms import Link
from panelist.bot.gateway.run import run_gateway
from panelist.core.adapter import Adapter
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team
from tests.support import until

TEAM = Team(agents=[{"name": "echo", "function": lambda transcript: "hi"}])


class Flaky(Adapter):
    """Raises what is queued for each step, and notes the steps."""

    platform = "flaky"
    ready = False

    def __init__(self, steps, errors):
        self.steps, self.errors = steps, errors

    def step(self, name):
        self.steps.append(name)
        if self.errors.get(name):
            raise self.errors[name].pop(0)

    async def open(self, inbox):
        self.step("open")

    async def listen(self):
        self.step("listen")
        self.ready = True

    async def close(self):
        self.step("close")

    async def post(self, post):
        return post.key


@pytest.fixture
async def engine():
    async with opened_engine(TEAM, ":memory:") as engine:
        yield engine


async def test_failures_are_tried_again_and_a_failed_adapter_is_replaced(engine, caplog):
    steps, made = [], []
    errors = {"open": [OSError("no route"), TimeoutError()], "listen": [RuntimeError("lost")]}
    errors["close"] = [RuntimeError("half open")]
    link = Link("flaky", lambda: made.append(Flaky(steps, errors)) or made[-1], first_pause=0.001)
    running = asyncio.create_task(link.run(engine))
    await until(lambda: link.state == "up")
    running.cancel()
    assert steps == ["open", "close", "open", "close", "open", "listen", "listen"]
    assert link.adapter is made[2]
    assert "flaky: OSError: no route; trying again" in caplog.text


@pytest.mark.parametrize("step", ["open", "listen"])
async def test_a_refusal_is_never_tried_again(engine, step):
    steps, refusal = [], ConfigError("bad token")
    link = Link("flaky", lambda: Flaky(steps, {step: [refusal]}))
    await link.run(engine)
    assert (link.state, link.refusal, steps.count(step)) == ("stopped", refusal, 1)


async def test_a_worker_is_up_without_listening(engine):
    steps = []
    link = Link("flaky", lambda: Flaky(steps, {}))
    running = asyncio.create_task(link.run(engine, listen=False))
    await until(lambda: link.state == "up")
    running.cancel()
    assert steps == ["open"]


async def test_readiness_follows_the_link_and_the_database(engine, caplog):
    caplog.set_level("INFO")
    link = Link("flaky", lambda: Flaky([], {}))

    async def readiness():
        url = re.search(r"http://\S+", caplog.text)[0]
        async with aiohttp.request("GET", f"{url}/readyz") as response:
            body = json.loads(await response.text())
            return response.status, body["database"], body["platforms"]["flaky"]

    async with Endpoints(engine, [link], slack_events=False).listening("127.0.0.1", 0):
        assert await readiness() == (503, "up", "connecting")
        running = asyncio.create_task(link.run(engine))
        await until(lambda: link.state == "up")
        assert await readiness() == (200, "up", "up")
        link.adapter.ready = False
        assert await readiness() == (503, "up", "connecting")
        link.adapter.ready = True
        await engine.store.close()
        assert await readiness() == (503, "down", "up")
        running.cancel()


async def test_a_port_in_use_is_named(engine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        endpoints = Endpoints(engine, [], slack_events=False)
        with pytest.raises(ConfigError, match=r"already in use.*PANELIST_PORT"):
            async with endpoints.listening(*taken.getsockname()):
                pass


def test_the_lock_holds_under_any_name_for_the_file_until_released(folder):
    (folder / "link.db").symlink_to("new/panelist.db")
    with (
        gateway_lock("new/panelist.db"),
        pytest.raises(ConfigError, match="another gateway"),
        gateway_lock(folder / "link.db"),
    ):
        pass
    with gateway_lock("link.db"):
        assert (folder / "new/panelist.db.lock").exists()


async def test_a_gateway_needs_a_platform_and_a_role_needs_postgres():
    with pytest.raises(ConfigError, match="no platform is set up"):
        await run_gateway(TEAM, Settings())
    with pytest.raises(ConfigError, match="the role worker needs a postgresql:// URL"):
        await run_gateway(TEAM, Settings(DISCORD_TOKEN="x", role="worker"))


def test_a_stop_ends_the_process_even_if_a_thread_hangs():
    program = """
import asyncio, signal, threading
from panelist.bot.gateway.lifetime import until_signal

async def work():
    signal.raise_signal(signal.SIGTERM)
    await asyncio.to_thread(threading.Event().wait)

asyncio.run(until_signal(work(), exit_after=0.1))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, b"out of time to stop" in done.stderr) == (0, True)
