"""`Agent`, and how agents, functions and chats become a team."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel, ValidationError

from panelist.adapters.python.threads import bare, function_name
from panelist.core import team as core
from panelist.core.support.errors import ConfigError, InvalidTaskFormatError, did_you_mean

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T", bound=core.Team)

_OTHER_NAMES = {
    "agent_name": "name",
    "agent_description": "description",
    "system_prompt": "prompt",
    "instructions": "prompt",
    "model_name": "model",
    "llm": "model",
    "max_completion_tokens": "max_tokens",
}
AGENT_KEYS = (*core.Agent.model_fields, *_OTHER_NAMES, "truncation_strategy", "mcp")
# A nested chat is bounded by its own agents' time limits.
_NESTED_SECONDS = 86_400


class Agent:
    """One persona: a name, a prompt, and a model or a plain function.

        Agent(name="analyst", prompt="You are a data analyst.", model="openai/gpt-4o-mini")

    It takes every key of the team file's `[[agents]]`, and each can be read and set as an
    attribute. A chat never changes an agent, so one can sit in several.
    """

    def __init__(self, name: str | None = None, **settings: Any) -> None:
        self._settings: dict[str, Any] = {}
        self._settings = self._checked({"name": name, **settings})

    def __getattr__(self, key: str) -> Any:
        if key not in AGENT_KEYS:
            raise AttributeError(f"{type(self).__name__} has no attribute {key!r}")
        if key == "truncation_strategy" and (count := self.max_messages):
            return {"type": "last_messages", "last_messages": count}
        key = _OTHER_NAMES.get(key, key)
        field = core.Agent.model_fields.get(key)
        return self._settings.get(key, field.default if field else None)

    def __setattr__(self, key: str, value: Any) -> None:
        if key in AGENT_KEYS:
            self._settings = self._checked({key: value})
        else:
            super().__setattr__(key, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    def _checked(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        cleared = {_OTHER_NAMES.get(key, key) for key in changes}
        if "truncation_strategy" in cleared:
            cleared.add("max_messages")
        kept = {k: v for k, v in vars(self).get("_settings", {}).items() if k not in cleared}
        settings = {"name": "agent", **kept, **team_file_keys(changes)}
        own = {key: value for key, value in settings.items() if key != "mcp"}
        return settings | {"name": validated(core.Agent, own).name}


@runtime_checkable
class Chat(Protocol):
    """A whole chat that takes part in another as one agent."""

    name: str

    async def _reply(self, transcript: str) -> str: ...


Participant = Agent | Chat | Callable[..., Any]


def team_file_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that are not None, under the team file's names."""
    found: dict[str, Any] = {}
    for given, value in settings.items():
        if given not in AGENT_KEYS:
            raise ConfigError(f"an agent has no setting {given}.{did_you_mean(given, AGENT_KEYS)}")
        key = _OTHER_NAMES.get(given, given)
        if given == "truncation_strategy":
            key, value = "max_messages", _last_messages(value)
        if value is None:
            continue
        if key == "mcp" and not isinstance(value, Mapping):
            raise ConfigError(
                'mcp gives each server a name, as in {"wiki": {"url": "https://..."}}'
            )
        if key == "model" and not isinstance(value, str):
            key, value = "function", getattr(value, "run", value)
        if found.setdefault(key, value) != value:
            raise ConfigError(f"{given} is another name for {key}; give only one of them")
    return found


def _last_messages(strategy: Any) -> Any:
    match strategy:
        case None | "auto" | {"type": "auto"}:
            return None
        case {"type": "last_messages", "last_messages": count}:
            return count
    raise ConfigError(
        'truncation_strategy is {"type": "auto"} or {"type": "last_messages", "last_messages": N}'
    )


def fields_of(participant: Any) -> dict[str, Any]:
    """A participant as a table of the team file."""
    if isinstance(participant, Chat):
        return {
            "name": participant.name,
            "function": participant._reply,
            "timeout": _NESTED_SECONDS,
        }
    run = getattr(participant, "run", None)
    if isinstance(participant, Agent):
        return participant._settings | ({"function": run} if run else {})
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


def agent_list(agents: Any) -> list[Any]:
    if isinstance(agents, str | Mapping) or not isinstance(agents, Iterable):
        raise ConfigError(f"agents is a list, as in [analyst, writer], not {agents!r:.80}")
    return list(agents)


def require_arity(function: Any, role: str, argument: str) -> None:
    """The loop goes on without a function that fails, so this mistake would pass unseen."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return
    try:
        signature.bind(None)
    except TypeError as error:
        raise ConfigError(f"{role} takes one argument, {argument} ({error})") from None


def name_of(participant: Any) -> str:
    return participant if isinstance(participant, str) else str(fields_of(participant)["name"])


def build_team(kind: type[T], agents: Iterable[Mapping[str, Any]], **settings: Any) -> T:
    tables = []
    servers: dict[str, Any] = {}
    for fields in agents:
        table = dict(fields)
        if table["name"] == "<lambda>":
            raise ConfigError('a lambda has no name; write Agent(name="...", function=lambda ...)')
        for name, server in table.pop("mcp", {}).items():
            if servers.setdefault(name, server) != server:
                raise ConfigError(f"two different MCP servers are named {name}; rename one")
            table["tools"] = [*_each(table.get("tools", ())), name]
        tables.append(table)
    if not tables:
        raise ConfigError("a chat needs at least one agent")
    return validated(kind, {"agents": tables, "mcp": servers, **settings})


def _each(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def validated(table: type[M], fields: Mapping[str, Any]) -> M:
    try:
        return table.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        keys = [key for key in first["loc"] if isinstance(key, str) and key.isidentifier()]
        place = f"{'.'.join(keys)}: " if keys else ""
        raise ConfigError(place + first["msg"].removeprefix("Value error, ")) from None


def require_text(task: Any) -> str:
    if not isinstance(task, str):
        raise InvalidTaskFormatError(f"A task is a string, not {type(task).__name__}.")
    if not task.strip():
        raise InvalidTaskFormatError("The task is empty; say what the agents should do.")
    return task
