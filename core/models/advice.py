"""What the owner should be told about the team's models, at start and by `panelist check`."""

from math import isfinite
from urllib.parse import urlsplit

from panelist.core.models.choice import (
    Target,
    inherits_foreign_address,
    model_users,
    provider_of,
    targets,
)
from panelist.core.models.embedded import is_embedded
from panelist.core.models.routes import Route
from panelist.core.models.table import find_row, traits_from
from panelist.core.team import Agent, Team

_OLLAMA_PORT = ":11434"


def warnings_about(route: Route, target: Target, agent: Agent, team: Team) -> list[str]:
    """Return a sentence or two for each setting that will not do what the owner expects."""
    if is_embedded(target.model):
        return []
    warnings = []
    if route.traits.prices is None and not route.reports_charges and _caps_dollars(agent, team):
        warnings.append(_unknown_price(target, agent, team))
    if target == targets(agent, team)[0] and inherits_foreign_address(agent, team):
        warnings.append(
            f"{agent.name} uses {target.model}, but its calls and its key go to the api_base that "
            f'[defaults] has for {team.defaults.model}. Set api_base = "" on {agent.name} to reach '
            "its own provider, or repeat the address there if that is what you mean."
        )
    at_ollama = urlsplit(target.api_base or "").netloc.endswith(_OLLAMA_PORT)
    if at_ollama and provider_of(target.model) == "openai" and not route.traits.window_stated:
        warnings.append(
            "Ollama's OpenAI-style address cannot be told the window, and drops what does not fit "
            "unannounced. Name the model ollama_chat/NAME and leave /v1 out of api_base, or set "
            "context_window to the server's own."
        )
    return warnings


def warnings_about_fallbacks(agent: Agent, team: Team) -> list[str]:
    """Return the warnings that need no route, so that a fallback loads nothing until it is used."""
    unpriced = [target for target in targets(agent, team)[1:] if not _is_priced(target)]
    return [
        _unknown_price(target, agent, team) for target in unpriced if _caps_dollars(agent, team)
    ]


def _unknown_price(target: Target, agent: Agent, team: Team) -> str:
    fix = (
        "Set price = { input = 0.5, output = 2.0 } with its dollars for a million tokens, or "
        "base_model if it is a known model under another name."
    )
    if target != targets(agent, team)[0]:
        fix = "A fallback cannot be given a price, so choose one that litellm's table knows."
    return (
        f"The price of {target.model} is unknown, so dollar budgets do not apply to it, and "
        f"token budgets do. {fix}"
    )


def unpriced_models(team: Team) -> list[str]:
    """Return the team's hosted models whose cost cannot be counted. It does not load litellm."""
    used = (target for agent in model_users(team) for target in targets(agent, team))
    return sorted({target.model for target in used if not _is_priced(target)})


def _is_priced(target: Target) -> bool:
    model = target.base_model or target.model
    if target.prices or is_embedded(model) or provider_of(target.model) == "openrouter":
        return True
    return traits_from(find_row(model), model, provider_of(model)).prices is not None


def _caps_dollars(agent: Agent, team: Team) -> bool:
    limits = team.limits
    caps = (
        limits.person_dollars,
        limits.room_dollars,
        limits.total_dollars,
        limits.monthly_dollars,
    )
    return agent.daily_dollars is not None or any(map(isfinite, caps))
