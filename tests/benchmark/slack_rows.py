"""The rows in which `panelist run` and the floor answer the loopback Slack."""

import asyncio
import json
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

from tests.benchmark.figures import MB, Figure, percentile
from tests.benchmark.model import TimedModel
from tests.benchmark.stage import replay, staged
from tests.benchmark.workload import AGENTS, task
from tests.servers.model import Reply

TURNS = len(AGENTS)
_WARM_UP = 5
_REST = 0.03


async def latency(scale):
    """Event to model request."""
    samples, names = scale(300), list(AGENTS)
    waits = {"panelist": [], "floor": []}
    async with staged("panelist", TimedModel()) as ours, staged("floor", TimedModel()) as floor:
        stages = {"panelist": ours, "floor": floor}
        # Taking turns, the two meet the same disturbances.
        for number in range(_WARM_UP + samples):
            for system, stage in stages.items():
                began, _ = await stage.discuss(task(number, [names[number % TURNS]]), 1)
                # The reply's own request: any summary that came first is part of the wait.
                waits[system].append(stage.model.replies[-1].arrived - began)
                await asyncio.sleep(_REST)
    bare, calls = await replay([[call] for call in ours.model.replies], skip=0, pause=_REST)
    waits["litellm"] = [c.arrived - began for c, began in zip(calls, bare["starts"], strict=True)]
    for percent, most in ((50, 1.5), (99, 2)):
        ms = {name: 1000 * percentile(w[_WARM_UP:], percent) for name, w in waits.items()}
        yield Figure(
            f"Event to model request, p{percent}",
            ours=ms["panelist"],
            baseline=ms["floor"],
            unit="ms",
            against="floor",
            most=most,
            litellm=ms["litellm"],
        )


async def timeline(scale):
    """Where the time goes in the latency row."""
    names, spans = list(AGENTS), []
    async with staged("timeline", TimedModel()) as stage:
        for number in range(_WARM_UP + scale(300)):
            began, _ = await stage.discuss(task(number, [names[number % TURNS]]), 1)
            spans.append((began, stage.model.replies[-1].arrived))
            await asyncio.sleep(2 * _REST)
        await stage.gateway.terminate()
        marks = json.loads((stage.gateway.folder / "marks.json").read_text())
    taken = defaultdict(list)
    for began, arrived in spans[_WARM_UP:]:
        starts = {"Slack's socket": began}
        for at, name in marks:
            if began <= at <= arrived:
                starts.setdefault(name, at)
        for name, (start, end) in zip(starts, pairwise([*starts.values(), arrived]), strict=True):
            taken[name].append(1000 * (end - start))
    whole = 1000 * median(arrived - began for began, arrived in spans[_WARM_UP:])
    for name, times in taken.items():
        yield Figure(
            f"Timeline, {name}", ours=median(times), baseline=whole, unit="ms", against="all"
        )


async def gap(scale):
    """One turn's last token to the next turn's request, where a post takes 200 ms."""

    def typical(calls):
        discussions = [calls[at : at + TURNS] for at in range(TURNS, len(calls), TURNS)]
        return 1000 * median(b.arrived - a.answered for d in discussions for a, b in pairwise(d))

    calls = {}
    for system in ("panelist", "floor"):
        async with staged(system, TimedModel(seconds=0.1), latency=0.2) as stage:
            for number in range(1 + scale(15)):
                await stage.discuss(task(number), TURNS)
        calls[system] = stage.model.replies
    _, bare = await replay([[call] for call in calls["panelist"]], skip=0, seconds=0.1)
    yield Figure(
        "Last token to next request",
        ours=typical(calls["panelist"]),
        baseline=typical(calls["floor"]),
        unit="ms",
        against="floor",
        most=0.2,
        litellm=typical(bare),
    )


