"""The rows in which `panelist run` and the floor answer the loopback Slack."""

import asyncio
import json
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

from tests.benchmark.figures import MB, Figure
from tests.benchmark.model import TimedModel
from tests.benchmark.stage import TimedSlack, in_turns, staged
from tests.benchmark.workload import AGENTS, task
from tests.servers.model import Reply

TURNS = len(AGENTS)
SYSTEMS = ("panelist", "floor")


def _against_floor(name, measured, unit, **target):
    ours, floor = measured["panelist"], measured["floor"]
    return Figure(name, ours=ours, baseline=floor, unit=unit, against="the floor", **target)


async def first_reply(scale):
    """CPU from the start through the first reply, and idle memory. The median of 3 starts."""
    cpu, memory = defaultdict(list), defaultdict(list)
    for _ in range(scale(3)):
        for system in SYSTEMS:
            async with staged(system, TimedModel()) as stage:
                memory[system].append(stage.memory / MB)
                await stage.discuss(task(0, ["analyst"]), 1)
                await stage.settled()
                cpu[system].append(stage.cpu)
    cpu, memory = ({system: median(runs[system]) for system in SYSTEMS} for runs in (cpu, memory))
    yield _against_floor("CPU from start through the first reply", cpu, "s", most=0.35)
    yield _against_floor("Idle memory", memory, "MB", most=0.4)


async def long_reply(scale):
    """CPU for a reply of 300 chunks, 5 ms apart, that is streamed to Slack."""
    replies = scale(8)

    async def follow(system):
        model = TimedModel(tokens=True, characters=1200, pause=0.005)
        async with staged(system, model) as stage:
            for number in range(1 + replies):
                if number == 1:
                    before = stage.cpu
                await stage.posted_whole(task(number, ["analyst"]))
                await stage.settled()
            return 1000 * (stage.cpu - before) / replies

    cpu = {system: await follow(system) for system in SYSTEMS}
    yield _against_floor("CPU for a reply of 300 chunks, posted to Slack", cpu, "ms", most=0.35)


async def latency(scale):
    """Event to model request."""
    async with staged("panelist", TimedModel()) as ours, staged("floor", TimedModel()) as floor:
        series = dict(zip(SYSTEMS, await in_turns([ours, floor], scale(300)), strict=True))
    for percent, most in ((50, 1.2), (99, 2)):
        ms = {system: series[system].wait_ms(percent) for system in SYSTEMS}
        yield _against_floor(f"Event to model request, p{percent}", ms, "ms", most=most)


async def timeline(scale):
    """Where the time goes in the latency row."""
    async with staged("timeline", TimedModel()) as stage:
        [series] = await in_turns([stage], scale(150))
        await stage.gateway.terminate()
        marks = json.loads((stage.gateway.folder / "marks.json").read_text())
    taken = defaultdict(list)
    for began, arrived in series.spans:
        starts = {"Slack's socket": began}
        for at, name in marks:
            if began <= at <= arrived:
                starts.setdefault(name, at)
        for name, (start, end) in zip(starts, pairwise([*starts.values(), arrived]), strict=True):
            taken[name].append(1000 * (end - start))
    whole = series.wait_ms(50)
    for name, times in taken.items():
        yield Figure(name, ours=median(times), baseline=whole, unit="ms", against="the whole wait")


async def gap(scale):
    """One turn's last token to the next turn's request, where a post takes 200 ms."""
    ms = {}
    for system in SYSTEMS:
        async with staged(system, TimedModel(seconds=0.1), slack=TimedSlack(0.2)) as stage:
            for number in range(1 + scale(8)):
                await stage.discuss(task(number), TURNS)
        calls = stage.model.replies
        discussions = [calls[at : at + TURNS] for at in range(TURNS, len(calls), TURNS)]
        gaps = (b.arrived - a.answered for turns in discussions for a, b in pairwise(turns))
        ms[system] = 1000 * median(gaps)
    yield _against_floor("Last token to next request", ms, "ms", most=0.2)


