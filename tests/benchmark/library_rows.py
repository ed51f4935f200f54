"""The rows that need no chat platform: CPU, the bill, a long history and the start."""

import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path
from statistics import median

from tests.benchmark import processes
from tests.benchmark.billing import Meter, flatten
from tests.benchmark.figures import MB, Figure
from tests.benchmark.model import TimedModel
from tests.benchmark.past import fill
from tests.benchmark.stage import replay
from tests.benchmark.workload import AGENTS, FIRST_WORD, task
from tests.servers.gateway import PANELIST
from tests.servers.model import Reply

PEERS = {"autogen": "AutoGen", "agent_framework": "Agent Framework", "swarms": "swarms"}
TURNS = len(AGENTS)
_RECALL = "@analyst what was the first question?"


async def cost(scale):
    """CPU and prompt bytes over 1,000 replies in one room, each reply arriving whole."""
    tasks = scale(334)
    model, ours, bare = await _ours(tasks, tokens=False)
    peers = await _peers(tasks, tokens=False)
    for figure in _cpu_figures("CPU per reply", ours, bare, peers):
        yield figure
    meter = Meter()
    for call in model.calls:
        meter.add(flatten(call.request.body))
    best = min(peers, key=lambda name: peers[name]["billed"])
    yield Figure(
        "Prompt bytes billed",
        ours=meter.billed / MB,
        baseline=peers[best]["billed"] / MB,
        unit="MB",
        against=PEERS[best],
        most=1 / 3,
        note=_listed(peers, lambda peer: f"{peer['billed'] / MB:.1f} MB"),
    )
    yield Figure(
        "Repeated prefix",
        ours=meter.repeated / MB,
        baseline=meter.sent / MB,
        unit="MB",
        against="sent",
        least=0.9,
    )
    yield Figure(
        "Last 50 messages verbatim",
        ours=verbatim(model.replies, 50),
        baseline=len(model.replies),
        unit="prompts",
        against="of",
        least=1,
    )
    yield Figure(
        "First message found by search",
        ours=ours["found"],
        baseline=1,
        unit="search",
        against="of",
        least=1,
    )


async def streaming(scale):
    """CPU over 300 replies with every system streaming, 50 chunks to a reply."""
    tasks = scale(100)
    _, ours, bare = await _ours(tasks, tokens=True)
    peers = await _peers(tasks, tokens=True)
    for figure in _cpu_figures("CPU per streamed reply", ours, bare, peers):
        yield figure


async def profile(scale):
    """Where Panelist's CPU goes in the cost row."""
    async with TimedModel(keep=False) as model:
        run = await processes.run("panelist", url=model.url, tasks=scale(150), profile=True)
    parts = run["profile"]
    for part in sorted(parts, key=parts.get, reverse=True):
        yield Figure(
            f"Profile, {part}",
            ours=parts[part],
            baseline=sum(parts.values()),
            unit="s",
            against="all",
        )


async def _ours(tasks, tokens):
    results = []

    def recall(request):
        if request.tool_results:
            results.extend(request.tool_results)
        elif _RECALL in request.last and "search_history" in request.tools:
            return Reply(calls=[("search_history", {"query": FIRST_WORD})])
        return None

    async with TimedModel(tokens=tokens, script=recall) as model:
        ours = await processes.run("panelist", url=model.url, tasks=tasks, afterwards=_RECALL)
    ours["found"] = int(any(task(0) in result for result in results))
    model.calls = [call for call in model.calls if _RECALL not in call.request.transcript]
    assert len(model.replies) == TURNS + ours["replies"]
    bare, _ = await replay([[call] for call in model.calls], skip=TURNS, tokens=tokens)
    return model, ours, bare


