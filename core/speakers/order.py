"""Tells where a turn stands in its discussion, as far as that is known in advance."""

from typing import Literal

from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.team import Team

Standing = Literal["alone", "first", "middle", "last", "open"]
"""For an `open` turn, the mode has not yet decided who follows, or gives its own instruction."""

_FIXED_LENGTH_MODES = ("round-robin", "random", "priority")
_ONE_TURN_OPTIONS = ("summary", "once", "listening", "retry", "resume")


def place_of(task: Task, team: Team, state: RoomState, turn: Turn) -> Standing:
    if turn.caller or any(task.options.get(name) for name in _ONE_TURN_OPTIONS):
        return "alone"
    present = [agent.name for agent in state.present(team)]
    addressed = [name for name in task.addressed or state.addressable(team) if name in present]
    if task.mode in ("dynamic", "manager", *team.managers):
        return "alone" if len(present) == 1 else "open"
    if len(addressed) == 1:
        return "alone"
    if task.mode not in _FIXED_LENGTH_MODES and task.mode not in team.speakers:
        return "open"
    # These modes plan one turn in each round.
    length = min(len(addressed) * team.max_loops, task.options.get("max_turns", team.max_turns))
    if turn.round == 0:
        return "alone" if length == 1 else "first"
    return "last" if turn.round >= length - 1 else "middle"