async def rooms(scale):
    """500 rooms talking at once, with a 1 s model."""
    count = scale(500)
    replies = count * TURNS
    rate, cpu, stages = {}, {}, {}
    for system in SYSTEMS:
        model, limits = TimedModel(seconds=1), {"model_calls": 2 * count}
        async with staged(system, model, rooms=count, limits=limits) as stage:
            await stage.discuss(task(0), TURNS)
            before = stage.cpu
            spans = await asyncio.gather(
                *(stage.discuss(task(1), TURNS, str(room)) for room in range(count))
            )
            rate[system] = replies / (max(end for _, end in spans) - min(at for at, _ in spans))
            # The server gives up on an acknowledgement after 3 s, and counts it only then.
            await asyncio.sleep(3)
            cpu[system] = 1000 * (stage.cpu - before) / replies
        stages[system] = stage
    slack, calls = stages["panelist"].slack, stages["panelist"].model.replies
    posted = Counter(text for posts in slack.posts.values() for _, text in posts)
    yield _against_floor("500 rooms: replies a second", rate, "/s", least=0.7)
    yield _against_floor("500 rooms: CPU per reply", cpu, "ms")
    yield Figure(
        "500 rooms: replies posted once",
        ours=sum(posted[call.text] == 1 for call in calls[TURNS:]),
        baseline=max(replies, posted.total() - TURNS),
        unit="",
        against="those due",
        least=1,
    )
    yield slowest_acknowledgement("500 rooms", slack)


def slowest_acknowledgement(during, slack):
    slowest = max(slack.delivery.acks.values())
    return Figure(
        f"{during}: slowest acknowledgement",
        ours=max(slowest, 3.001) if slack.delivery.unacknowledged else slowest,
        baseline=3,
        unit="s",
        against="Slack's limit",
        most=1,
    )


async def memory(scale):
    """Resident memory from the 2,500th reply to the 10,000th, in 10 channels."""
    count, quarter = 10, scale(84)

    async def follow(system):
        sizes = []
        async with staged(system, TimedModel(keep=False), rooms=count) as stage:

            async def talk(room, start):
                for number in range(start, start + quarter):
                    await stage.discuss(task(number), TURNS, str(room))

            for step in range(4):
                await asyncio.gather(*(talk(room, step * quarter) for room in range(count)))
                sizes.append(stage.memory / MB)
        return sizes

    # They run side by side, which saves time and changes no size.
    ours, floor = await asyncio.gather(*map(follow, SYSTEMS))
    last = {"panelist": ours[-1], "floor": floor[-1]}
    yield _against_floor("Memory after 10,000 replies", last, "MB", most=1.3)
    yield Figure(
        "Growth of memory by 10,000 replies",
        ours=ours[-1],
        baseline=ours[0],
        unit="MB",
        against="after 2,500",
        most=1.02,
        note=f"Every 2,500 replies: {', '.join(f'{size:.1f}' for size in ours)} MB",
    )


async def parallel(scale):
    """Five agents in the parallel strategy, against one."""
    five = [f"expert{number}" for number in range(5)]
    agents = {name: f"You are {name}." for name in ("host", *five)}
    called = []

    def hand_over(request):
        if request.agent == "host":
            return Reply([f"{' '.join(f'@{name}' for name in called)} your view, please?"])
        return None

    model = TimedModel(seconds=1, script=hand_over)
    walls = {1: [], 5: []}
    settings = {"agents": agents, "speaker": "dynamic", "strategy": "parallel"}
    async with staged("panelist", model, **settings) as stage:
        for number, size in enumerate([5, *[1, 5] * scale(3)]):
            called[:] = five[:size]
            _, ended = await stage.discuss(task(number, ["host"]), 1 + size)
            walls[size].append(ended - model.calls[-size - 1].answered)
    yield Figure(
        "Five agents in parallel",
        ours=median(walls[5][1:]),
        baseline=median(walls[1]),
        unit="s",
        against="one agent",
        most=1.2,
    )
