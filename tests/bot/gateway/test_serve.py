"""Serving a team that was built in Python."""

import asyncio
import os
import signal
import sys
from types import SimpleNamespace

import pytest

from panelist.bot.gateway.serve import aserve, serve
from panelist.core.store.gateway_lock import gateway_lock
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team
from tests.servers.slack import SlackServer
from tests.support import until

PROGRAM = """
import asyncio
from panelist.bot.gateway.serve import serve
from panelist.core.team import Team

team = Team(agents=[{"name": "echo", "function": lambda transcript: "served"}])

async def notebook_cell():
    serve(team)

%s
print("returned")
"""


async def answered(slack):
    await slack.connected()
    await slack.say("@echo hello")
    await until(lambda: [(s.name, s.text) for s in slack.seen()] == [("echo", "served")])


@pytest.mark.slow
async def test_aserve_takes_anything_with_a_team_and_lets_go_when_cancelled():
    team = Team(agents=[{"name": "echo", "function": lambda transcript: "served"}])
    async with SlackServer() as slack:
        os.environ.update(slack.environment())
        serving = asyncio.create_task(aserve(SimpleNamespace(team=team)))
        await answered(slack)
        serving.cancel()
        with pytest.raises(asyncio.CancelledError):
            await serving
    with gateway_lock("panelist.db"):
        pass


@pytest.mark.slow
@pytest.mark.parametrize("call", ["serve(team)", "asyncio.run(notebook_cell())"])
async def test_serve_returns_after_ctrl_c(call):
    async with SlackServer() as slack:
        program = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", PROGRAM % call),
            env={**os.environ, **slack.environment()},
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            await answered(slack)
        finally:
            program.send_signal(signal.SIGINT)
        assert (await program.communicate())[0] == b"returned\n"
        assert program.returncode == 0


async def test_an_error_reaches_the_caller_inside_a_running_loop():
    with pytest.raises(ConfigError, match="a str cannot be served"):
        serve("analyst")
