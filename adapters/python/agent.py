"""`Agent`, and the names that it accepts for the team file's keys."""

import warnings
from collections.abc import Mapping
from typing import Any

from panelist.adapters.python import swarms
from panelist.adapters.python.checks import validated
from panelist.core import team as core
from panelist.core.support.errors import ConfigError, did_you_mean

_ALIASES = {
    "agent_name": "name",
    "agent_description": "description",
    "system_prompt": "prompt",
    "instructions": "prompt",
    "model_name": "model",
    "llm": "model",
    "max_completion_tokens": "max_tokens",
}
AGENT_KEYS = (*core.Agent.model_fields, *_ALIASES, "truncation_strategy", "mcp")


class Agent:
    """One persona: a name, a prompt, and a model or a plain function.

        Agent(name="analyst", prompt="You are a data analyst.", model="openai/gpt-4o-mini")

    It takes every key of the team file's `[[agents]]`, and each can be read and set as an
    attribute. A chat never changes an agent, so one agent can be in several chats.
    """

    def __init__(self, name: str | None = None, **settings: Any) -> None:
        self._settings: dict[str, Any] = {}
        self._swarms_arguments: dict[str, Any] = {}
        self._update({"name": name, **settings})

    def __getattr__(self, key: str) -> Any:
        if key in swarms.SWARMS_KEYS:
            return self._swarms_arguments.get(key)
        if key not in AGENT_KEYS:
            raise AttributeError(f"{type(self).__name__} has no attribute {key!r}")
        if key == "truncation_strategy" and self.max_messages:
            return {"type": "last_messages", "last_messages": self.max_messages}
        key = _ALIASES.get(key, key)
        if key in self._settings:
            return self._settings[key]
        field = core.Agent.model_fields.get(key)
        return field.get_default(call_default_factory=True) if field else None

    def __setattr__(self, key: str, value: Any) -> None:
        # A subclass may use one of swarms' names, such as `role`, for an attribute of its own.
        is_swarms_argument = key in swarms.SWARMS_KEYS and type(self) is Agent
        if key in AGENT_KEYS or is_swarms_argument:
            self._update({key: value})
        else:
            super().__setattr__(key, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    def _fields(self) -> dict[str, Any]:
        """Return the agent as a table of the team file, with its own MCP servers under `mcp`."""
        return swarms.apply(self._swarms_arguments, self._settings)

    def _update(self, changes: Mapping[str, Any]) -> None:
        """Make these changes, or raise `ConfigError` and make none. None clears a key."""
        from_swarms = {key: changes[key] for key in changes if key in swarms.SWARMS_KEYS}
        changes = {key: changes[key] for key in changes if key not in from_swarms}
        cleared = {_ALIASES.get(key, key) for key in changes}
        if "truncation_strategy" in cleared:
            cleared.add("max_messages")
        # A subclass may set an attribute before it calls `__init__`.
        current = vars(self).get("_settings", {})
        arguments = {**vars(self).get("_swarms_arguments", {}), **from_swarms}
        kept = {key: value for key, value in current.items() if key not in cleared}
        settings = {"name": "agent", **kept, **team_file_keys(changes)}
        fields = swarms.apply(arguments, settings)
        fields.pop("mcp", None)
        settings["name"] = validated(core.Agent, fields).name
        self._settings, self._swarms_arguments = settings, arguments
        if ignored := swarms.without_effect(from_swarms):
            # Python shows a warning once for each text and line. With no agent's name and no
            # caller's line in it, a program that gives every agent these arguments gets just one.
            message = f"These Agent arguments have no effect in Panelist: {', '.join(ignored)}."
            warnings.warn(message, stacklevel=1)


def team_file_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Rename the settings to the team file's keys, and drop those that are None."""
    found: dict[str, Any] = {}
    for given, value in settings.items():
        if given not in AGENT_KEYS:
            hint = did_you_mean(given, AGENT_KEYS) or did_you_mean(given, swarms.SWARMS_KEYS)
            raise ConfigError(f"an agent has no setting {given}.{hint}")
        key = _ALIASES.get(given, given)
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
