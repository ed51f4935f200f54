"""Turns an agent's name and avatar into the arguments of a post."""

import re
from functools import lru_cache

from panelist.adapters.common.avatars import avatar_url
from panelist.core.chat.posts import Persona

_VARIATION_SELECTOR = "\ufe0f"
_SKIN_TONE = re.compile("[🏻-🏿]")


def persona_arguments(persona: Persona | None) -> dict[str, str]:
    if persona is None:
        return {}
    arguments = {"username": persona.display_name}
    if name := shortcode(persona.avatar):
        arguments["icon_emoji"] = name
    elif url := avatar_url(persona.avatar):
        arguments["icon_url"] = url
    return arguments


@lru_cache(maxsize=256)
def shortcode(avatar: str) -> str | None:
    """Return Slack's name for the emoji, or None if it has none or the avatar is no emoji."""
    if avatar.startswith(":"):
        return avatar
    if not avatar or avatar.startswith(("http://", "https://")):
        return None

    # These are the tables that Slack takes its names from. They load when first needed.
    from emoji_data_python import emoji_data

    wanted = avatar.replace(_VARIATION_SELECTOR, "")
    for emoji in emoji_data:
        forms = [emoji]
        if _SKIN_TONE.search(wanted):
            forms += emoji.skin_variations.values()
        if any(form.char.replace(_VARIATION_SELECTOR, "") == wanted for form in forms):
            return f":{emoji.short_name}:"
    return None
