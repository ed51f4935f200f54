"""The speaker functions that `InteractiveGroupChat` takes.

Passed to a chat, each of the four stands for its speaker mode. Called directly, as from a custom
speaker function, each makes one pick.
"""

import copy
import inspect
import json
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from panelist.adapters.python.agent import build_team
from panelist.core.speakers.custom import accepted
from panelist.core.speakers.ordered import weighted_draw
from panelist.core.speakers.view import ChatMessage
from panelist.core.support.errors import ConfigError, InvalidSpeakerFunctionError, did_you_mean
from panelist.core.team import Team
from panelist.core.team.mentions import read_mentions
from panelist.core.team.modes import BUILT_IN_MODES, mode_name

CUSTOM = "custom"


def round_robin_speaker(agents: Sequence[str], current_index: int = 0, **_: Any) -> str:
    """The agent at `current_index`, counting round."""
    if not isinstance(current_index, int):
        raise ConfigError(f"current_index must be a whole number, not {current_index!r}")
    return _some(agents)[current_index % len(agents)]


def random_speaker(agents: Sequence[str], **_: Any) -> str:
    """Any of the agents."""
    return random.choice(_some(agents))


def priority_speaker(
    agents: Sequence[str], priorities: Mapping[str, float] | None = None, **_: Any
) -> str:
    """A draw weighted by `priorities`. The default weight is 1."""
    return weighted_draw(_some(agents), checked_priorities(priorities or {}))


def random_dynamic_speaker(
    agents: Sequence[str], response: str = "", strategy: str = "parallel", **_: Any
) -> str | list[str]:
    """Whom `response` @mentions: the first (`sequential`) or a list of all (`parallel`).

    If it mentions nobody, any one of the agents.
    """
    parallel = checked_strategy(strategy) == "parallel"
    team = build_team(Team, [{"name": name} for name in dict.fromkeys(_some(agents))])
    if called := read_mentions(response, team).agents:
        return list(called) if parallel else called[0]
    return random.choice(agents)


BUILT_IN: dict[str, tuple[str, Callable[..., Any]]] = {
    "round-robin": ("round-robin-speaker", round_robin_speaker),
    "random": ("random-speaker", random_speaker),
    "priority": ("priority-speaker", priority_speaker),
    "dynamic": ("random-dynamic-speaker", random_dynamic_speaker),
}
"""Each mode's name in this API, and its function."""


def _some(agents: Sequence[str]) -> Sequence[str]:
    if isinstance(agents, str):
        raise ConfigError(f"agents is a list of names, as in [{agents!r}]")
    if not agents:
        raise ConfigError("there is nobody to pick; give at least one agent's name")
    return agents


def mode_for(speaker: Any) -> str:
    if isinstance(speaker, str):
        if mode := mode_name(speaker):
            return mode
        names = [BUILT_IN[mode][0] if mode in BUILT_IN else mode for mode in BUILT_IN_MODES]
        raise InvalidSpeakerFunctionError(
            f"{speaker!r} is no speaker function.{did_you_mean(speaker, names)} "
            f"Use one of {', '.join(names)}, or pass a function."
        )
    if not callable(speaker):
        raise InvalidSpeakerFunctionError(
            f"A speaker function is a name or a function, not {type(speaker).__name__}."
        )
    return next((mode for mode, (_, function) in BUILT_IN.items() if function is speaker), CUSTOM)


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
    """A copy of the state. For priority mode, bare weights stand for its `priorities`."""
    try:
        state = dict(state or {})
        json.dumps(state)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"speaker_state must be a dict of JSON values ({error})") from None
    state = copy.deepcopy(state)
    own = ("priorities", "strategy", "weighted", "current_index")
    if mode == "priority" and "priorities" not in state:
        bare = {key: state.pop(key) for key in list(state) if key not in own}
        state |= {"priorities": bare} if bare else {}
    if mode != CUSTOM:
        checked_priorities(state.get("priorities", {}))
        if "strategy" in state:
            state["strategy"] = checked_strategy(state["strategy"])
        if not isinstance(state.get("current_index", 0), int):
            raise ConfigError("current_index in speaker_state must be a whole number")
    return state


@dataclass(frozen=True)
class Custom:
    """The caller's speaker function, with the state that a new room starts from."""

    function: Callable[..., Any]
    initial: Mapping[str, Any]

    def __call__(self, agents: list[str], **offered: Any) -> Any:
        state = offered["state"]
        for key, value in copy.deepcopy(self.initial).items():
            state.setdefault(key, value)
        return self.function(agents, **accepted(self.function, state | offered))

    def ask(self, agents: Sequence[str]) -> Any:
        """Its pick for a task with no text. Its state stays as it is."""
        return self(list(agents), context="", history=[ChatMessage("user", "User", "")], state={})

    def check(self, agents: Sequence[str]) -> None:
        """Try it once, so that a mistake shows where the chat is made."""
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
            return  # a sound function may need a real task
        if inspect.iscoroutine(pick):
            pick.close()
        elif not isinstance(pick, str):
            raise InvalidSpeakerFunctionError(
                f"A speaker function returns an agent's name, not {type(pick).__name__}."
            )
