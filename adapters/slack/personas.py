"""Turns an agent's name and avatar into the arguments of a post."""

import re
import unicodedata
from functools import lru_cache

from panelist.core.chat.posts import Persona

_MODIFIERS = re.compile("[\ufe0f🏻-🏿]")
"""The variation selector and the skin tones."""
_FLAG = re.compile("[🇦-🇿]{2}")
_FLAG_A = 0x1F1E6
# Slack mostly agrees with the emoji package's aliases. For these it uses Unicode's name.
_BY_UNICODE_NAME = frozenset(
    "🍊🎞🎟🏅🏖💂📡📸🖇🗳🙄🛍🛑🛒🛫🛰🛴🟠🟡🟢🟣🟤🟥🟦🟧🟨🟩🟪🟫🤔🤠🤣🤺🥁🥇🥈🥉🥚🥛🥝🦍🦒🦓🧀🧐☂☃☔⛄"
)
# For these it uses neither name.
_IRREGULAR = {"🐞": "ladybug", "📧": "e-mail", "🖖": "spock-hand", "🤩": "star-struck"}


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
    bare = _MODIFIERS.sub("", avatar) or avatar
    if _FLAG.fullmatch(bare):
        country = "".join(chr(ord(letter) - _FLAG_A + ord("a")) for letter in bare)
        return f":flag-{country}:"
    if bare in _IRREGULAR:
        return f":{_IRREGULAR[bare]}:"
    official = unicodedata.name(bare, "") if len(bare) == 1 else ""
    official = f":{official.lower().replace(' ', '_')}:"
    if bare in _BY_UNICODE_NAME:
        return official

    import emoji  # Its tables take memory, so they load when first needed.

    entry = emoji.EMOJI_DATA.get(bare) or emoji.EMOJI_DATA.get(avatar) or {"en": ":robot_face:"}
    names: list[str] = entry.get("alias") or [entry["en"]]
    return official if official in names else names[0]
