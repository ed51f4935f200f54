"""`Agent`, and the names that it accepts for the team file's keys."""

from collections.abc import Mapping
from typing import Any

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
        self._settings = self._updated({"name": name, **settings})

    def __getattr__(self, key: str) -> Any:
        if key not in AGENT_KEYS:
            raise AttributeError(f"{type(self).__name__} has no attribute {key!r}")
        if key == "truncation_strategy" and self.max_messages:
            return {"type": "last_messages", "last_messages": self.max_messages}
        key = _ALIASES.get(key, key)
        field = core.Agent.model_fields.get(key)
        return self._settings.get(key, field.default if field else None)

    def __setattr__(self, key: str, value: Any) -> None:
        if key in AGENT_KEYS:
            self._settings = self._updated({key: value})
        else:
            super().__setattr__(key, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    def _updated(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings with these changes, or raise `ConfigError`. None clears a key."""
        cleared = {_ALIASES.get(key, key) for key in changes}
        if "truncation_strategy" in cleared:
            cleared.add("max_messages")
        # A subclass may set an attribute before it calls `__init__`.
        current = vars(self).get("_settings", {})
        kept = {key: value for key, value in current.items() if key not in cleared}
        settings = {"name": "agent", **kept, **team_file_keys(changes)}
        own = {key: value for key, value in settings.items() if key != "mcp"}
        return settings | {"name": validated(core.Agent, own).name}


def team_file_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Rename the settings to the team file's keys, and drop those that are None."""
    found: dict[str, Any] = {}
    for given, value in settings.items():
        if given not in AGENT_KEYS:
            raise ConfigError(f"an agent has no setting {given}.{did_you_mean(given, AGENT_KEYS)}")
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
