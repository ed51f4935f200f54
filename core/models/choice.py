"""Which model an agent runs on."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from panelist.core.models.embedded import describe, is_embedded
from panelist.core.team import Agent, Defaults, Manager, Team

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
    """A model, where to reach it, and what the owner has said about it."""

    model: str
    api_base: str | None = None
    api_key_env: str | None = None
    backend: str = "auto"
    params: Mapping[str, Any] = field(default_factory=dict, hash=False)
    base_model: str | None = None
    context_window: int | None = None
    prices: tuple[float, float] | None = None
    """Dollars for each prompt token and each reply token."""


def targets(agent: Agent, team: Team) -> list[Target]:
    """Return the agent's model, then its fallbacks."""
    if isinstance(agent, Manager) and not (agent.model or _team_model(team)):
        # A team whose agents all name their models must not download one just for its manager.
        named = next((member for member in team.agents if member.model), None)
        if named:
            return targets(named, team)
    first = _first_target(agent, team)
    return [first, *(_fallback(name, first) for name in agent.fallback_models)]


def transcription_target(agent: Agent, team: Team) -> Target | None:
    """Return the team's transcription model. It shares the agent's address as a fallback does."""
    if not team.transcription_model:
        return None
    return _fallback(team.transcription_model, targets(agent, team)[0])


def _team_model(team: Team) -> str | None:
    return os.environ.get("PANELIST_MODEL", "").strip() or team.defaults.model


def _first_target(agent: Agent, team: Team) -> Target:
    by_key = (name for key, name in PROVIDER_MODELS.items() if os.environ.get(key))
    model = agent.model or _team_model(team) or next(by_key, "local")
    defaults = team.defaults
    backend = agent.backend or defaults.backend or "auto"
    api_base, api_key_env = agent.api_base or defaults.api_base, agent.api_key_env
    # With `api_base = ""` an agent leaves the team's server, and that server's key with it.
    opted_out = agent.api_base == "" and bool(defaults.api_base)
    if opted_out:
        api_base = None
        api_key_env = None if api_key_env == defaults.api_key_env else api_key_env
    # What [defaults] says about its model is not true of another provider's.
    team_model = defaults.model or _team_model(team) or model
    if opted_out or provider_of(model) != provider_of(team_model):
        defaults = Defaults()
    price = agent.price or defaults.price
    if is_embedded(model):
        return Target(model, backend=backend, params={**defaults.params, **agent.params})
    return Target(
        model=model,
        api_base=api_base or None,
        api_key_env=api_key_env,
        backend=backend,
        params={**defaults.params, **agent.params},
        base_model=agent.base_model or (defaults.base_model if model == team_model else None),
        context_window=agent.context_window or defaults.context_window,
        prices=(price.input / 1e6, price.output / 1e6) if price else None,
    )


def _fallback(model: str, first: Target) -> Target:
    """A fallback at the same provider shares the address, the key and the parameters."""
    if is_embedded(model) or provider_of(model) != provider_of(first.model):
        return Target(model, backend=first.backend)
    return Target(model, first.api_base, first.api_key_env, first.backend, first.params)


def inherits_foreign_address(agent: Agent, team: Team) -> bool:
    """Whether the agent's calls go to the `api_base` that [defaults] has for another provider."""
    team_model = team.defaults.model
    if agent.api_base is not None or not (team.defaults.api_base and team_model):
        return False
    model = targets(agent, team)[0].model
    return not is_embedded(model) and provider_of(model) != provider_of(team_model)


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


def provider_of(model: str) -> str:
    provider = model.partition("/")[0] if "/" in model else "openai"
    return "ollama" if provider == "ollama_chat" else provider
