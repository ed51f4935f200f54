"""A small model's tool call counts even without its tags."""

import json
from dataclasses import replace

import pytest

from panelist.core.models.types import Completion, ModelRequest, ToolSpec
from tests.core.models.conftest import MESSAGES

CALL = '{"name": "remember", "arguments": {"text": "We ship on Thursdays."}}'
REQUEST = ModelRequest(MESSAGES, tools=[ToolSpec("remember", "Add a note.", {"type": "object"})])


@pytest.fixture
def reply_to(client, model):
    async def reply_to(request, text, small=True):
        model.script = lambda _: text
        route = await client.route(model="openai/scripted", api_base=model.url)
        route, reply = replace(route, traits=replace(route.traits, small=small)), Completion()
        await route.stream(client.agent, request, reply, lambda _: None)
        return reply.text, [(call.name, json.loads(call.arguments)) for call in reply.calls]

    return reply_to


@pytest.mark.parametrize("text", [CALL, f"\n{CALL}\n\nThe note has been added."])
async def test_a_reply_that_opens_with_a_call_is_that_call(reply_to, text):
    assert await reply_to(REQUEST, text) == ("", [("remember", {"text": "We ship on Thursdays."})])


@pytest.mark.parametrize(
    "text",
    [f"Write {CALL}", f"```json\n{CALL}\n```", '{"name": "tea"}', CALL[:-1], "42"],
)
async def test_other_json_stays_text(reply_to, text):
    assert await reply_to(REQUEST, text) == (text, [])


async def test_it_stays_text_from_a_large_model_or_when_no_tool_may_be_used(reply_to):
    assert await reply_to(REQUEST, CALL, small=False) == (CALL, [])
    assert await reply_to(replace(REQUEST, tools=()), CALL) == (CALL, [])
    assert await reply_to(replace(REQUEST, tool_choice="none"), CALL) == (CALL, [])
