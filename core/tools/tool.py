"""A tool as the loop sees it, and how a typed Python function becomes one."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_json

from panelist.core.support.errors import ConfigError, PanelistError, describe_error
from panelist.core.support.owner_code import call
from panelist.core.team import Agent


class ToolError(PanelistError):
    """Becomes the call's result, word for word."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""
    run: Callable[[str, dict[str, Any]], Awaitable[str]]
    """Takes the call's id and its arguments."""
    server: str = ""
    built_in: bool = False
    """Safe to run again after a crash, and bounded by limits of its own."""

    @property
    def declaration(self) -> dict[str, Any]:
        details = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**details, "parameters": self.parameters}}


def tool_name(name: str) -> str:
    """The name as every provider accepts it."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


def approval_names(agent: Agent) -> set[str]:
    """The tools and servers in the agent's `approve`, where `module:function` does as well."""
    return {tool_name(entry.rpartition(":")[2]) for entry in agent.approve}


def object_schema(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


@lru_cache(maxsize=512)
def function_tool(function: Callable[..., Any]) -> Tool:
    """Its annotations give the schema and check the arguments; its docstring describes it."""
    named = function.func if isinstance(function, partial) else function
    name = tool_name(getattr(named, "__name__", type(named).__name__))
    try:
        parameters = [
            parameter
            for parameter in inspect.signature(function, eval_str=True).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        # Aliases, because a parameter may have a name that pydantic keeps for itself.
        fields: dict[str, Any] = {
            f"p{index}": (
                Any if p.annotation is p.empty else p.annotation,
                Field(... if p.default is p.empty else p.default, alias=p.name),
            )
            for index, p in enumerate(parameters)
        }
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema()
    except Exception as error:
        raise ConfigError(
            f"the tool {name} cannot be described to a model ({describe_error(error)}); "
            "annotate its parameters with JSON types or pydantic models"
        ) from None

    async def run(call_id: str, arguments: dict[str, Any]) -> str:
        try:
            checked = model.model_validate(arguments)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"wrong arguments: {'; '.join(faults)}") from None
        values = {p.name: value for p, (_, value) in zip(parameters, checked, strict=True)}
        leading = [values.pop(p.name) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        result = await call(function, *leading, **values)
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()

    return Tool(name, inspect.getdoc(named) or name, schema, run)
