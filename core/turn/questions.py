"""Asks one agent one question outside the conversation, as `decide` mode does for a ballot."""

import asyncio
from functools import partial
from typing import Any

from panelist.core.models.types import ModelRequest, Traits
from panelist.core.prompts.replies import Cleaner
from panelist.core.prompts.sizes import shorten, tokens
from panelist.core.prompts.transcript import defuse
from panelist.core.support.errors import PanelistError, describe_error
from panelist.core.support.owner_code import call
from panelist.core.team import Agent
from panelist.core.turn.model_calls import ModelCaller


async def ask_agent(
    caller: ModelCaller, agent: Agent, question: str, schema: dict[str, Any] | None
) -> str:
    """The agent sees its own prompt and the question, and nothing of the room's history."""
    if agent.function is None:
        answer = await caller.side_call(agent, partial(_request, agent, question, schema))
        return Cleaner().final(answer)
    try:
        async with asyncio.timeout(agent.timeout):
            return str(await call(agent.function, question) or "")
    except Exception as error:
        raise PanelistError(f"its function failed ({describe_error(error)})") from None


def _request(
    agent: Agent, question: str, schema: dict[str, Any] | None, traits: Traits, budget: int
) -> ModelRequest:
    persona = agent.prompt.strip() or agent.description
    system = defuse(f"{persona}\n\nYour name is {agent.name}.".strip())
    text = defuse(shorten(question, max(budget - tokens(system), budget // 2)))
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    return ModelRequest(messages, schema=schema)
