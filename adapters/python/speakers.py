"""The speaker functions that `InteractiveGroupChat` takes.

Passing one of the four to a chat selects its speaker mode. Calling one directly, for example from
a custom speaker function, picks one speaker.
"""

import copy
import inspect
import json
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from panelist.adapters.python.participants import build_team
from panelist.core.speakers.custom import accepted
from panelist.core.speakers.ordered import weighted_draw
from panelist.core.speakers.view import ChatMessage
from panelist.core.support.errors import ConfigError, InvalidSpeakerFunctionError, did_you_mean
from panelist.core.team import Team
from panelist.core.team.mentions import read_mentions
from panelist.core.team.modes import BUILT_IN_MODES, mode_name

CUSTOM = "custom"


def round_robin_speaker(agents: Sequence[str], current_index: int = 0, **_: Any) -> str:
    """Return the agent at `current_index`, wrapping around at the end of the list."""
    if not isinstance(current_index, int):
        raise ConfigError(f"current_index must be a whole number, not {current_index!r}")
    return _require_names(agents)[current_index % len(agents)]


def random_speaker(agents: Sequence[str], **_: Any) -> str:
    """Return one of the agents at random."""
    return random.choice(_require_names(agents))


def priority_speaker(
    agents: Sequence[str], priorities: Mapping[str, float] | None = None, **_: Any
) -> str:
    """Draw one agent at random, weighted by `priorities`. The default weight is 1."""
    return weighted_draw(_require_names(agents), checked_priorities(priorities or {}))


def random_dynamic_speaker(
    agents: Sequence[str], response: str = "", strategy: str = "parallel", **_: Any
) -> str | list[str]:
    """Return the first agent that `response` mentions (`sequential`), or all of them (`parallel`).

    If it mentions nobody, return one agent at random.
    """
    parallel = checked_strategy(strategy) == "parallel"
    team = build_team(Team, [{"name": name} for name in dict.fromkeys(_require_names(agents))])
    if called := read_mentions(response, team).agents:
        return list(called) if parallel else called[0]
    return random.choice(agents)


@dataclass(frozen=True, slots=True)
class BuiltInSpeaker:
    name: str
    """The mode's name in the Python API."""
    function: Callable[..., Any]


BUILT_IN = {
    "round-robin": BuiltInSpeaker("round-robin-speaker", round_robin_speaker),
    "random": BuiltInSpeaker("random-speaker", random_speaker),
    "priority": BuiltInSpeaker("priority-speaker", priority_speaker),
    "dynamic": BuiltInSpeaker("random-dynamic-speaker", random_dynamic_speaker),
}


def _require_names(agents: Sequence[str]) -> Sequence[str]:
    if isinstance(agents, str):
        raise ConfigError(f"agents is a list of names, as in [{agents!r}]")
    if not agents:
        raise ConfigError("there is nobody to pick; give at least one agent's name")
    return agents


def mode_for(speaker: Any) -> str:
    """Return the speaker mode that a name or a function stands for."""
    if isinstance(speaker, str):
        if mode := mode_name(speaker):
            return mode
        names = [BUILT_IN[mode].name if mode in BUILT_IN else mode for mode in BUILT_IN_MODES]
        raise InvalidSpeakerFunctionError(
            f"{speaker!r} is no speaker function.{did_you_mean(speaker, names)} "
            f"Use one of {', '.join(names)}, or pass a function."
        )
    if not callable(speaker):
        raise InvalidSpeakerFunctionError(
            f"A speaker function is a name or a function, not {type(speaker).__name__}."
        )
    for mode, built_in in BUILT_IN.items():
        if built_in.function is speaker:
            return mode
    return CUSTOM


def checked_strategy(strategy: Any) -> str:
    if (name := str(strategy).strip().lower()) not in ("sequential", "parallel"):
        raise ConfigError(f"{strategy!r} is no strategy; use sequential or parallel")
    return name


def checked_priorities(priorities: Any) -> dict[str, float]:
    if not isinstance(priorities, Mapping) or not all(
        isinstance(name, str) and _is_weight(weight) for name, weight in priorities.items()
    ):
        raise ConfigError('priorities give each name a number, 0 or more, as in {"analyst": 3}')
    return dict(priorities)


def _is_weight(value: Any) -> bool:
    return isinstance(value, int | float) and isfinite(value) and value >= 0


def checked_state(state: Mapping[str, Any] | None, mode: str) -> dict[str, Any]:
    """Return a validated copy of the state. In priority mode, the state may be just the weights."""
    try:
        state = dict(state or {})
        json.dumps(state)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"speaker_state must be a dict of JSON values ({error})") from None
    state = copy.deepcopy(state)
    own = ("priorities", "strategy", "weighted", "current_index")
    if mode == "priority" and "priorities" not in state:
        bare = {key: state.pop(key) for key in list(state) if key not in own}
        if bare:
            state["priorities"] = bare
    if mode != CUSTOM:
        checked_priorities(state.get("priorities", {}))
        if "strategy" in state:
            state["strategy"] = checked_strategy(state["strategy"])
        if not isinstance(state.get("current_index", 0), int):
            raise ConfigError("current_index in speaker_state must be a whole number")
    return state


@dataclass(frozen=True)
class CustomSpeaker:
    """The caller's speaker function, with the state that a new room starts from."""

    function: Callable[..., Any]
    initial: Mapping[str, Any]

    def __call__(self, agents: list[str], **offered: Any) -> Any:
        state = offered["state"]
        for key, value in copy.deepcopy(self.initial).items():
            state.setdefault(key, value)
        return self.function(agents, **accepted(self.function, state | offered))

    def ask(self, agents: Sequence[str]) -> Any:
        """Return the function's pick for an empty task, without changing its state."""
        return self(list(agents), context="", history=[ChatMessage("user", "User", "")], state={})

    def check(self, agents: Sequence[str]) -> None:
        """Call the function once, so that a mistake is raised where the chat is created."""
        offered = {**self.initial, "context": "", "history": [], "state": {}}
        try:
            inspect.signature(self.function).bind(agents, **accepted(self.function, offered))
        except (TypeError, ValueError) as error:
            raise InvalidSpeakerFunctionError(
                f"A speaker function takes (agents, **kwargs); this one cannot ({error})."
            ) from None
        try:
            pick = self.ask(agents)
        except Exception:
            return  # A correct function may still fail on an empty task.
        if inspect.iscoroutine(pick):
            pick.close()
        elif not isinstance(pick, str):
            raise InvalidSpeakerFunctionError(
                f"A speaker function returns an agent's name, not {type(pick).__name__}."
            )
