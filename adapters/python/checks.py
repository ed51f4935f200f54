"""Checks of the caller's arguments. Each raises an error that names the mistake."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from panelist.core.support.errors import ConfigError, InvalidTaskFormatError

M = TypeVar("M", bound=BaseModel)


def agent_list(agents: Any) -> list[Any]:
    if isinstance(agents, str | Mapping) or not isinstance(agents, Iterable):
        raise ConfigError(f"agents is a list, as in [analyst, writer], not {agents!r:.80}")
    return list(agents)


def require_arity(function: Any, role: str, argument: str) -> None:
    """Raise unless the function takes one argument.

    A discussion carries on when such a function fails, so the mistake would otherwise go unseen.
    """
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return
    try:
        signature.bind(None)
    except TypeError as error:
        raise ConfigError(f"{role} takes one argument, {argument} ({error})") from None


def require_text(task: Any) -> str:
    if not isinstance(task, str):
        raise InvalidTaskFormatError(f"A task is a string, not {type(task).__name__}.")
    if not task.strip():
        raise InvalidTaskFormatError("The task is empty; say what the agents should do.")
    return task


def validated(table: type[M], fields: Mapping[str, Any]) -> M:
    try:
        return table.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        keys = [key for key in first["loc"] if isinstance(key, str) and key.isidentifier()]
        place = f"{'.'.join(keys)}: " if keys else ""
        raise ConfigError(place + first["msg"].removeprefix("Value error, ")) from None
