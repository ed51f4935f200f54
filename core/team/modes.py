"""The speaker modes: their names, what each does, and the other spellings that people may use."""

import re
from collections.abc import Container, Iterable

_DESCRIPTIONS = {
    "round-robin": "each agent speaks in turn",
    "random": "each agent speaks, in a random order",
    "priority": "the agent with the highest priority speaks first",
    "dynamic": "one agent starts, and each hands over to those it mentions",
    "manager": "a manager picks each speaker and decides when to stop",
    "debate": "all answer without seeing each other, then reply, and one concludes",
    "decide": "all give their evidence, then cast a sealed vote, and a verdict is posted",
}
BUILT_IN_MODES = tuple(_DESCRIPTIONS)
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


def describe_mode(mode: str, own_modes: Container[str]) -> str:
    if mode in own_modes:
        return "the owner's own function picks each speaker"
    return _DESCRIPTIONS[mode]
