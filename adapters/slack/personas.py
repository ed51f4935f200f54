"""Turns an agent's name and avatar into the arguments of a post."""

import re
from functools import lru_cache

from panelist.core.chat.posts import Persona

_VARIATION_SELECTOR = "\ufe0f"
_SKIN_TONE = re.compile("[🏻-🏿]")


def persona_arguments(persona: Persona | None) -> dict[str, str]:
    if persona is None:
        return {}
    arguments = {"username": persona.display_name}
    if persona.avatar.startswith(("http://", "https://")):
        arguments["icon_url"] = persona.avatar
    elif persona.avatar:
        arguments["icon_emoji"] = shortcode(persona.avatar)
    return arguments


@lru_cache(maxsize=256)
def shortcode(avatar: str) -> str:
    """Return the emoji's name in Slack, which takes an avatar only by name."""
    if avatar.startswith(":"):
        return avatar

    # These are the tables that Slack takes its names from. They load when first needed.
    from emoji_data_python import emoji_data

    wanted = avatar.replace(_VARIATION_SELECTOR, "")
    for emoji in emoji_data:
        forms = [emoji]
        if _SKIN_TONE.search(wanted):
            forms += emoji.skin_variations.values()
        if any(form.char.replace(_VARIATION_SELECTOR, "") == wanted for form in forms):
            return f":{emoji.short_name}:"
    return ":robot_face:"
