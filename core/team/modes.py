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


def _normalise(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().casefold())


def mode_name(typed: str, modes: Iterable[str] = BUILT_IN_MODES) -> str | None:
    """Return the mode that `typed` names. Case is ignored, and `_` or a space stands for `-`."""
    known = {_normalise(mode): mode for mode in modes}
    return known.get(_normalise(typed)) or _ALIASES.get(_normalise(typed))
