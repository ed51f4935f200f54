"""Which model an agent runs on."""

import os
from dataclasses import dataclass

from panelist.core.models.embedded import describe, is_embedded
from panelist.core.team import Agent, Manager, Team

PROVIDER_MODELS = {
    "OPENAI_API_KEY": "openai/gpt-5.4-mini",
    "ANTHROPIC_API_KEY": "anthropic/claude-haiku-5-5",
    "GEMINI_API_KEY": "gemini/gemini-3.5-flash-lite",
    "MISTRAL_API_KEY": "mistral/mistral-small-latest",
    "GROQ_API_KEY": "groq/openai/gpt-oss-20b",
    "DEEPSEEK_API_KEY": "deepseek/deepseek-flash",
    "OPENROUTER_API_KEY": "openrouter/openai/gpt-5.4-mini",
}


@dataclass(frozen=True, slots=True)
class Target:
    """A model and where to reach it."""

    model: str
    api_base: str | None = None
    api_key_env: str | None = None


def targets(agent: Agent, team: Team) -> list[Target]:
    """Return the agent's model, then its fallbacks."""
    model = agent.model or os.environ.get("PANELIST_MODEL", "").strip() or team.defaults.model
    if not model and isinstance(agent, Manager):
        # A team whose agents all name their models must not download one just for its manager.
        named = next((member for member in team.agents if member.model), None)
        if named:
            return targets(named, team)
    model = model or next(
        (name for key, name in PROVIDER_MODELS.items() if os.environ.get(key)), "local"
    )
    first = Target(model, agent.api_base or team.defaults.api_base, agent.api_key_env)
    # A fallback at another provider has that provider's own address and key.
    fallbacks = [
        Target(name, first.api_base, first.api_key_env)
        if _provider(name) == _provider(model)
        else Target(name)
        for name in agent.fallback_models
    ]
    return [Target(t.model) if is_embedded(t.model) else t for t in (first, *fallbacks)]


def model_users(team: Team) -> list[Agent]:
    """Return the agents that need a model for an ordinary discussion."""
    users = [agent for agent in team.agents if not agent.function]
    if team.speaker == "manager" and not team.manager.function:
        users.append(team.manager)
    return users


def describe_team(team: Team) -> list[str]:
    """Return the start-up lines, which say what model answers and how to get a better one."""
    users: dict[str, list[str]] = {}
    for agent in model_users(team):
        users.setdefault(targets(agent, team)[0].model, []).append(agent.name)
    lines = []
    for model, names in users.items():
        who = f" for {', '.join(names)}" if len(users) > 1 else ""
        if is_embedded(model):
            lines.append(
                f"Model{who}: {model} ({describe(model)}). For better and faster answers, set a "
                "provider key such as OPENAI_API_KEY, or PANELIST_MODEL, in .env."
            )
        else:
            lines.append(f"Model{who}: {model}. Set PANELIST_MODEL to use another.")
    return lines


def _provider(model: str) -> str:
    return model.partition("/")[0] if "/" in model else "openai"
