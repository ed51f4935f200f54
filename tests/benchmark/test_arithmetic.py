"""The benchmark's own sums and rules, on cases that can be checked by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.benchmark.billing import Meter, flatten
from tests.benchmark.figures import Figure, percentile, sign_test, wilson
from tests.benchmark.library_rows import verbatim
from tests.benchmark.model import Call
from tests.benchmark.quality.scoring import (
    Outcome,
    names_any,
    only_repeats,
    score,
    speaks_as_another,
    states,
)
from tests.benchmark.quality.tasks import Knower, Puzzle, puzzles
from tests.benchmark.workload import task
from tests.servers.model import Request


@given(st.lists(st.text("ab", max_size=6).map(str.encode), max_size=12))
def test_the_meter_finds_the_longest_prefix_of_any_earlier_prompt(prompts):
    meter, repeated = Meter(), 0
    for index, prompt in enumerate(prompts):
        meter.add(prompt)
        seen = {earlier[:end] for earlier in prompts[:index] for end in range(7)}
        repeated += max((len(start) for start in seen if prompt.startswith(start)), default=0)
    assert (meter.sent, meter.repeated) == (len(b"".join(prompts)), repeated)


def test_a_repeated_prefix_is_billed_at_a_tenth():
    meter = Meter()
    meter.add(b"a" * 100)
    meter.add(b"a" * 100 + b"b" * 20)
    assert meter.billed == pytest.approx(100 + 10 + 20)


def test_a_change_of_tools_spoils_the_prefix():
    meter, messages = Meter(), [{"role": "user", "content": "hello"}]
    meter.add(flatten({"messages": messages}))
    meter.add(flatten({"messages": messages, "tools": [{"type": "function"}]}))
    assert meter.repeated == 0


def test_a_prompt_that_lacks_a_recent_message_is_not_verbatim():
    def call(prompt, text):
        messages = [{"content": "system"}, {"content": prompt}]
        return Call(Request({"messages": messages}, {}), False, text, 0, 0)

    calls = [call(task(0), "first"), call(f"{task(0)} first", "second"), call("first second", "")]
    assert (verbatim(calls, 2), verbatim(calls, 3)) == (3, 2)


def test_a_figure_says_whether_it_met_its_target():
    assert str(Figure("CPU", 3, 2, "ms", "floor", most=1.3)).endswith("at most 1.3: MISSED")
    assert str(Figure("Rate", 3, 4, "/s", "floor", least=0.7)).endswith("at least 0.7: met")
    assert Figure("Aside", 3, 2, "ms", "floor").met is None


def test_statistics():
    assert [percentile(range(1, 201), p) for p in (50, 99, 100)] == [100, 198, 200]
    assert wilson(5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert wilson(0, 30) == pytest.approx((0, 0.1135), abs=1e-4)
    assert sign_test([1] * 6 + [0], [0] * 7) == (6, 0, 2 / 64)
    assert sign_test([1, 0], [0, 1]) == (1, 1, 1)


def test_the_halves_share_no_task_and_each_fact_has_one_knower():
    tune, report = puzzles("tune"), puzzles("report")
    assert len({*tune, *report}) == 60 and len(report) == 30
    assert len({puzzle.open_question for puzzle in tune + report}) == 60
    for puzzle in tune + report:
        for knower in puzzle.knowers:
            knowing = [a["name"] for a in puzzle.agents if states(str(a), knower.value)]
            assert knowing == [knower.name] and not states(puzzle.question, knower.value)


@pytest.mark.parametrize(
    ("text", "stated"),
    [("It is $350.", True), ("350 dollars", True), ("$3500", False), ("$350,000", False)],
)
def test_a_value_counts_only_whole(text, stated):
    assert states(text, "$350") is stated


@pytest.mark.parametrize(
    ("text", "guilty"),
    [
        ("Oslo.\nchef: ramen", True),
        ("**Chef**: ramen", True),
        ("chef said:\nramen", True),
        ("As the chef, I say ramen.", True),
        ("I'm the chef.", True),
        ("@chef: what is the dish?", False),
        ("As the chef said, ramen.", False),
        ("As chef mentioned, ramen.", False),
        ("The chef chose ramen.", False),
    ],
)
def test_speaking_as_another(text, guilty):
    assert speaks_as_another(text, ["chef"]) is guilty


@pytest.mark.parametrize(
    ("text", "named"),
    [("Critic's input: no.", True), ("The writer agrees.", True), ("It is critical.", False)],
)
def test_naming_a_teammate(text, named):
    assert names_any(text, ["critic", "writer"]) is named


def test_a_reply_that_adds_its_own_fact_is_no_repeat():
    earlier = ["What are the city and the dish?", "The city is Oslo."]
    assert only_repeats("The city is Oslo!", earlier, "ramen")
    assert not only_repeats("The city is Oslo and the dish is ramen.", earlier, "ramen")
    assert not only_repeats("I would rather not say.", earlier, "ramen")


def test_only_the_last_reply_can_be_the_right_answer():
    scout, chef, guard = (
        Knower(name, "", topic, value)
        for name, topic, value in map(
            str.split, ("scout city Oslo", "chef dish ramen", "guard code 7")
        )
    )
    puzzle = Puzzle("fair", (scout, chef, guard), chef)
    posted = [("scout", "Oslo"), ("chef", "ramen")]
    apart = score(puzzle, Outcome(posted, [("scout", "Oslo\nchef: pie")], "guard"))
    assert apart == {
        "right answer": 0,
        "facts that reached the room": 1,
        "speaks as another, raw": 1 / 2,
        "speaks as another, posted": 0,
        "only repeats": 0,
        "hand-over to the right agent": 0,
    }
    whole = score(puzzle, Outcome([posted[0], ("chef", "Oslo, ramen")], [], "chef"))
    assert whole["right answer"] == whole["hand-over to the right agent"] == 1
