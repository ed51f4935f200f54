"""Speaker functions. Every mode, built in or the owner's, is one."""

from collections.abc import Mapping
from typing import Any

from panelist.core.chat.options import TaskOptions
from panelist.core.speakers.custom import custom_speaker
from panelist.core.speakers.debate import debate
from panelist.core.speakers.decide.steps import decide
from panelist.core.speakers.dynamic import dynamic
from panelist.core.speakers.manager import by_manager, function_manager
from panelist.core.speakers.ordered import at_random, by_priority, round_robin
from panelist.core.speakers.redo import resume, retry
from panelist.core.speakers.relevant import relevant
from panelist.core.speakers.summary import summary
from panelist.core.speakers.view import SpeakerFunction
from panelist.core.store.tasks import Task
from panelist.core.team import Team

_BUILT_IN: dict[str, SpeakerFunction] = {
    "round-robin": round_robin,
    "random": at_random,
    "priority": by_priority,
    "dynamic": dynamic,
    "manager": by_manager,
    "debate": debate,
    "decide": decide,
}
_BY_OPTION: dict[str, SpeakerFunction] = {
    "retry": retry,
    "resume": resume,
    "summary": summary,
    "listening": relevant,
}


def special_speaker(options: TaskOptions) -> SpeakerFunction | None:
    """Return the speaker function of a task that does not follow its room's mode."""
    return next((function for name, function in _BY_OPTION.items() if options.get(name)), None)


def state_key_of(task: Task) -> str:
    """Listening keeps its cooldown under a key that no mode can have, whatever its name."""
    return "listening" if task.options.get("listening") else state_key(task.mode)


def keeps_state(task: Task, team: Team) -> bool:
    """Whether the task's speaker function may change the room's speaker state."""
    if special := special_speaker(task.options):
        return special is relevant
    return task.mode == "round-robin" or task.mode in team.speakers


def speaker_function(mode: str, team: Team) -> SpeakerFunction:
    if mode in team.speakers:
        return custom_speaker(team.speakers[mode])
    if mode in team.managers:
        return function_manager(team.managers[mode])
    return _BUILT_IN[mode]


def mode_of(settings: Mapping[str, Any], team: Team) -> str:
    """Return the room's own mode if it has one that still exists, and otherwise the team's."""
    mode = settings.get("speaker")
    return str(mode) if mode in team.modes else team.speaker


def state_key(mode: str) -> str:
    """Return the key under which a room's settings keep the mode's state."""
    return f"state:{mode}"
