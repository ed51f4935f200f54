"""What a tool is: a context and arguments go in, and a result comes out."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from panelist.core.chat.messages import Room
from panelist.core.chat.posts import OutgoingFile
from panelist.core.files.shared import SharedFiles
from panelist.core.support.errors import PanelistError
from panelist.core.team import Agent


class ToolError(PanelistError):
    """The model receives this error's text as the call's result."""


@dataclass(frozen=True, slots=True)
class ToolContext:
    """What a tool may know about the turn that calls it."""

    call_id: str
    """It stays the same when a call is run again after a restart."""
    room: Room
    asker: str
    """The id of the person whose task is being answered."""
    files: SharedFiles


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    files: tuple[OutgoingFile, ...] = ()
    """Files for the room."""
    pictures: tuple[OutgoingFile, ...] = ()
    """Pictures for the room and the model."""


RunTool = Callable[[ToolContext, dict[str, Any]], Awaitable[ToolResult]]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""
    run: RunTool
    server: str = ""
    """The MCP server that provides it, if any."""
    built_in: bool = False
    """It uses Panelist's own store, so a store error is not the tool's failure."""
    repeatable: bool = False
    """It is safe to run again when a restart leaves its outcome unknown."""
    optional: bool = False
    """The owner did not ask for it, so it is left out for a model that takes no tools."""
    time_limited: bool = True
    """`limits.tool_seconds` applies. A consult is bound by the other agent's limits instead."""


def tool_name(name: str) -> str:
    """Return the name in a form that every provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


def approval_names(agent: Agent) -> set[str]:
    """Return the tools and servers in the agent's `approve`, which also takes `module:function`."""
    return {tool_name(entry.rpartition(":")[2]) for entry in agent.approve}


def object_schema(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def required_text(arguments: dict[str, Any], name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise ToolError(f"wrong arguments: {name} is required, as text")
    return value
