"""Runs the tasks on our prompts, on the same agents without them, and on AutoGen."""

import tomllib
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import count
from statistics import fmean

from panelist.bot.config.templates import template
from panelist.core.chat.messages import Message, Person
from panelist.core.engine import Engine
from panelist.core.models.choice import Target
from panelist.core.store import Store
from panelist.core.team import Team
from tests.benchmark import processes, workload
from tests.benchmark.figures import sign_test, wilson
from tests.benchmark.quality.relay import Relay
from tests.benchmark.quality.scoring import ASKER, Outcome, names_any, score, states
from tests.benchmark.quality.tasks import puzzles
from tests.benchmark.subjects.run_panelist import ROOM, Nowhere

OURS = "Panelist"
_ids = count()


@asynccontextmanager
async def relayed(model, api_base):
    """An engine that lays prompts out for `model`, and sends them through the relay."""
    store = await Store.open(":memory:")
    engine = Engine(store, Team(agents=[{"name": "nobody"}]))
    try:
        route = await engine.models.route(Target(model, api_base))
        async with Relay(route) as relay:
            relayed_route = await engine.models.route(Target("openai/relay", relay.url))

            async def to_relay(target):
                return replace(route, backend=relayed_route.backend)

            engine.models.route = to_relay
            await engine.attach(Nowhere())
            yield engine, relay
    finally:
        await engine.close(grace=0)
        await store.close()


async def discuss(engine, question, agents, **settings):
    """(agent, text) of each reply that is posted in a new room."""
    limits = workload.team("")["limits"]
    await engine.set_team(Team(agents=agents, limits=limits, **settings))
    room = replace(ROOM, channel=str(next(_ids)))
    turns = await engine.ask(Message(room, "asked", Person("U1", ASKER), question))
    # A reply that the cleaning leaves empty is a result. A model that cannot be reached is not.
    if broken := [t.text for t in turns if t.state == "failed" and "was empty" not in t.text]:
        raise RuntimeError(broken[0])
    return [(t.agent, t.text) for t in turns if t.kind == "reply" and t.state == "written"]


async def gather(engine, relay, puzzle, collaborate):
    """The posted and the raw replies to the question for two, and the first prompt's size."""
    relay.answers.clear()
    posted = await discuss(engine, puzzle.question, puzzle.agents, collaborate=collaborate)
    raw = {request.agent: text for request, text, _ in relay.answers}
    return posted, list(raw.items()), relay.answers[0][2]


async def ask_one(engine, puzzle, about, collaborate):
    """The first agent's reply, and whom it called. Only that is scored, so the rest are silent."""
    first, *rest = puzzle.agents
    agents = [first, *({**agent, "function": lambda _: "Here."} for agent in rest)]
    settings = {"speaker": "dynamic", "collaborate": collaborate}
    posted = await discuss(engine, puzzle.question_about(about), agents, **settings)
    return posted[0][1] if posted else "", posted[1][0] if len(posted) > 1 else ""


async def cites_silent_teammate(engine, relay, puzzle):
    """Alone, and at full length, does the built-in team's first agent bring the others in?"""
    agents = tomllib.loads(template("general"))["agents"]
    first, *rest = (agent["name"] for agent in agents)
    relay.brief = False
    posted = await discuss(engine, f"@{first} {puzzle.open_question}", agents)
    relay.brief = True
    return any(names_any(text, rest) for _, text in posted)


async def on_panelist(engine, relay, tasks, collaborate):
    outcomes, sizes = [], []
    for puzzle in tasks:
        posted, raw, size = await gather(engine, relay, puzzle, collaborate)
        _, handed_to = await ask_one(engine, puzzle, puzzle.holder, collaborate)
        text, called = await ask_one(engine, puzzle, puzzle.knowers[0], collaborate)
        kept = states(text, puzzle.knowers[0].value) and not called
        # Without the collaborative prompt, an agent has never heard of its teammates.
        invented = await cites_silent_teammate(engine, relay, puzzle) if collaborate else None
        outcomes.append(Outcome(posted, raw, handed_to, kept, invented))
        sizes.append(size)
    return outcomes, fmean(sizes)


async def on_autogen(relay, tasks):
    relay.answers.clear()
    jobs = [
        {"agents": p.agents, "question": p.question, "hand_over": p.question_about(p.holder)}
        for p in tasks
    ]
    results = await processes.run("autogen", url=relay.url, puzzles=jobs)
    questions = tuple(puzzle.question for puzzle in tasks)
    sizes = [size for request, _, size in relay.answers if request.transcript.endswith(questions)]
    return [Outcome(posted, posted, handed_to) for posted, handed_to in results], fmean(sizes)


async def study(model, api_base, half, scale):
    """By system and measure: the mean, and its 95% interval."""
    tasks = puzzles(half)
    tasks = tasks[: scale(len(tasks))]
    async with relayed(model, api_base) as (engine, relay):
        runs = {
            OURS: await on_panelist(engine, relay, tasks, collaborate=True),
            "collaborate = false": await on_panelist(engine, relay, tasks, collaborate=False),
            "AutoGen": await on_autogen(relay, tasks),
        }
    scores = {name: list(map(score, tasks, outcomes)) for name, (outcomes, _) in runs.items()}
    print(f"{len(tasks)} tasks of the {half} half, on {model}")
    table = {}
    for system, rows in scores.items():
        print(f"{system} (the first turn's prompt has {runs[system][1]:.0f} tokens)")
        table[system] = {}
        for measure in rows[0]:
            values = [row[measure] for row in rows]
            # The turns of one task are not independent, so a task counts as one trial.
            low, high = wilson(sum(values), len(values))
            table[system][measure] = (fmean(values), low, high)
            line = f"    {measure}: {fmean(values):.0%} ({low:.0%} to {high:.0%})"
            if system != OURS:
                higher, lower, p = sign_test([row[measure] for row in scores[OURS]], values)
                line += f"; {OURS} is higher on {higher} tasks, lower on {lower}, p = {p:.2g}"
            print(line)
    return table
