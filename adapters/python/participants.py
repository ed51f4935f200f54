"""Turns agents, functions and nested chats into a team."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar, runtime_checkable

from panelist.adapters.python.agent import Agent
from panelist.adapters.python.checks import validated
from panelist.adapters.python.threads import bare, function_name
from panelist.adapters.terminal.screen import strip_escapes
from panelist.core.store.turns import Turn
from panelist.core.support.errors import ConfigError, did_you_mean
from panelist.core.team import Team

T = TypeVar("T", bound=Team)

# A nested chat needs no time limit of its own, because each of its agents has one.
_NESTED_SECONDS = 86_400
_SET_BY_THE_CHAT = ("agents", "speaker", "speakers", "max_turns", "max_loops")


@runtime_checkable
class Chat(Protocol):
    """A chat that can take part in another chat, as one agent."""

    name: str

    async def _reply(self, transcript: str) -> str: ...


Participant = Agent | Chat | Callable[..., Any]


def fields_of(participant: Any) -> dict[str, Any]:
    """Describe a participant with the keys of the team file's `[[agents]]`."""
    if isinstance(participant, Chat):
        return {
            "name": participant.name,
            "function": participant._reply,
            "timeout": _NESTED_SECONDS,
        }
    run = getattr(participant, "run", None)
    if isinstance(participant, Agent):
        fields = participant._fields()
        if run:  # A subclass answers with its own `run` method.
            fields["function"] = run
        return fields
    function = participant if callable(participant) else run
    if not callable(function) or isinstance(participant, type):
        raise ConfigError(
            f"{participant!r:.80} cannot take part; give an Agent, a function or a built chat"
        )
    named = getattr(participant, "name", None) or getattr(participant, "agent_name", None)
    about = (inspect.getdoc(bare(function)) or "").partition("\n")[0]
    return {
        "name": named if isinstance(named, str) else function_name(participant),
        "description": about if inspect.isroutine(bare(function)) else "",
        "function": function,
    }


def name_of(participant: Any) -> str:
    return participant if isinstance(participant, str) else str(fields_of(participant)["name"])


def print_replies(participants: Iterable[Participant], turns: Iterable[Turn]) -> None:
    """Print the replies of the agents that have swarms' `print_on`."""
    printing = {agent.name for agent in participants if isinstance(agent, Agent) and agent.print_on}
    for turn in turns:
        if turn.kind == "reply" and turn.state == "written" and turn.agent in printing:
            print(f"{turn.agent}: {strip_escapes(turn.text)}\n")


def build_team(
    kind: type[T],
    agents: Iterable[Mapping[str, Any]],
    team_settings: Mapping[str, Any] | None = None,
    **settings: Any,
) -> T:
    """Validate a team. Each agent's own MCP servers become servers of the team.

    `settings` come from the chat's own arguments, and `team_settings` from the caller.
    """
    extra = _checked_team_settings(team_settings)
    for key in settings.keys() & extra.keys():
        if isinstance(settings[key], Mapping) and isinstance(extra[key], Mapping):
            extra[key] = {**settings[key], **extra[key]}
    tables = []
    servers: dict[str, Any] = dict(extra.pop("mcp", {}))
    for fields in agents:
        table = dict(fields)
        if table["name"] == "<lambda>":
            raise ConfigError('a lambda has no name; write Agent(name="...", function=lambda ...)')
        for name, server in table.pop("mcp", {}).items():
            if servers.setdefault(name, server) != server:
                raise ConfigError(f"two different MCP servers are named {name}; rename one")
            table["tools"] = [*_as_list(table.get("tools", ())), name]
        tables.append(table)
    if not tables:
        raise ConfigError("a chat needs at least one agent")
    return validated(kind, {"agents": tables, "mcp": servers, **settings, **extra})


def _checked_team_settings(given: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise ConfigError('team_settings is a dict, as in {"timezone": "Europe/Berlin"}')
    allowed = [key for key in Team.model_fields if key not in _SET_BY_THE_CHAT]
    for key in given or ():
        if key in _SET_BY_THE_CHAT:
            raise ConfigError(f"team_settings cannot set {key}; use the chat's own arguments")
        if key not in allowed:
            raise ConfigError(f"a team has no setting {key}.{did_you_mean(str(key), allowed)}")
    return dict(given or {})


def _as_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]