async def _peers(tasks, tokens):
    """swarms' prompts grow with the square of the replies, to some 40 MB by the thousandth. It is
    stopped once it has used more CPU than another peer needed for all of them."""
    peers = {}
    for name in PEERS:
        meter = Meter()
        limit = min(peer["cpu"] for peer in peers.values()) if name == "swarms" else inf
        model = TimedModel(tokens=tokens, keep=False, meter=meter)
        async with model:
            peer = await processes.run(
                name, url=model.url, tasks=tasks, stream=tokens, cpu_limit=limit
            )
        assert len(model.calls) == TURNS + peer["replies"], f"{name} made {len(model.calls)} calls"
        peers[name] = {**peer, "billed": meter.billed, "stopped": peer["replies"] < tasks * TURNS}
    return peers


def _cpu_figures(name, ours, bare, peers):
    best = min(peers, key=lambda peer: peers[peer]["cpu"])
    mine, share, theirs = (1000 * run["cpu"] / ours["replies"] for run in (ours, bare, peers[best]))
    note = _listed(peers, lambda peer: f"{1000 * peer['cpu'] / peer['replies']:.1f} ms")
    return [
        Figure(
            name,
            ours=mine,
            baseline=theirs,
            unit="ms",
            against=PEERS[best],
            most=0.5,
            litellm=share,
            note=note,
        ),
        Figure(
            name,
            ours=mine,
            baseline=share,
            unit="ms",
            against="bare litellm",
            most=1.3,
            litellm=share,
        ),
    ]


def _listed(peers, show):
    lines = []
    for name, peer in peers.items():
        stopped = f" (stopped at {peer['replies']} replies)" if peer["stopped"] else ""
        lines.append(f"{PEERS[name]} {show(peer)}{stopped}")
    return "; ".join(lines)


def verbatim(replies, count):
    """How many prompts held each of the room's last `count` messages, word for word."""
    said, whole = [], 0
    for number, call in enumerate(replies):
        if number % TURNS == 0:
            said.append(task(number // TURNS))
        prompt = call.request.transcript
        whole += all(text in prompt for text in said[-count:])
        said.append(call.text)
    return whole


async def history(scale):
    """CPU and memory with 100,000 stored messages in the room, against 1,000."""
    runs = []
    for stored in (scale(100_000), 1000):
        with tempfile.TemporaryDirectory(prefix="panelist-benchmark-") as folder:
            database = str(Path(folder) / "panelist.db")
            await fill(database, stored)
            async with TimedModel() as model:
                runs.append(
                    await processes.run(
                        "panelist", url=model.url, tasks=scale(200), database=database
                    )
                )
    long, short = runs
    skip = model.calls.index(model.replies[TURNS])
    bare, _ = await replay([[call] for call in model.calls], skip=skip)
    with_long, with_short, share = (
        1000 * run["cpu"] / long["replies"] for run in (long, short, bare)
    )
    yield Figure(
        "CPU per reply, 100,000 stored",
        ours=with_long,
        baseline=with_short,
        unit="ms",
        against="1,000 stored",
        most=1.2,
        litellm=share,
    )
    yield Figure(
        "Memory, 100,000 stored",
        ours=long["memory"] / MB,
        baseline=short["memory"] / MB,
        unit="MB",
        against="1,000 stored",
        most=1.2,
    )


async def start(scale):
    """`panelist --help` and `import panelist`, against `import litellm`."""
    commands = {
        "import litellm": [sys.executable, "-c", "import litellm"],
        "panelist --help": [PANELIST, "--help"],
        "import panelist": [sys.executable, "-c", "import panelist"],
    }
    seconds = {name: [] for name in commands}
    for _ in range(1 + scale(5)):
        for name, command in commands.items():
            began = time.monotonic()
            subprocess.run(command, env=processes.environment(), check=True, capture_output=True)
            seconds[name].append(time.monotonic() - began)
    typical = {name: median(times[1:]) for name, times in seconds.items()}
    baseline = typical.pop("import litellm")
    for name, took in typical.items():
        yield Figure(
            name, ours=took, baseline=baseline, unit="s", against="import litellm", most=0.2
        )
