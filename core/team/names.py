"""Which names an agent or a named team may have, and how names are compared."""

import unicodedata

import regex

APP_NAME = "panel"
RESERVED_NAMES = (APP_NAME, "everyone", "here", "channel")
_NAME = regex.compile(r"\w+(?:[-. ]\w+)*")


def fold(name: str) -> str:
    """Return the form in which names are compared. It ignores case and Unicode variants."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def mentionable(name: str) -> str:
    """Return the name as people type it after `@`, or raise `ValueError`."""
    name = name.strip().removeprefix("@")
    if not _NAME.fullmatch(name) or len(name) > 64:
        raise ValueError(
            f"{name!r} cannot be mentioned; use up to 64 letters, digits, _ and inner hyphens"
        )
    return name
