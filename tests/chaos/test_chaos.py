"""The short form of the chaos run, and proof that its oracle can fail."""

import asyncio
from dataclasses import replace

import pytest

from tests.chaos import run as runs
from tests.chaos.oracle import Asked, file_of, judge, paragraph
from tests.chaos.plan import MOMENTS, Plan
from tests.servers.platform import Seen
from tests.servers.postgres import shared_server


def check(report):
    assert report.verdict.faults == {}, report.log[-20_000:]
    assert report.counts["messages"] >= report.counts["turns"] >= report.counts["tasks"] == 40
    assert report.counts["kills"] == 5
    for kind in ("attachment", "tool", "file", "schedule", "webhook"):
        assert report.counts[f"tasks: {kind}"] > 0, kind
    assert report.counts["tasks sent while the disk was full"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("harsh", "on_postgres"), [(True, "discord"), (False, "slack")])
async def test_nothing_is_lost_repeated_or_out_of_order(harsh, on_postgres):
    """The runs mostly wait, for timeouts and look-ups, so they go side by side."""
    size = {"seed": 1 + harsh, "tasks": 40, "kills": 5, "harsh": harsh}
    with shared_server().database() as url:
        reports = await asyncio.gather(
            *(runs.run(name, **size) for name in runs.PLATFORMS),
            runs.run(on_postgres, **size, environment={"PANELIST_DATABASE": url}),
        )
    for report in reports:
        check(report)


@pytest.mark.slow
async def test_a_gateway_that_forgets_everything_at_each_start_fails(monkeypatch):
    monkeypatch.setattr(runs, "STALL_SECONDS", 15)
    monkeypatch.setattr(runs.Chaos, "_fill_the_disk", runs.Chaos._do)  # It has no disk to fill.
    forgetful = {"PANELIST_DATABASE": ":memory:"}
    report = await runs.run("slack", seed=1, tasks=12, kills=2, environment=forgetful)
    assert len(report.verdict.lost) >= report.counts["tasks sent while down"] > 0


def test_a_seed_gives_one_plan_of_the_size_asked_for():
    plan = Plan(1, 1000, 100)
    assert plan.lives == Plan(1, 1000, 100).lives != Plan(2, 1000, 100).lives
    assert (len(plan.tasks), len(plan.lives)) == (1000, 100)
    assert {life.moment for life in Plan(1, 40, 5).lives} == set(MOMENTS)


TOP = ("general", "")
ASKED = [Asked(0, ("analyst", "writer"), TOP, TOP), Asked(1, ("critic",), TOP, TOP)]


def shown(task, agent, index=0, draft=0):
    return Seen("", *TOP, agent, "", paragraph(task, agent, draft, index, "some words"))


FIRST, LONG, REST, LAST = SOUND = [
    shown(0, "analyst"),
    shown(0, "writer"),
    shown(0, "writer", 1),
    shown(1, "critic"),
]
DRAFTS = {
    (0, "analyst"): [FIRST.text, shown(0, "analyst", draft=1).text],
    (0, "writer"): [f"{LONG.text}\n\n{REST.text}"],
    (1, "critic"): [LAST.text],
}


@pytest.mark.parametrize(
    ("seen", "faults"),
    [
        (SOUND, []),
        ([replace(FIRST, name="", text=f"*analyst*: {FIRST.text}"), *SOUND[1:]], []),
        (SOUND[1:], ["lost"]),
        ([FIRST, *SOUND], ["repeated"]),
        ([shown(0, "analyst", draft=1), *SOUND], ["repeated"]),
        ([FIRST, LONG, REST, REST, LAST], ["repeated"]),
        ([LONG, REST, FIRST, LAST], ["out_of_order"]),
        ([LAST, FIRST, LONG, REST], ["out_of_order"]),
        ([FIRST, REST, LONG, LAST], ["out_of_order", "half_streamed"]),
        ([FIRST, LONG, LAST], ["half_streamed"]),
        ([replace(FIRST, streaming=True), *SOUND[1:]], ["half_streamed"]),
        ([replace(FIRST, text=f"{FIRST.text} ▌"), *SOUND[1:]], ["half_streamed"]),
        ([replace(FIRST, text=FIRST.text[:-3]), *SOUND[1:]], ["half_streamed"]),
        ([replace(FIRST, name="writer"), *SOUND[1:]], ["misplaced"]),
        ([replace(FIRST, thread="1"), *SOUND[1:]], ["misplaced"]),
        ([*SOUND, replace(LAST, text="_(removed)_")], ["stray"]),
        ([*SOUND, shown(1, "writer")], ["stray"]),
    ],
)
def test_the_oracle_names_each_kind_of_fault(seen, faults):
    assert list(judge(ASKED, DRAFTS, seen).faults) == faults


def test_replies_in_different_threads_may_show_in_any_order():
    asked = [
        Asked(0, ("analyst",), TOP, ("general", "t0")),
        Asked(1, ("critic",), TOP, ("general", "t1")),
    ]
    seen = [replace(LAST, thread="t1"), replace(FIRST, thread="t0")]
    assert judge(asked, DRAFTS, seen).faults == {}


FILE = replace(FIRST, text="", files=[file_of(0, "analyst")])


@pytest.mark.parametrize(
    ("files", "faults"),
    [
        ([FILE], []),
        ([], ["lost"]),
        ([FILE, FILE], ["repeated"]),
        ([replace(FILE, name="")], ["misplaced"]),
        ([replace(FILE, files=[(FILE.files[0][0], b"other")])], ["lost", "stray"]),
    ],
)
def test_the_oracle_judges_files(files, faults):
    asked = [Asked(0, ("analyst",), TOP, TOP, sends_files=True)]
    assert list(judge(asked, DRAFTS, [FIRST, *files]).faults) == faults
