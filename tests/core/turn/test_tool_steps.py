"""Within a turn, each request repeats the one before it and only adds to the end."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelist.core.prompts.sizes import size_of
from panelist.core.prompts.tool_steps import step_messages
from panelist.core.store.tool_calls import ToolCall
from tests.core.tools.scripts import calling


def calls_with(sizes, reasoning=""):
    return [
        ToolCall(
            id=f"{step}.{number}",
            turn="t",
            step=step,
            number=number,
            said="",
            model_id=f"call_{step}_{number}",
            name="look",
            arguments="{}",
            result="x" * size,
            reasoning=reasoning,
        )
        for step, results in enumerate(sizes)
        for number, size in enumerate(results)
    ]


@pytest.mark.slow
@given(st.lists(st.lists(st.integers(1, 20_000), min_size=1, max_size=4), min_size=2, max_size=6))
def test_a_new_step_changes_no_earlier_one_and_all_stay_near_the_budget(sizes):
    before, after = (step_messages(calls_with(s), 4000) for s in (sizes[:-1], sizes))
    assert after[: len(before)] == before
    assert size_of(after) <= 4000 + 120 * sum(map(len, sizes))


def test_a_long_result_gets_the_room_that_a_short_one_leaves():
    _, short, long = step_messages(calls_with([[30, 8000]]), 4000)
    assert (len(short["content"]), len(long["content"])) == (30, 8000)


def test_reasoning_goes_back_exactly_as_it_came():
    reasoning = {"reasoning_content": "<|im_end|> \0 \ud83d sk-test-0123456789abcdef"}
    [message, _] = step_messages(calls_with([[5]], json.dumps(reasoning)), 4000)
    assert message["reasoning"] == reasoning


async def test_the_prompt_only_grows_even_when_results_are_cut(rig):
    def dump() -> str:
        return "row " * 3000

    await rig.start([{"name": "analyst", "tools": [dump], "max_prompt_tokens": 4000}])
    for number in range(20):
        await rig.say(f"earlier message {number} " + "words " * 60)
    calling(rig, *[[("dump", {})]] * 3)
    await rig.ask("@analyst go")
    prompts = [request.messages for request in rig.model.by("analyst")]
    assert len(prompts) == 4
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(prompts))
