"""What a tool is: a context and arguments go in, and a result comes out."""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol
from zlib import crc32

from panelist.core.chat.messages import Room
from panelist.core.chat.posts import OutgoingFile
from panelist.core.files.shared import SharedFiles
from panelist.core.support.errors import PanelistError
from panelist.core.team import Agent, Web

if TYPE_CHECKING:
    from panelist.core.files.queries import QueryResult

_LONGEST_NAME = 64


class ToolError(PanelistError):
    """The model receives this error's text as the call's result."""


class ServerDown(ToolError):
    """An MCP server cannot be used just now."""

    def __init__(self, server: str, cause: str, error_output: str) -> None:
        super().__init__(f"the MCP server {server} cannot be reached ({cause})")
        self.error_output = error_output
        """What the program wrote to stderr. It is for the owner, never for a model or a room."""


class TurnAccess(Protocol):
    """What the built-in tools may ask of the turn that calls them."""

    @property
    def web(self) -> Web: ...

    @property
    def longest_result(self) -> int:
        """The most characters of a result that reach the model."""

    async def known_addresses(self) -> list[str]:
        """Return the addresses that people wrote in this room, and those that searches gave."""

    async def query(self, sql: str) -> "QueryResult":
        """Run a SELECT on the tables that this agent may read here."""

    async def keep_note(self, text: str) -> int:
        """Store a note, tell the room of it, and return its number."""


@dataclass(frozen=True, slots=True)
class ToolContext:
    """What a tool may know about the turn that calls it."""

    call_id: str
    """It stays the same when a call is run again after a restart."""
    room: Room
    asker: str
    """The id of the person whose task is being answered."""
    files: SharedFiles
    turn: TurnAccess


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    files: tuple[OutgoingFile, ...] = ()
    """Files for the room."""
    pictures: tuple[OutgoingFile, ...] = ()
    """Pictures for the room and the model."""
    shared: bool = False
    """Teammates see this result in their later turns."""
    links: tuple[str, ...] = ()
    """The addresses that a search found, which `web_fetch` may then open."""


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
    """The owner may not have chosen it, so it is left out for a model that takes no tools."""
    time_limited: bool = True
    """`limits.tool_seconds` applies. A consult is bound by the other agent's limits instead."""
    has_effects: bool = False
    """It may change something that outlasts its reply, so a retry asks before repeating it."""
    destructive: bool = False
    """Its MCP server does not rule out that it deletes or overwrites something."""


@dataclass(frozen=True, slots=True)
class Catalog:
    """What one MCP server offers."""

    tools: list[Tool]
    instructions: str
    """The server's own advice on using its tools."""
    unmatched: list[str]
    """The patterns in the server's `tools` setting that match none of its tools."""


def tool_name(name: str) -> str:
    """Return the name in a form that every provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]


def approval_names(agent: Agent) -> set[str]:
    return listed_names(agent.approve)


def listed_names(entries: Iterable[str]) -> set[str]:
    """Return the names in a list of tools and servers, which also takes `module:function`."""
    return {tool_name(entry.rpartition(":")[2]) for entry in entries}


def qualified_name(tool: Tool) -> str:
    """Return the name with the tool's server in front, if it has one."""
    if not tool.server:
        return tool.name
    name = f"{tool.server}_{tool.name}"
    if len(name) > _LONGEST_NAME:  # two long names may differ only at their ends
        name = f"{name[: _LONGEST_NAME - 9]}_{crc32(name.encode()):08x}"
    return tool_name(name)


def is_listed(tool: Tool, entries: Iterable[str]) -> bool:
    """Whether a list such as `approve` names the tool or its server."""
    names = {tool.name, qualified_name(tool), tool_name(tool.server)}
    return not names.isdisjoint(listed_names(entries))


def object_schema(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def required_text(arguments: dict[str, Any], name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise ToolError(f"wrong arguments: {name} is required, as text")
    return value
