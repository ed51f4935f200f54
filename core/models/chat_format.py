"""Writes a request in the chat-completions format, which every back end accepts."""

from typing import Any

from panelist.core.models.sizes import window_needed
from panelist.core.models.types import ChatTurn, ModelRequest, Traits
from panelist.core.team import Agent

# These refuse their own reasoning text in a request, or keep what they need in the call's id.
_WANT_NO_REASONING = ("groq", "cerebras", "mistral", "gemini")
# Each of these holds the same text as the plain fields do, with a signature.
_SIGNED_FIELDS = ("reasoning_items", "thinking_blocks", "reasoning_details")
_CLOSING_LINE = "\n[Panel] Now:"


def request_body(request: ModelRequest, agent: Agent, model: str, traits: Traits) -> dict[str, Any]:
    """Return the body without the model's name and the streaming options."""
    messages = [_with_reasoning(message, model, traits) for message in request.messages]
    body: dict[str, Any] = {
        "messages": _with_cache_markers(messages) if traits.cache_markers else messages,
        "max_tokens": request.max_tokens,
        "tools": [tool.declaration for tool in request.tools] or None,
        "tool_choice": request.tool_choice,
        **_sampling(agent, model, traits),
        "reasoning_effort": _effort(agent, model),
    }
    if traits.provider == "ollama_chat":
        # Ollama's own window is usually 4,096 tokens, and it drops what does not fit unannounced.
        body["num_ctx"] = window_needed(agent, traits)
    if request.schema and traits.schemas:
        named = {"name": "decision", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    return {name: value for name, value in body.items() if value is not None}


def is_signed(reasoning: dict[str, Any]) -> bool:
    """Whether the provider may refuse this reasoning once the prompt before it has changed."""
    return any(field in reasoning for field in _SIGNED_FIELDS)


def _sampling(agent: Agent, model: str, traits: Traits) -> dict[str, float | None]:
    temperature = traits.temperature if agent.temperature is None else agent.temperature
    if "claude" not in model:
        return {"temperature": temperature, "top_p": agent.top_p}
    # Claude refuses both of these while it thinks, and the two together at any time.
    if agent.reasoning not in (None, "off"):
        return {}
    return {"top_p": agent.top_p} if temperature is None else {"temperature": temperature}


def _effort(agent: Agent, model: str) -> str | None:
    if agent.reasoning != "off":
        return agent.reasoning
    return "low" if "gpt-oss" in model else "none"  # gpt-oss always reasons, and refuses "none"


def _with_reasoning(message: ChatTurn, model: str, traits: Traits) -> ChatTurn:
    """Return a copy of the message, with its stored reasoning in the fields that it came in."""
    message = dict(message)
    stored = message.pop("reasoning", None)
    # Only the model that wrote the reasoning can verify it, so a fallback gets none.
    if not stored or stored.get("model") != model or traits.provider in _WANT_NO_REASONING:
        return message
    if extras := stored.get("call_extras"):
        calls = message["tool_calls"] = [dict(call) for call in message["tool_calls"]]
        for position, call in enumerate(calls):
            if str(position) in extras:
                call["extra_content"] = extras[str(position)]
    for field in (*_SIGNED_FIELDS, "reasoning_content", "reasoning"):
        if field in stored:
            return {**message, field: stored[field]}
    return message


def _with_cache_markers(messages: list[ChatTurn]) -> list[ChatTurn]:
    """Anthropic's models cache only up to a marker. Mark the system prompt, and the end of what
    the next call will send again."""
    system, *rest = messages
    marked = [_marked(system, -1), *map(_in_blocks, rest)]
    if not any("cache_control" in block for block in marked[-1]["content"]):
        marked[-1] = _marked(marked[-1], -1)
    return marked


def _in_blocks(message: ChatTurn) -> ChatTurn:
    """Give the message the same form in every call of a turn, whether it is the last or not."""
    content = message["content"]
    if message["role"] == "assistant" or not isinstance(content, str):
        return message
    before, sign, after = content.rpartition(_CLOSING_LINE)
    if message["role"] != "user" or not before.strip():
        return {**message, "content": [{"type": "text", "text": content}]}
    # The line that closes a turn's prompt is not in the next turn's, so mark the text before it.
    blocks = [{"type": "text", "text": text} for text in (before, sign + after)]
    return _marked({**message, "content": blocks}, 0)


def _marked(message: ChatTurn, position: int) -> ChatTurn:
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
    blocks[position] = {**blocks[position], "cache_control": {"type": "ephemeral"}}
    return {**message, "content": blocks}
