import pytest

from panelist.core.models.library import load
from panelist.core.models.openai_rules import adapt, needs_responses_api
from panelist.core.models.table import find_row
from panelist.core.models.types import ToolSpec

TOOL = ToolSpec("weather", "Gives the weather.", {"type": "object", "properties": {}})


@pytest.mark.slow
@pytest.mark.parametrize("effort", [None, "none", "low"])
@pytest.mark.parametrize("model", ["gpt-4.1", "gpt-5.2", "gpt-5.4-mini", "gpt-5.5", "gpt-6-luna"])
async def test_litellm_agrees_on_what_needs_the_responses_api(model, effort):
    await load()
    from litellm.responses.bridge_check import responses_api_bridge_check

    tools = [TOOL.declaration]
    theirs, _ = responses_api_bridge_check(model, "openai", tools=tools, reasoning_effort=effort)
    body = {"tools": tools} | ({"reasoning_effort": effort} if effort else {})
    ours = needs_responses_api(body, find_row(model), model, at_openai=True)
    assert ours == (theirs["mode"] == "responses")


def test_a_model_that_does_not_reason_is_not_asked_to():
    body = {"max_tokens": 9, "reasoning_effort": "low"}
    assert adapt(body, find_row("gpt-4.1"), openai_model=True) == {"max_tokens": 9}
