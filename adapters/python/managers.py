"""Turns the caller's manager (an agent, a function or an object) into the team's `manager`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from panelist.adapters.python.agent import Agent
from panelist.adapters.python.checks import require_arity
from panelist.adapters.python.participants import build_team, fields_of
from panelist.core.speakers.directives import GroupChatDirective, GroupChatState, read_directive
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.support.owner_code import call
from panelist.core.team import Team

_QUESTION = """\
Choose who speaks next in this discussion, or end it. The agents:
{roster}

The discussion:
{said}

Answer with JSON: {{"next": "NAME", "instruction": "..."}} or {{"finish": true, "answer": "..."}}"""


def manager_fields(manager: Any) -> dict[str, Any]:
    """Describe an `Agent`, or a function or `GroupChatManager` that takes the chat's state."""
    if isinstance(manager, Agent):
        return agent_as_manager(manager)
    function = manager if callable(manager) else getattr(manager, "select", None)
    if not callable(function):
        raise ConfigError(
            f"{manager!r:.80} is no manager; give a GroupChatManager, a function or an Agent"
        )
    function = function() if isinstance(function, type) else function
    require_arity(function, "a manager function", "the GroupChatState")
    return {"function": function}


def agent_as_manager(agent: Any) -> dict[str, Any]:
    """Describe an agent as the manager. It is asked in text and answers in text."""
    fields = {key: value for key, value in fields_of(agent).items() if key not in ("mcp", "tools")}
    if fields["name"] == "<lambda>":
        del fields["name"]
    if "function" in fields:
        fields["function"] = _TextManager(fields["function"])
    return fields


def parse_directive(answer: object, names: Iterable[str]) -> GroupChatDirective | None:
    return read_directive(str(answer), build_team(Team, [{"name": name} for name in names]))


@dataclass(frozen=True)
class _TextManager:
    """Makes a manager of a function agent, by writing the chat's state as a question."""

    function: Callable[..., Any]

    async def __call__(self, state: GroupChatState) -> GroupChatDirective:
        question = _QUESTION.format(
            roster="\n".join(f"- {name}: {about}" for name, about in state.participants.items()),
            said="\n".join(f"{message.name}: {message.text}" for message in state.conversation),
        )
        for _ in range(2):
            if directive := parse_directive(
                await call(self.function, question), state.participants
            ):
                return directive
        raise PanelistError("it gave no usable answer in two tries")
