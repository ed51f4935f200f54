"""Makes the table of the study from its raw results."""

from collections import defaultdict
from statistics import fmean

from tests.benchmark.figures import sign_test, wilson


def table(results):
    rows = defaultdict(dict)
    for result in results:
        rows[result["kind"], result["method"]][result["task"]] = result
    lines = [
        "| Tasks | Method | Right | 95% interval | Tokens a task | `decide` wins, loses (p) |",
        "| --- | --- | ---: | ---: | ---: | ---: |",
    ]
    for (kind, method), by_task in sorted(rows.items(), key=_decide_first):
        right = sum(result["right"] for result in by_task.values())
        low, high = wilson(right, len(by_task))
        tokens = fmean(result["tokens"] for result in by_task.values())
        versus = "" if method == "decide" else _against(rows.get((kind, "decide"), {}), by_task)
        lines.append(
            f"| {kind} | {method} | {right} of {len(by_task)} | {low:.0%} to {high:.0%} "
            f"| {tokens:,.0f} | {versus} |"
        )
    return "\n".join(lines)


def _decide_first(row):
    (kind, method), _ = row
    return kind, method != "decide", method


def _against(ours, theirs):
    shared = sorted(ours.keys() & theirs.keys())
    scores = ([side[task]["right"] for task in shared] for side in (ours, theirs))
    wins, losses, p = sign_test(*scores)
    return f"{wins}, {losses} ({p:.2g})"
