"""The full chaos run: `python -m tests.chaos`. Exit status 1 if the oracle finds a fault."""

import argparse
import asyncio
import logging
import shutil
import sys
import tempfile
from dataclasses import asdict

from tests.chaos.run import PLATFORMS, run


async def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--kind", action="store_true", help="unverified behaviours the kind way")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("tests.chaos").setLevel(logging.INFO)
    platforms = options.platform or ("slack", "discord")
    return int(not all(await asyncio.gather(*(passes(name, options) for name in platforms))))


async def passes(platform, options):
    folder = tempfile.mkdtemp(prefix=f"panelist-chaos-{platform}-")
    size = {"seed": options.seed, "tasks": options.tasks, "kills": options.kills}
    report = await run(platform, **size, harsh=not options.kind, folder=folder)
    print(f"{platform}, seed {options.seed}, {report.seconds:.0f} s")
    for name, count in sorted(report.counts.items()):
        print(f"{count:8}  {name}")
    for name, found in asdict(report.verdict).items():
        print(f"{len(found):8}  {name.replace('_', ' ').upper()}", *found[:10], flush=True)
    if report.verdict.faults:
        print(f"The database and the log are in {folder}", flush=True)
    else:
        shutil.rmtree(folder)
    return not report.verdict.faults


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
