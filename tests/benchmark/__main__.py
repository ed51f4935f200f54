"""Measure Panelist beside its peers and the floor, and print each ratio with its target."""

import argparse
import asyncio
import json
import os
import platform
import re
import resource
import subprocess
import sys
import time
from dataclasses import asdict
from importlib.metadata import version
from math import ceil
from pathlib import Path

import psutil

from tests.benchmark import (
    library_rows,
    load_rows,
    processes,
    report,
    size_rows,
    slack_rows,
    variant_rows,
)

TIMED = {
    row.__name__: row
    for row in (
        slack_rows.first_reply,
        library_rows.cost,
        library_rows.streaming,
        slack_rows.long_reply,
        slack_rows.latency,
        variant_rows.release,
        library_rows.through_litellm,
        variant_rows.tracing,
        library_rows.profile,
        slack_rows.timeline,
        library_rows.history,
        slack_rows.gap,
        slack_rows.rooms,
        slack_rows.parallel,
        slack_rows.memory,
        library_rows.start,
        load_rows.crowd,
        load_rows.heavy,
        load_rows.catch_up,
        size_rows.sizes,
        size_rows.refusals,
        load_rows.schedules,
    )
}
ROWS = {name: row.__doc__ for name, row in TIMED.items()}
ROWS["quality"] = "Discussion quality on a real model. On the local one it takes many minutes."


def parse():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmark",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:16} {about}" for name, about in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default, all timed rows")
    parser.add_argument("--scale", type=float, default=1, help="a share of the work, for a trial")
    parser.add_argument(
        "--release", type=Path, metavar="COMMAND", help="the `panelist` of an installed release"
    )
    parser.add_argument("--model", default="local", help="for quality: any litellm model")
    parser.add_argument("--api-base", help="for quality: that model's address")
    parser.add_argument("--half", choices=("report", "tune"), default="report", help="for quality")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the results")
    parser.add_argument("--publish", action="store_true", help="update the results in docs/")
    parser.add_argument("--redraw", action="store_true", help="write docs/ from its stored results")
    args = parser.parse_args()
    if args.publish and args.scale < 1:
        parser.error("--publish needs the full sizes, so leave --scale out")
    if args.publish and "quality" in args.rows:
        parser.error("--publish takes only timed rows; save the quality row with --json")
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    if not 0 < args.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    if args.release and not args.release.is_file():
        parser.error(f"there is no file {args.release}; give the path of a `panelist` command")
    if "release" in args.rows and not args.release:
        parser.error("the release row needs --release, with the release's `panelist` command")
    if not (args.rows or args.redraw):
        args.rows = [name for name in TIMED if name != "release" or args.release]
    return args


def machine():
    processor = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return (
        f"{os.cpu_count()} cores of {processor[1] if processor else platform.machine()} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, on Linux, with Python "
        f"{platform.python_version()} and litellm {version('litellm')}"
    )


def commit():
    command = ["git", "rev-parse", "--short", "HEAD"]
    return subprocess.run(
        command, cwd=processes.ROOT, capture_output=True, text=True
    ).stdout.strip()


async def measure(name, args):
    """Run one row, and return its result as it is stored."""

    def scale(size):
        return ceil(size * args.scale)

    began, load = time.monotonic(), os.getloadavg()[0]
    print(f"== {name} (load {load:.1f})", flush=True)
    result = {"machine": machine(), "commit": commit(), "load": round(load, 1), "figures": []}
    if name == "quality":
        from tests.benchmark.quality.study import study

        result["scores"] = await study(args.model, args.api_base, args.half, scale)
    else:
        more = [str(args.release.absolute())] if name == "release" else []
        async for figure in TIMED[name](scale, *more):
            print(figure, flush=True)
            result["figures"].append(asdict(figure))
    result["seconds"] = round(time.monotonic() - began)
    print(f"({result['seconds']} s)", flush=True)
    return result


def draw(results, path):
    command = [processes.python_for("plot"), "-m", "tests.benchmark.plot", path.resolve()]
    subprocess.run(command, input=json.dumps(results), text=True, cwd=processes.ROOT, check=True)


def publish(rows):
    """Replace these rows in the stored results, and write the page's tables from them."""
    stored = json.loads(report.RESULTS.read_text())["rows"] if report.RESULTS.exists() else {}
    stored.update(rows)
    results = {"rows": {name: stored[name] for name in ROWS if name in stored}}
    report.RESULTS.parent.mkdir(exist_ok=True)
    report.RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    report.PAGE.write_text(report.filled(report.PAGE.read_text("utf-8"), results), "utf-8")
    return results


def main():
    args = parse()
    # 500 rooms hold more sockets than the usual soft limit of 1,024 files allows.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 8192:
        resource.setrlimit(resource.RLIMIT_NOFILE, (8192 if hard < 0 else min(hard, 8192), hard))
    if args.scale < 1:
        print(f"A trial at {args.scale:g} of the sizes named below. Its verdicts mean nothing.")
    rows = {}
    for name in args.rows:
        rows[name] = asyncio.run(measure(name, args))
        if args.publish:  # after each row, so that a later failure loses nothing
            publish(rows)
    if args.json:
        args.json.write_text(json.dumps({"rows": rows}, indent=1))
    if args.plot:
        draw({"rows": rows}, args.plot)
    if args.publish or args.redraw:
        draw(publish(rows), report.PLOT)


if __name__ == "__main__":
    sys.exit(main())
