"""The rows that need no chat platform: CPU, the bill, a long history and the start."""

import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path
from statistics import median

from panelist.core.store import Store
from panelist.core.store.history import END
from tests.benchmark import processes
from tests.benchmark.billing import Meter, flatten
from tests.benchmark.figures import MB, Figure
from tests.benchmark.model import TimedModel
from tests.benchmark.past import fill
from tests.benchmark.subjects.run_panelist import ROOM
from tests.benchmark.workload import AGENTS, FIRST_WORD, prose, task
from tests.servers.gateway import PANELIST
from tests.servers.model import Reply

PEERS = {"autogen": "AutoGen", "agent_framework": "Agent Framework", "swarms": "swarms"}
TURNS = len(AGENTS)
_RECALL = "@analyst what was the first question?"


async def cost(scale):
    """CPU and prompt bytes over 1,000 replies in one room, each reply arriving whole."""
    tasks = scale(334)
    model, ours = await _ours(tasks, tokens=False)
    peers = await _peers(tasks, tokens=False)
    yield _cpu_figure("CPU per reply", ours, peers)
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
        "Prompt bytes that a cache can serve",
        ours=meter.repeated / MB,
        baseline=meter.sent / MB,
        unit="MB",
        against="all sent",
        least=0.9,
    )
    yield Figure(
        "Prompts with the last 50 messages word for word",
        ours=verbatim(model.replies, 50),
        baseline=len(model.replies),
        unit="",
        against="all prompts",
        least=1,
    )
    yield Figure(
        "Searches that then found the first message",
        ours=ours["found"],
        baseline=1,
        unit="",
        against="those made",
        least=1,
    )


async def streaming(scale):
    """CPU over 300 replies with every system streaming, 50 chunks to a reply."""
    tasks = scale(100)
    _, ours = await _ours(tasks, tokens=True)
    yield _cpu_figure("CPU per streamed reply", ours, await _peers(tasks, tokens=True))


async def through_litellm(scale):
    """CPU over 450 replies with `backend = "litellm"`, against bare litellm."""
    model, ours = await _ours(scale(150), tokens=False, defaults={"backend": "litellm"})
    kept = ("messages", "tools", "max_tokens", "max_completion_tokens")
    bodies = [call.request.body for call in model.calls]
    requests = [{key: body[key] for key in kept if key in body} for body in bodies]
    async with TimedModel(keep=False) as again:
        bare = await processes.run("litellm", url=again.url, requests=requests, skip=TURNS)
    yield Figure(
        "CPU per reply through litellm",
        ours=1000 * ours["cpu"] / ours["replies"],
        baseline=1000 * bare["cpu"] / ours["replies"],
        unit="ms",
        against="bare litellm",
        most=1.3,
    )


async def profile(scale):
    """Where Panelist's CPU goes in the cost row."""
    async with TimedModel(keep=False) as model:
        run = await processes.run("panelist", url=model.url, tasks=scale(150), profile=True)
    ms = {part: 1000 * seconds / run["replies"] for part, seconds in run["profile"].items()}
    for part in sorted(ms, key=ms.get, reverse=True):
        yield Figure(part, ours=ms[part], baseline=sum(ms.values()), unit="ms", against="a reply")


async def _ours(tasks, tokens, **job):
    results = []

    def recall(request):
        if request.tool_results:
            results.extend(request.tool_results)
        elif _RECALL in request.last and "search_history" in request.tools:
            return Reply(calls=[("search_history", {"query": FIRST_WORD})])
        return None

    async with TimedModel(tokens=tokens, script=recall) as model:
        ours = await processes.run(
            "panelist", url=model.url, tasks=tasks, afterwards=_RECALL, **job
        )
    ours["found"] = int(any(task(0) in result for result in results))
    model.calls = [call for call in model.calls if _RECALL not in call.request.transcript]
    assert len(model.replies) == TURNS + ours["replies"]
    return model, ours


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


def _cpu_figure(name, ours, peers):
    best = min(peers, key=lambda peer: peers[peer]["cpu"])
    return Figure(
        name,
        ours=1000 * ours["cpu"] / ours["replies"],
        baseline=1000 * peers[best]["cpu"] / ours["replies"],
        unit="ms",
        against=PEERS[best],
        most=0.4,
        note=_listed(peers, lambda peer: f"{1000 * peer['cpu'] / peer['replies']:.1f} ms"),
    )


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
    """CPU, memory and the time of a search with 100,000 stored messages in the room."""
    runs, searches = {}, {}
    many, fewer, few = scale(100_000), scale(10_000), 1000
    for stored in (many, fewer, few):
        with tempfile.TemporaryDirectory(prefix="panelist-benchmark-") as folder:
            database = str(Path(folder) / "panelist.db")
            await fill(database, stored)
            searches[stored] = await _search_ms(database)
            if stored not in (many, few):
                continue
            async with TimedModel(keep=False) as model:
                job = {"url": model.url, "tasks": scale(150), "database": database}
                runs[stored] = await processes.run("panelist", **job)
    yield Figure(
        "CPU per reply with 100,000 stored messages",
        ours=1000 * runs[many]["cpu"] / runs[many]["replies"],
        baseline=1000 * runs[few]["cpu"] / runs[few]["replies"],
        unit="ms",
        against="with 1,000",
        most=1.2,
    )
    yield Figure(
        "Memory with 100,000 stored messages",
        ours=runs[many]["memory"] / MB,
        baseline=runs[few]["memory"] / MB,
        unit="MB",
        against="with 1,000",
        most=1.2,
    )
    yield Figure(
        "A search over 100,000 messages",
        ours=searches[many],
        baseline=searches[fewer],
        unit="ms",
        against="over 10,000",
        most=3,
    )


async def _search_ms(database):
    """Return the median time of 50 searches, each for three words that were said."""
    store, times = await Store.open(database), []
    try:
        state = await store.rooms.get(ROOM)
        for number in range(50):
            words = prose(f"past {number} analyst", 200).split()[:3]
            began = time.perf_counter()
            found = await store.search.history(state, " ".join(words), END, 10, share_threads=True)
            times.append(1000 * (time.perf_counter() - began))
            assert found
    finally:
        await store.close()
    return median(times)


async def start(scale):
    """`panelist --help` and `import panelist`, against `import litellm`."""
    commands = {
        "import litellm": [sys.executable, "-c", "import litellm"],
        "panelist --help": [PANELIST, "--help"],
        "import panelist": [sys.executable, "-c", "import panelist"],
    }
    seconds = {name: [] for name in commands}
    for _ in range(1 + scale(3)):
        for name, command in commands.items():
            began = time.monotonic()
            subprocess.run(command, env=processes.environment(), check=True, capture_output=True)
            seconds[name].append(time.monotonic() - began)
    typical = {name: median(times[1:]) for name, times in seconds.items()}
    baseline = typical.pop("import litellm")
    for name, took in typical.items():
        yield Figure(
            f"`{name}`",
            ours=took,
            baseline=baseline,
            unit="s",
            against="`import litellm`",
            most=0.2,
        )
