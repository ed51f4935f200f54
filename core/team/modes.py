"""The names of the speaker modes, and the other spellings that people may use."""

import re
from collections.abc import Iterable

BUILT_IN_MODES = ("round-robin", "random", "priority", "dynamic", "manager", "debate")
_ALIASES = {
    "round-robin-speaker": "round-robin",
    "random-speaker": "random",
    "priority-speaker": "priority",
    "random-dynamic-speaker": "dynamic",
    "random-dynamic": "dynamic",
}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().casefold())


def mode_name(typed: str, modes: Iterable[str] = BUILT_IN_MODES) -> str | None:
    """The mode that `typed` names, in any letter case and with `_` or a space for `-`."""
    known = {_plain(mode): mode for mode in modes}
    return known.get(_plain(typed)) or _ALIASES.get(_plain(typed))
