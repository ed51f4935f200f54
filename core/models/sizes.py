"""Divides a model's window between the prompt, the reasoning and the reply."""

from panelist.core.models.types import Traits
from panelist.core.team import Agent

# However large the window, a longer prompt costs more than it is worth unless the owner asks.
_PROMPT_TOKENS = 48_000
# A small machine reads about forty tokens a second.
_SMALL_PROMPT_TOKENS = 1000
THINKING_TOKENS = {"off": 0, "low": 4096, "medium": 12_288, "high": 28_672}


def thinking_tokens(agent: Agent, traits: Traits) -> int:
    """Return the room to think. Providers count reasoning against the length limit."""
    if traits.small:
        return 0
    return THINKING_TOKENS[agent.reasoning or ("medium" if traits.thinks else "off")]


def reply_limit(agent: Agent, traits: Traits, thinking: int, wanted: int | None = None) -> int:
    """Return the `max_tokens` to send. The owner's own value is sent as it is."""
    if agent.max_tokens and not wanted:
        return agent.max_tokens
    for_text = wanted or traits.max_tokens
    most = min(traits.longest_reply or traits.window, traits.window // 2)
    return max(for_text, min(for_text + thinking, most))


def prompt_budget(agent: Agent, traits: Traits, thinking: int) -> int:
    """Return the most tokens that a prompt may have."""
    wanted = agent.max_prompt_tokens or (_SMALL_PROMPT_TOKENS if traits.small else _PROMPT_TOKENS)
    if agent.max_prompt_tokens and window_is_guess(traits):
        return wanted
    for_reply = min(reply_limit(agent, traits, thinking), traits.window // 2)
    return min(wanted, traits.window - for_reply)


def window_needed(agent: Agent, traits: Traits) -> int:
    """Return the window that holds the agent's longest prompt and its longest reply."""
    if agent.max_prompt_tokens and window_is_guess(traits):
        return max(
            traits.window, agent.max_prompt_tokens + (agent.max_tokens or traits.window // 2)
        )
    return traits.window


def window_is_guess(traits: Traits) -> bool:
    return traits.guessed and not traits.window_stated
