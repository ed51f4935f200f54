"""Turns one of the owner's Python functions into a tool."""

import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_json

from panelist.core.support.errors import ConfigError, describe_error
from panelist.core.support.owner_code import call
from panelist.core.tools.files import as_file, result_with
from panelist.core.tools.tool import Tool, ToolContext, ToolError, ToolResult, tool_name


@lru_cache(maxsize=512)
def function_tool(function: Callable[..., Any]) -> Tool:
    """The function's annotations give the schema, and its docstring gives the description."""
    named = function.func if isinstance(function, partial) else function
    name = tool_name(getattr(named, "__name__", type(named).__name__))
    try:
        parameters = _named_parameters(function)
        model = _arguments_model(name, parameters)
        schema = model.model_json_schema()
    except Exception as error:
        raise ConfigError(
            f"the tool {name} cannot be described to a model ({describe_error(error)}); "
            "annotate its parameters with JSON types or pydantic models"
        ) from None

    async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        try:
            checked = model.model_validate(arguments)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"wrong arguments: {'; '.join(faults)}") from None
        values = {p.name: value for p, (_, value) in zip(parameters, checked, strict=True)}
        positional = [values.pop(p.name) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        return _as_result(await call(function, *positional, **values), name)

    return Tool(name, inspect.getdoc(named) or name, schema, run, has_effects=True)


def _as_result(returned: Any, tool: str) -> ToolResult:
    """Files and pictures, alone or among the items of a list or tuple, go to the room."""
    items = list(returned) if isinstance(returned, list | tuple) else [returned]
    files = [as_file(item, tool) for item in items]
    if not any(files):
        return ToolResult(_as_text(returned))
    texts = [_as_text(item) for item, file in zip(items, files, strict=True) if file is None]
    return result_with("\n".join(texts), [file for file in files if file])


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value, fallback=str).decode()


def _named_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [
        parameter
        for parameter in inspect.signature(function, eval_str=True).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def _arguments_model(name: str, parameters: list[inspect.Parameter]) -> type[BaseModel]:
    """The fields use aliases, because a parameter may have a name that pydantic reserves."""
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"p{index}"] = (annotation, Field(default, alias=parameter.name))
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