async def rooms(scale):
    """500 rooms talking at once, with a 1 s model."""
    count, waves = scale(500), 2
    replies = count * waves * TURNS
    rate, cpu, stages = {}, {}, {}
    for system in ("panelist", "floor"):
        async with staged(system, TimedModel(seconds=1), rooms=count) as stage:
            await stage.discuss(task(0), TURNS)
            seconds, before = 0, stage.cpu
            for wave in range(waves):
                spans = await asyncio.gather(
                    *(stage.discuss(task(wave + 1), TURNS, str(room)) for room in range(count))
                )
                seconds += max(end for _, end in spans) - min(start for start, _ in spans)
                await asyncio.sleep(1)
            rate[system], cpu[system] = replies / seconds, 1000 * (stage.cpu - before) / replies
            # The server gives up on an acknowledgement after 3 s, and counts it only then.
            await asyncio.sleep(3)
        stages[system] = stage
    slack, calls = stages["panelist"].slack, stages["panelist"].model.replies
    posted = Counter(text for posts in slack.posts.values() for _, text in posts)
    once = sum(posted[call.text] == 1 for call in calls[TURNS:])
    late, acks = set(slack.delivery.unacknowledged), slack.delivery.acks
    bare, _ = await replay([calls[:TURNS], calls[-count:]], skip=1)
    yield Figure(
        "500 rooms: replies a second",
        ours=rate["panelist"],
        baseline=rate["floor"],
        unit="/s",
        against="floor",
        least=0.7,
    )
    yield Figure(
        "500 rooms: posted once",
        ours=once,
        baseline=max(replies, posted.total() - TURNS),
        unit="replies",
        against="due",
        least=1,
    )
    yield Figure(
        "500 rooms: acknowledged in 3 s",
        ours=len(acks.keys() - late),
        baseline=len(acks.keys() | late),
        unit="events",
        against="sent",
        least=1,
        note=f"slowest {max(acks.values()):.2f} s; "
        f"the floor's {max(stages['floor'].slack.delivery.acks.values()):.2f} s",
    )
    yield Figure(
        "500 rooms: CPU per reply",
        ours=cpu["panelist"],
        baseline=cpu["floor"],
        unit="ms",
        against="floor",
        litellm=1000 * bare["cpu"] / count,
    )


async def memory(scale):
    """Resident memory, idle and after 20,000 replies."""
    count, quarter = 10, scale(167)

    async def follow(system):
        model = TimedModel()
        async with staged(system, model, rooms=count) as stage:

            async def talk(room, start):
                for number in range(start, start + quarter):
                    await stage.discuss(task(number), TURNS, str(room))

            sizes = [stage.memory / MB]
            for step in range(4):
                await asyncio.gather(*(talk(room, step * quarter) for room in range(count)))
                sizes.append(stage.memory / MB)
                model.keep = False
        return sizes, model.calls

    # Side by side, which saves minutes and changes no size.
    (ours, calls), (floor, _) = await asyncio.gather(follow("panelist"), follow("floor"))
    sample = [call for call in calls if call.request][-300:]
    bare, _ = await replay([sample[at : at + count] for at in range(0, len(sample), count)], skip=0)
    idle, _ = await replay([[]], skip=0)
    yield Figure(
        "Memory, idle",
        ours=ours[0],
        baseline=floor[0],
        unit="MB",
        against="floor",
        most=1.3,
        litellm=idle["memory"] / MB,
    )
    yield Figure(
        "Memory after 20,000 replies",
        ours=ours[-1],
        baseline=floor[-1],
        unit="MB",
        against="floor",
        most=1.3,
        litellm=bare["memory"] / MB,
    )
    yield Figure(
        "Memory growth, 5,000 to 20,000 replies",
        ours=ours[-1],
        baseline=ours[1],
        unit="MB",
        against="at 5,000",
        most=1.02,
        note=f"every 5,000 replies: {[round(size, 1) for size in ours]}; "
        f"the floor: {[round(size, 1) for size in floor]}",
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
    walls, rounds = {1: [], 5: []}, []
    settings = {"agents": agents, "speaker": "dynamic", "strategy": "parallel"}
    async with staged("panelist", model, **settings) as stage:
        for number, size in enumerate([5, *[1, 5] * scale(4)]):
            called[:] = five[:size]
            _, ended = await stage.discuss(task(number, ["host"]), 1 + size)
            walls[size].append(ended - model.calls[-size - 1].answered)
            rounds.append(model.calls[-size:])
    bare, _ = await replay(rounds[::2], skip=0, seconds=1)
    spans = [end - start for start, end in zip(bare["starts"], bare["ends"], strict=True)]
    yield Figure(
        "Five agents in parallel",
        ours=median(walls[5][1:]),
        baseline=median(walls[1]),
        unit="s",
        against="one agent",
        most=1.2,
        litellm=median(spans[1:]),
    )
