import pytest

from panelist.core.models.chat_format import request_body
from panelist.core.models.types import ModelRequest, Traits
from panelist.core.team import Agent
from tests.core.models.conftest import MESSAGES

CLAUDE = "anthropic/claude-haiku-4-5"
BOTH = {"temperature": 0.2, "top_p": 0.5}


@pytest.mark.parametrize(
    ("model", "settings", "sent"),
    [
        ("deepseek/deepseek-flash", BOTH, BOTH),
        (CLAUDE, BOTH, {"temperature": 0.2}),
        (CLAUDE, {"top_p": 0.5}, {"top_p": 0.5}),
        (CLAUDE, BOTH | {"reasoning": "low"}, {"reasoning_effort": "low"}),
        ("groq/openai/gpt-oss-20b", {"reasoning": "off"}, {"reasoning_effort": "low"}),
    ],
)
def test_a_model_gets_no_setting_that_it_is_known_to_refuse(model, settings, sent):
    body = request_body(ModelRequest(MESSAGES), Agent(name="a", **settings), model, Traits())
    assert body == {"messages": MESSAGES, **sent}
