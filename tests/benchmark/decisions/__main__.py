"""python -m tests.benchmark.decisions --help"""

import argparse
import asyncio
import json
from contextlib import AsyncExitStack
from pathlib import Path

from panelist.core.engine import Engine
from panelist.core.models.embedded.catalog import cache_folder
from panelist.core.store import Store
from panelist.core.support import clock
from panelist.core.team import Team
from tests.benchmark.decisions import tasks
from tests.benchmark.decisions.answer_cache import CachedModels
from tests.benchmark.decisions.methods import Methods
from tests.benchmark.decisions.report import table
from tests.benchmark.subjects.run_panelist import Nowhere

METHODS = ("decide", "vote", "informed", "debate")
# Prompts hold the date and the time, so only a clock that stands still lets the cache answer.
_NOON = 1_800_014_400 * clock.SECOND


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark.decisions")
    parser.add_argument("results", type=Path, help="JSON lines; what it holds is not run again")
    parser.add_argument("--model", default="local/smollm3-3b")
    parser.add_argument("--api-base")
    parser.add_argument("--server", help="a faster server of the local model's file")
    parser.add_argument("--jobs", type=int, default=1, help="tasks at once, for a server or an API")
    parser.add_argument("--half", choices=tasks.SETTINGS, default="held-out")
    parser.add_argument("--counts", type=int, nargs=3, default=(20, 10, 10), metavar=tasks.KINDS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--hiddenbench", type=Path, help="its benchmark_all_clean.json")
    return parser.parse_args()


def chosen_tasks(args):
    if args.hiddenbench:
        return tasks.hiddenbench(args.hiddenbench)
    return [
        tasks.generate(args.half, kind, number)
        for kind, count in zip(tasks.KINDS, args.counts, strict=True)
        for number in range(count)
    ]


def read_results(args):
    lines = args.results.read_text().splitlines() if args.results.exists() else []
    return [result for result in map(json.loads, lines) if result["model"] == args.model]


async def run(args):
    clock.set_source(lambda: _NOON)
    done = {(result["task"], result["method"]) for result in read_results(args)}
    slots = asyncio.Semaphore(args.jobs)

    async def record(task, method):
        async with slots:
            result = await answer(args, task, method)
        with args.results.open("a") as file:
            print(json.dumps(result), file=file)

    async with asyncio.TaskGroup() as group:
        for method in args.methods:
            for task in chosen_tasks(args):
                left_out = method == "debate" and task.kind in ("two-facts", "same-facts")
                if not left_out and (task.name, method) not in done:
                    group.create_task(record(task, method))


async def answer(args, task, method):
    """Each answer has an engine of its own, so that several can be worked out at once."""
    models = CachedModels(cache_folder() / "decision-study", args.server)
    async with AsyncExitStack() as closing:
        store = await Store.open(":memory:")
        closing.push_async_callback(store.close)
        engine = Engine(store, Team(agents=[{"name": "nobody"}]), models=models)
        closing.push_async_callback(engine.close, grace=0)
        await engine.attach(Nowhere())
        defaults = {"model": args.model, "api_base": args.api_base, "timeout": 3600}
        choice = await getattr(Methods(engine, defaults), method)(task)
    return {
        "model": args.model,
        "task": task.name,
        "kind": task.kind,
        "method": method,
        "choice": choice,
        "right": choice == task.answer,
        "tokens": models.tokens,
    }


if __name__ == "__main__":
    arguments = parse()
    asyncio.run(run(arguments))
    print(table(read_results(arguments)))
