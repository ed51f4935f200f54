"""Writes a request in the chat-completions format, which every back end accepts."""

from collections.abc import Sequence
from typing import Any

from panelist.core.models.types import ChatTurn, ModelRequest, Traits
from panelist.core.team import Agent


def request_body(request: ModelRequest, agent: Agent, traits: Traits) -> dict[str, Any]:
    """Return the body without the model's name and the streaming options."""
    # The messages are copied because litellm changes those that it is given.
    messages = [dict(message) for message in request.messages]
    body: dict[str, Any] = {
        "messages": _with_cache_markers(messages) if traits.cache_markers else messages,
        "max_tokens": request.max_tokens or agent.max_tokens or traits.max_tokens,
        "tools": [tool.declaration for tool in request.tools] or None,
        "tool_choice": request.tool_choice,
        "temperature": traits.temperature if agent.temperature is None else agent.temperature,
        "top_p": agent.top_p,
    }
    if request.schema and traits.schemas:
        named = {"name": "decision", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    return {name: value for name, value in body.items() if value is not None}


def _with_cache_markers(messages: Sequence[ChatTurn]) -> list[ChatTurn]:
    """Anthropic's models cache only up to a marker, so mark the system prompt and the end."""
    marked = list(messages)
    for index in (0, -1):
        content = marked[index]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        last = {**blocks[-1], "cache_control": {"type": "ephemeral"}}
        marked[index] = {**marked[index], "content": [*blocks[:-1], last]}
    return marked
