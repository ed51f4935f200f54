"""Measure Panelist beside its peers and the floor, and print each ratio with its target."""

import argparse
import asyncio
import json
import os
import resource
import subprocess
import sys
import time
from dataclasses import asdict
from math import ceil
from pathlib import Path

from tests.benchmark import library_rows, processes, slack_rows

TIMED = {
    row.__name__: row
    for row in (
        slack_rows.memory,
        library_rows.cost,
        library_rows.streaming,
        library_rows.profile,
        library_rows.history,
        slack_rows.latency,
        slack_rows.timeline,
        slack_rows.gap,
        slack_rows.rooms,
        slack_rows.parallel,
        library_rows.start,
    )
}
ROWS = {name: row.__doc__ for name, row in TIMED.items()}
ROWS["quality"] = "Discussion quality on a real model. On the local one it takes many minutes."


def parse():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmark",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:10} {about}" for name, about in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default, all")
    parser.add_argument("--scale", type=float, default=1, help="a share of the work, for a trial")
    parser.add_argument("--model", default="local", help="for quality: any litellm model")
    parser.add_argument("--api-base", help="for quality: that model's address")
    parser.add_argument("--half", choices=("report", "tune"), default="report", help="for quality")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the results")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    if not 0 < args.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    return args


async def measure(args):
    def scale(size):
        return ceil(size * args.scale)

    results = {"figures": [], "quality": {}}
    if args.scale < 1:
        print(f"A trial at {args.scale:g} of the sizes named below. Its verdicts mean nothing.")
    for name in args.rows or ROWS:
        began = time.monotonic()
        print(f"== {name} (load {os.getloadavg()[0]:.1f})", flush=True)
        if name == "quality":
            from tests.benchmark.quality.study import study

            results["quality"] = await study(args.model, args.api_base, args.half, scale)
        else:
            async for figure in TIMED[name](scale):
                print(figure, flush=True)
                results["figures"].append(asdict(figure))
        print(f"({time.monotonic() - began:.0f} s)", flush=True)
    return results


def main():
    args = parse()
    # 500 rooms hold more sockets than the usual soft limit of 1,024 files allows.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 8192:
        resource.setrlimit(resource.RLIMIT_NOFILE, (8192 if hard < 0 else min(hard, 8192), hard))
    results = json.dumps(asyncio.run(measure(args)), indent=1)
    if args.json:
        args.json.write_text(results)
    if args.plot:
        command = [processes.python_for("plot"), "-m", "tests.benchmark.plot", args.plot.resolve()]
        subprocess.run(command, input=results, text=True, cwd=processes.ROOT, check=True)


if __name__ == "__main__":
    sys.exit(main())
