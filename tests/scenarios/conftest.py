"""Scenarios drive a real gateway process through a loopback Slack or Discord.

Most take `chat`, a new channel on a gateway that the whole module shares. Such a module sets
`pytestmark = SHARED`, and may set `TEAM` and `FILES`. A scenario that restarts the gateway or
needs other settings takes `stage` instead, and starts the gateway itself.
"""

import pytest
import pytest_asyncio

from tests.scenarios.stage import SETUPS, staged


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=SETUPS)
async def shared(request):
    async with staged(request.param) as stage:
        for name, text in getattr(request.module, "FILES", {}).items():
            (stage.gateway.folder / name).write_text(text, "utf-8")
        await stage.start(getattr(request.module, "TEAM", None))
        yield stage


@pytest_asyncio.fixture(loop_scope="module")
async def chat(shared):
    script, logged = shared.model.script, len(shared.gateway.log)
    for kept in (shared.model.requests, shared.server.pings, shared.server.whispers):
        kept.clear()
    yield shared.chat()
    shared.model.script = script
    print(shared.gateway.log[logged:])


@pytest.fixture(params=SETUPS)
async def stage(request):
    async with staged(request.param) as stage:
        yield stage
