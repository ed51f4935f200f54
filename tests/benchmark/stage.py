"""Panelist or the floor as a process, between the loopback Slack and a timed model."""

import asyncio
import json
import sys
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import psutil

from tests.benchmark import processes, workload
from tests.benchmark.model import TimedModel
from tests.servers.gateway import GatewayProcess
from tests.servers.slack import SlackServer

_WAIT_SECONDS = 120


class TimedSlack(SlackServer):
    def __init__(self, latency):
        super().__init__(rate_limits=False, latency=latency)
        self.posts = defaultdict(list)
        """By thread: (when, text) of each post."""
        self.posted = defaultdict(asyncio.Event)

    def announce(self, message):
        if message.ours:
            self.posts[message.thread].append((time.monotonic(), message.wire["text"]))
            self.posted[message.thread].set()
        return super().announce(message)


class TimelineGateway(GatewayProcess):
    program = (sys.executable, "-m", "tests.benchmark.subjects.run_timeline")


@dataclass
class Stage:
    slack: TimedSlack
    model: TimedModel
    process: psutil.Process
    gateway: GatewayProcess | None = None

    async def discuss(self, text, replies, channel="general"):
        """Write a task and wait for its replies. Return the times of the task and last post."""
        began = time.monotonic()
        thread = await self.slack.say(text, channel=channel)
        posts, posted = self.slack.posts[thread], self.slack.posted[thread]
        async with asyncio.timeout(_WAIT_SECONDS):
            while len(posts) < replies:
                await posted.wait()
                posted.clear()
        return began, posts[-1][0]

    @property
    def cpu(self):
        return sum(self.process.cpu_times()[:2])

    @property
    def memory(self):
        return self.process.memory_info().rss


@asynccontextmanager
async def staged(system, model, *, rooms=0, latency=0, agents=workload.AGENTS, **settings):
    """`rooms` more channels are named "0", "1" and so on."""
    async with model, TimedSlack(latency) as slack:
        for number in range(rooms):
            slack.add_channel(str(number))
        if system == "floor":
            job = {"url": model.url, "agents": agents}
            async with processes.started("floor", job, **slack.environment()) as (process, _):
                yield await _ready(slack, model, process)
        else:
            team = _toml(workload.team(model.url, agents, **settings))
            kind = TimelineGateway if system == "timeline" else GatewayProcess
            variables = processes.environment(**slack.environment())
            async with kind(team, variables) as gateway:
                yield replace(await _ready(slack, model, gateway.process), gateway=gateway)


async def _ready(slack, model, process):
    """Wait out the start, in which Panelist looks through each channel for what it missed."""
    await slack.connected()
    calls = None
    while calls != len(slack.calls):
        calls = len(slack.calls)
        await asyncio.sleep(1)
    return Stage(slack, model, psutil.Process(process.pid))


def _toml(table):
    return "\n".join(f"{key} = {_value(value)}" for key, value in table.items())


def _value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, list) else json.dumps(value)


async def replay(rounds, *, skip, pause=0, **model_settings):
    """Make rounds of Panelist's calls again with bare litellm. Return its report and calls."""
    kept = ("messages", "tools", "max_tokens", "max_completion_tokens")
    bodies = [
        [
            {key: call.request.body[key] for key in kept if key in call.request.body}
            for call in calls
        ]
        for calls in rounds
    ]
    async with TimedModel(keep=False, **model_settings) as model:
        result = await processes.run(
            "litellm", url=model.url, rounds=bodies, skip=skip, pause=pause
        )
    return result, model.calls
