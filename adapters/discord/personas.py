"""Checks an agent's name for a webhook, and finds an image for its avatar."""

import emoji

from panelist.core.team import Team

_TWEMOJI = "https://cdn.jsdelivr.net/gh/jdecked/twemoji@16.0.1/assets/72x72"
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


def avatar_url(avatar: str) -> str | None:
    """Return the image for an emoji, a `:shortcode:` or a URL. An unknown shortcode has none."""
    if avatar.startswith(("https://", "http://")):
        return avatar
    face = emoji.emojize(avatar, language="alias")
    if not emoji.is_emoji(face):
        return None
    # Twemoji's file names keep the variation selector only inside joined sequences.
    if "\u200d" not in face:
        face = face.replace("\ufe0f", "")
    return f"{_TWEMOJI}/{'-'.join(f'{ord(point):x}' for point in face)}.png"
