"""The full chaos run: `python -m tests.chaos`. Exit status 1 if the oracle finds a fault."""

import argparse
import asyncio
import json
import logging
import shutil
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import asdict
from itertools import product
from pathlib import Path

from tests.chaos.run import PLATFORMS, run
from tests.servers.postgres import shared_server


async def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS)
    parser.add_argument("--database", action="append", choices=("sqlite", "postgres"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--kind", action="store_true", help="assume the best where undocumented")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("tests.chaos").setLevel(logging.INFO)
    setups = product(
        options.platform or ("slack", "discord"), options.database or ("sqlite", "postgres")
    )
    results = []
    for finishing in asyncio.as_completed([result_of(*setup, options) for setup in setups]):
        results.append(await finishing)
        if options.json:
            options.json.write_text(json.dumps(results, indent=2) + "\n")
    return int(any(found for result in results for found in result["faults"].values()))


async def result_of(platform, database, options):
    folder = tempfile.mkdtemp(prefix=f"panelist-chaos-{platform}-{database}-")
    plan = {"seed": options.seed, "tasks": options.tasks, "kills": options.kills}
    plan["harsh"] = not options.kind
    with shared_server().database() if database == "postgres" else nullcontext("") as url:
        report = await run(platform, **plan, environment={"PANELIST_DATABASE": url}, folder=folder)
    counts = dict(sorted(report.counts.items()))
    faults = {name: list(map(str, found)) for name, found in asdict(report.verdict).items()}
    print(f"{platform} on {database}, seed {options.seed}, {report.seconds:.0f} s")
    for name, count in counts.items():
        print(f"{count:8}  {name}")
    for name, found in faults.items():
        print(f"{len(found):8}  {name.replace('_', ' ').upper()}", *found[:10], flush=True)
    if report.verdict.faults:
        print(f"The gateway's folder, with its log, is {folder}", flush=True)
    else:
        shutil.rmtree(folder)
    setup = {"platform": platform, "database": database, **plan}
    return {**setup, "seconds": round(report.seconds), "faults": faults, "counts": counts}


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
