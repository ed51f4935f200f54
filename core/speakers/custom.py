"""The owner's speaker functions: `fn(agents, **kwargs) -> name`."""

import copy
import inspect
import json
from collections.abc import Callable
from typing import Any

from panelist.core.speakers.view import (
    EVERYONE_SPOKE,
    ChatMessage,
    Choice,
    SpeakerFunction,
    State,
    View,
)
from panelist.core.support.errors import describe_error


def custom_speaker(function: Callable[..., Any]) -> SpeakerFunction:
    async def choose(view: View, state: State) -> Choice:
        waiting = view.waiting()
        if not waiting or (view.options.get("once") and view.turns):
            return EVERYONE_SPOKE
        kept = copy.deepcopy(state)
        history = [ChatMessage.of(entry) for entry in await view.history()]
        offered = {**kept, "context": await view.task_text(), "history": history, "state": kept}
        try:
            answer = await view.call(function, list(waiting), **accepted(function, offered))
            json.dumps(kept)
        except Exception as error:
            return Choice(waiting[:1], f"the speaker function failed ({describe_error(error)})")
        agent = view.team.find(answer) if isinstance(answer, str) else None
        if agent is None or agent.name not in waiting:
            return Choice(waiting[:1], "the speaker function named nobody who was waiting")
        return Choice([agent.name], "picked by the speaker function", kept)

    return choose


def accepted(function: Callable[..., Any], offered: dict[str, Any]) -> dict[str, Any]:
    """Return those of the keyword arguments that the function takes."""
    parameters = inspect.signature(function).parameters
    if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return offered
    return {name: value for name, value in offered.items() if name in parameters}
