"""An agent's name and avatar as the arguments of a post."""

import unicodedata
from functools import lru_cache

from panelist.core.chat.posts import Persona

_VARIATION = "\ufe0f"
_FLAG_A = 0x1F1E6
# Slack mostly agrees with the emoji package's aliases. For these it uses Unicode's name ...
_BY_UNICODE_NAME = frozenset(
    "🍊🎞🎟🏅🏖💂📡📸🖇🗳🙄🛍🛑🛒🛫🛰🛴🟠🟡🟢🟣🟤🟥🟦🟧🟨🟩🟪🟫🤔🤠🤣🤺🥁🥇🥈🥉🥚🥛🥝🦍🦒🦓🧀🧐☂☃☔⛄"
)
# ... and for these, neither.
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
    """Slack takes an emoji by name only."""
    if avatar.startswith(":"):
        return avatar
    bare = "".join(c for c in avatar if c != _VARIATION and not "🏻" <= c <= "🏿") or avatar
    if len(bare) == 2 and all(0 <= ord(c) - _FLAG_A < 26 for c in bare):
        return f":flag-{''.join(chr(ord(c) - _FLAG_A + ord('a')) for c in bare)}:"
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
