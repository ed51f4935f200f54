"""How the names of agents are compared, and which names are taken."""

import unicodedata

APP_NAME = "panel"
RESERVED_NAMES = (APP_NAME, "everyone", "here", "channel")


def fold(name: str) -> str:
    """Return the form in which names are compared. It ignores case and Unicode variants."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
