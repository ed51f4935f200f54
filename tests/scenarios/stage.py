"""A `Stage` runs a platform, a scripted model and `panelist run`. A `Chat` is one channel on it."""

import asyncio
import os
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import count

import pytest

from tests.chaos.forked import ForkedGateway
from tests.chaos.oracle import attributed, unfinished
from tests.chaos.run import PLATFORMS
from tests.servers.gateway import GatewayProcess
from tests.servers.model import ModelServer
from tests.servers.platform import PlatformServer
from tests.servers.postgres import shared_server
from tests.support import until

SETUPS = ("slack+sqlite", "slack-http+postgres", "discord+sqlite", "discord+postgres")
"""Each platform meets each database, and Slack's events come both ways."""
SHARED = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]
"""The `pytestmark` of a module whose scenarios share one gateway."""
AGENTS = """
[[agents]]
name = "analyst"
description = "Reads the numbers"
prompt = "You are a data analyst, with a long private brief."
model = "openai/gpt-4o-mini"

[[agents]]
name = "critic"
description = "Finds the flaws"

[[agents]]
name = "writer"
description = "Writes it up"
priority = 3
"""
_channels = count(1)


def team_file(top="", agents=AGENTS, *, limits="", access=""):
    """Of the usual agents only the analyst has a model that can see, and that has a price."""
    return (
        f'{top}\n[defaults]\nmodel = "openai/scripted"\napi_base = "MODEL_URL"\n'
        f"{agents}\n[limits]\ntasks_per_minute = inf\n{limits}\n[access]\n{access}\n"
    )


@dataclass
class Stage:
    server: PlatformServer
    model: ModelServer
    gateway: GatewayProcess

    async def start(self, team=None, *, ready=True):
        self.write(team or team_file())
        await self.gateway.start(ready=ready)

    def write(self, team):
        self.gateway.team_file.write_text(team.replace("MODEL_URL", self.model.url), "utf-8")

    def chat(self):
        """A new channel."""
        self.server.add_channel(name := f"room{next(_channels)}")
        return Chat(self, name)


@asynccontextmanager
async def staged(setup, *, process=ForkedGateway, **switches):
    """The gateway is not started yet. `switches` are those of the platform's server."""
    platform, database = setup.split("+")
    with ExitStack() as stack:
        async with (
            PLATFORMS[platform](**{"rate_limits": False, **switches}) as server,
            ModelServer() as model,
        ):
            variables = {**server.environment(), "OPENAI_API_KEY": "sk-test-0123456789abcdef"}
            if database == "postgres":
                variables["PANELIST_DATABASE"] = stack.enter_context(shared_server().database())
            gateway = process(None, variables)
            try:
                yield Stage(server, model, gateway)
            finally:
                log = gateway.log
                await gateway.__aexit__(None)
                print(log[-20_000:])
            assert model.faults == []
            assert "Traceback" not in log


class Chat:
    def __init__(self, stage, channel):
        self.server, self.model, self.gateway = stage.server, stage.model, stage.gateway
        self.channel = channel
        self.on_slack = self.server.name == "slack"

    async def say(self, text, **how):
        return await self.server.say(text, channel=self.channel, **how)

    async def slash(self, line, **how):
        return await self.server.slash(line, channel=self.channel, **how)

    def where(self, task):
        """The thread that shows the replies to a task at the top of the channel."""
        return task if self.on_slack else ""

    @property
    def seen(self):
        return self.server.seen(self.channel)

    @property
    def replies(self):
        """The agents' finished messages."""
        return [m for m in self.seen if attributed(m)[0] and not unfinished(m)]

    @property
    def previews(self):
        return [message for message in self.seen if unfinished(message)]

    @property
    def said(self):
        """(agent, text) of each reply."""
        return [attributed(message) for message in self.replies]

    @property
    def speakers(self):
        return [name for name, _ in self.said]

    @property
    def notices(self):
        return [message.text for message in self.seen if not attributed(message)[0]]

    async def notice(self, words):
        """Wait for a message of the app's with these words."""
        return await until(lambda: next((text for text in self.notices if words in text), None))

    async def answered(self, total):
        """Wait until the channel has that many replies."""
        await until(lambda: len(self.replies) >= total)

    async def ask(self, text, replies=1, **how):
        """Write a task, wait for that many replies, and return who gave them."""
        before = len(self.replies)
        await self.say(text, **how)
        await self.answered(before + replies)
        return self.speakers[before:]

    async def settled(self, **where):
        """Wait until the room has nothing left to do, and return the replies so far.

        A room works in order, so it is idle once it has answered one more task. On Slack, that
        holds only for one person's tasks, and posts keep their order only within one `thread`.
        """
        script, token = self.model.script, os.urandom(4).hex()
        cue, last = f"closing {token}", f"That is all in {token}."

        def answer(request):
            if request.agent == "critic" and cue in request.transcript.rpartition("\n")[2]:
                return last
            return script(request)

        self.model.script = answer
        await self.say(f"@critic {cue}", **where)
        await until(lambda: ("critic", last) in self.said)
        self.model.script = script
        return [reply for reply in self.said if not reply[1].startswith("That is all in")]

    def hold(self, *agents):
        """Those agents' models say nothing until the returned event is set."""
        go, script = asyncio.Event(), self.model.script

        async def answer(request):
            reply = script(request)
            if request.agent in agents:
                await go.wait()
            return reply

        self.model.script = answer
        return go


def only_on(*beginnings):
    """For a scenario that takes `stage` and applies only to the setups that begin so."""
    setups = [setup for setup in SETUPS if setup.startswith(beginnings)]
    return pytest.mark.parametrize("stage", setups, indirect=True)
