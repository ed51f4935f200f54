"""Checks an agent's name for a webhook."""

from panelist.core.team import Team

_REFUSED_WORDS = ("discord", "clyde", "```")


def refused_word(name: str) -> str | None:
    """Return a word in the name that Discord is known to refuse. Its full list is unpublished."""
    return next((word for word in _REFUSED_WORDS if word in name.lower()), None)


def name_problems(team: Team) -> list[str]:
    return [
        f"Discord refuses {word!r} in a persona's name, so it cannot show "
        f"{agent.persona.display_name!r}; give the agent {agent.name} another display_name"
        for agent in team.agents
        if (word := refused_word(agent.persona.display_name))
    ]
