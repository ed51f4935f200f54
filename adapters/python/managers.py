"""Turns what the caller offers as a manager into the team's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from panelist.adapters.python.agent import Agent, build_team, fields_of, require_arity
from panelist.core.speakers.directives import GroupChatDirective, GroupChatState, read_directive
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.support.owner_code import call
from panelist.core.team import Team

_ASK = """\
Choose who speaks next in this discussion, or end it. The agents:
{roster}

The discussion:
{said}

Answer with JSON: {{"next": "NAME", "instruction": "..."}} or {{"finish": true, "answer": "..."}}"""


def manager_fields(manager: Any) -> dict[str, Any]:
    """For an `Agent`, or for a function or `GroupChatManager` that takes the state."""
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
    """For an agent, which reads text and answers in text."""
    fields = {key: value for key, value in fields_of(agent).items() if key not in ("mcp", "tools")}
    if fields["name"] == "<lambda>":
        del fields["name"]
    if "function" in fields:
        fields["function"] = _InWords(fields["function"])
    return fields


def understand(answer: object, names: Iterable[str]) -> GroupChatDirective | None:
    return read_directive(str(answer), build_team(Team, [{"name": name} for name in names]))


@dataclass(frozen=True)
class _InWords:
    function: Callable[..., Any]

    async def __call__(self, state: GroupChatState) -> GroupChatDirective:
        question = _ASK.format(
            roster="\n".join(f"- {name}: {about}" for name, about in state.participants.items()),
            said="\n".join(f"{message.name}: {message.text}" for message in state.conversation),
        )
        for _ in range(2):
            if directive := understand(await call(self.function, question), state.participants):
                return directive
        raise PanelistError("it gave no usable answer in two tries")
