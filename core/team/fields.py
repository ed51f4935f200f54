"""The base class and the value types that the tables of the team file share."""

import importlib
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Table(BaseModel):
    """A table of the team file. An unknown key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)


def load_object(reference: Any) -> Any:
    """Import what `module:name` refers to. A value that is not text is returned as it is."""
    if not isinstance(reference, str):
        return reference
    module, _, name = (piece.strip() for piece in reference.partition(":"))
    if not module or not name:
        raise ValueError(f'write it as "module:function", not {reference!r}')
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        raise ValueError(
            f"cannot load {reference} ({type(error).__name__}: {error}); "
            "put the module beside the team file"
        ) from None


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_names(value: Any) -> Any:
    """Accept one id without a list, and Discord's numeric ids without quotes."""
    return [str(item).strip() if type(item) in (int, str) else item for item in _as_list(value)]


def is_platform_id(text: str) -> bool:
    """Slack's ids are capitals and digits, and Discord's are digits. A name is neither."""
    return bool(re.fullmatch(r"[A-Z0-9_]+", text))


def _as_channel_id(value: Any) -> str:
    if not is_platform_id(str(value).strip()):
        raise ValueError("give the channel's id, such as C0123456789, and not its name or link")
    return str(value).strip()


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower_case)
"""Accepts a choice in any letter case."""
OneOrMany = BeforeValidator(_as_list)
"""Accepts a single value in place of a list."""
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
ChannelId = Annotated[str, BeforeValidator(_as_channel_id)]
TaskText = Annotated[str, Field(pattern=r"\S")]
Function = Annotated[Callable[..., Any], BeforeValidator(load_object)]
