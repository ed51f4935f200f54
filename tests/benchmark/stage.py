"""Panelist or the floor as a process, between the loopback Slack and a timed model."""

import asyncio
import json
import sys
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

import psutil

from tests.benchmark import processes, workload
from tests.benchmark.figures import percentile
from tests.benchmark.model import TimedModel
from tests.servers.gateway import PANELIST, GatewayProcess
from tests.servers.slack import SlackServer

WAIT_SECONDS = 180
WARM_UP = 5
"""How many tasks of a series are left out."""
_PROGRAMS = {
    "panelist": [PANELIST],
    "timeline": [sys.executable, "-m", "tests.benchmark.subjects.run_timeline"],
    "eventless": [sys.executable, "-m", "tests.benchmark.subjects.run_eventless"],
}


class TimedSlack(SlackServer):
    def __init__(self, latency=0, rate_limits=False):
        super().__init__(rate_limits=rate_limits, latency=latency)
        self.posts = defaultdict(list)
        """By thread: (when, text) of each post."""
        self.posted = defaultdict(asyncio.Event)

    def announce(self, message):
        if message.ours:
            self.posts[message.thread].append((time.monotonic(), message.wire["text"]))
            self.posted[message.thread].set()
        return super().announce(message)


class Gateway(GatewayProcess):
    def __init__(self, program, team, variables):
        super().__init__(team, variables)
        # `env -i` keeps the owner's keys, proxies and settings from it.
        self.program = ("env", "-i", *map("=".join, self.environment.items()), *program)


@dataclass
class Stage:
    slack: TimedSlack
    model: TimedModel
    process: psutil.Process
    gateway: GatewayProcess | None = None

    async def discuss(self, text, replies, channel="general", **message):
        """Write a task and wait for its replies. Return the times of the task and last post."""
        began = time.monotonic()
        thread = await self.slack.say(text, channel=channel, **message)
        posts, posted = self.slack.posts[thread], self.slack.posted[thread]
        async with asyncio.timeout(WAIT_SECONDS):
            while len(posts) < replies:
                await posted.wait()
                posted.clear()
        return began, posts[-1][0]

    async def wait_for_request(self, text, channel="general", **message):
        """Write a task for one agent. Return the seconds until its model request, and the call."""
        began, _ = await self.discuss(text, 1, channel, **message)
        async with asyncio.timeout(WAIT_SECONDS):
            while True:
                for call in reversed(self.model.replies):
                    if call.arrived > began and text[:60] in call.request.transcript:
                        return call.arrived - began, call
                await asyncio.sleep(0.01)

    async def posted_whole(self, text, channel="general", **message):
        """Write a task for one agent. Return the seconds until the end of its reply shows."""
        began, earlier = time.monotonic(), len(self.model.calls)
        await self.slack.say(text, channel=channel, **message)

        def is_whole():
            endings = tuple(call.text[-30:] for call in self.model.calls[earlier:] if call.text)
            latest = self.slack.seen(channel)[-3:]
            return any(post.text.endswith(endings) and not post.streaming for post in latest)

        async with asyncio.timeout(WAIT_SECONDS):
            while not is_whole():
                await asyncio.sleep(0.002)
        return time.monotonic() - began

    async def settled(self):
        """Wait until the process has used next to no CPU for 20 ms."""
        before = -1
        while self.cpu - before > 0.001:
            before = self.cpu
            await asyncio.sleep(0.02)

    @property
    def cpu(self):
        """The process's CPU seconds. psutil's come in steps of 10 ms, so this reads its clock."""
        cpu_clock = (~self.process.pid << 3) | 2  # as Linux's clock_getcpuclockid makes it
        return time.clock_gettime(cpu_clock)

    @property
    def memory(self):
        """The resident bytes of the process and its children."""
        total = self.process.memory_info().rss
        for child in self.process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                total += child.memory_info().rss
        return total

    @asynccontextmanager
    async def watching_memory(self):
        """Give a list, which gains the size of all the processes twenty times a second."""
        sizes = [self.memory]

        async def sample():
            while True:
                await asyncio.sleep(0.05)
                sizes.append(self.memory)

        sampling = asyncio.create_task(sample())
        try:
            yield sizes
        finally:
            sampling.cancel()

    async def restart(self):
        await self.gateway.start()
        await self.slack.connected()
        self.process = psutil.Process(self.gateway.process.pid)


@asynccontextmanager
async def staged(
    system, model, *, rooms=0, slack=None, agents=workload.AGENTS, variables=(), **settings
):
    """`system` is "floor", a name in `_PROGRAMS`, or the path of another `panelist` command.

    `rooms` more channels are named "0", "1" and so on. `settings` go in the team file.
    """
    async with model, slack or TimedSlack() as slack:
        for number in range(rooms):
            slack.add_channel(str(number))
        variables = {**slack.environment(), **dict(variables)}
        if system == "floor":
            job = {"url": model.url, "agents": agents}
            async with processes.started("floor", job, **variables) as (process, _):
                yield await _ready(slack, model, process)
        else:
            program, team = _PROGRAMS.get(system, [system]), team_file(model, agents, **settings)
            async with Gateway(program, team, processes.environment(**variables)) as gateway:
                yield replace(await _ready(slack, model, gateway.process), gateway=gateway)


def rate_limited(model=None, **settings):
    """Stage Panelist on a Slack that enforces its rate limits."""
    return staged("panelist", model or TimedModel(), slack=TimedSlack(rate_limits=True), **settings)


@dataclass
class Series:
    """What one system needed for a series of one-agent tasks in one channel."""

    spans: list = field(default_factory=list)
    """When each task was written, and when its model request arrived."""
    warm_up_cpu: float = 0
    """The CPU seconds from the start of the process to the first task that counts."""
    cpu_ms: float = 0
    """For each reply."""

    def wait_ms(self, percent):
        return 1000 * percentile([arrived - began for began, arrived in self.spans], percent)


async def in_turns(stages, tasks):
    """Give each task to every stage in turn, so that all meet the same disturbances."""
    names, series = list(workload.AGENTS), [Series() for _ in stages]
    for number in range(WARM_UP + tasks):
        for stage, measured in zip(stages, series, strict=True):
            if number == WARM_UP:
                measured.warm_up_cpu = stage.cpu
            began, _ = await stage.discuss(workload.task(number, [names[number % len(names)]]), 1)
            # This is the reply's own request, so a summary that came first counts as waiting.
            arrived = stage.model.replies[-1].arrived
            await stage.settled()
            if number >= WARM_UP:
                measured.spans.append((began, arrived))
                measured.cpu_ms = 1000 * (stage.cpu - measured.warm_up_cpu) / tasks
    return series


async def _ready(slack, model, process):
    await slack.connected()
    await quiet(slack)
    return Stage(slack, model, psutil.Process(process.pid))


async def quiet(slack):
    """Wait out a start, in which Panelist looks through each channel for what it missed."""
    calls = None
    while calls != len(slack.calls):
        calls = len(slack.calls)
        await asyncio.sleep(1)


def team_file(model, agents=workload.AGENTS, **settings):
    table = workload.team(model.url, agents, **settings)
    return "\n".join(f"{key} = {_value(value)}" for key, value in table.items())


def _value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, list) else json.dumps(value)
