"""The MCP servers whose tools agents may use: the [mcp.NAME] tables, and `mcpServers` files."""

import json
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from panelist.core.team.fields import Names, Table

log = logging.getLogger(__name__)

VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")
"""`${NAME}`, `${env:NAME}` or `${NAME:-default}`."""
_OTHER_CLIENTS_KEYS = {"serverUrl": "url", "httpUrl": "url", "transport": "type"}


def _transport_name(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return re.sub(r"[\s_-]", "", value.lower()).removeprefix("streamable")


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int | float) else value


_Values = dict[str, Annotated[str, BeforeValidator(_as_text)]]


class OAuthClient(Table):
    """A client that the owner has registered with a server's sign-in service."""

    issuer: str
    client_id: str
    client_secret: str | None = None


class McpServer(Table):
    """A program to start, or an address. `${NAME}` in a value reads the environment."""

    command: str | None = None
    args: Names = ()
    env: _Values = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: _Values = Field(default_factory=dict)
    type: Annotated[Literal["stdio", "http", "sse"] | None, BeforeValidator(_transport_name)] = None
    """If this is unset, an address is tried as streamable HTTP and then as SSE."""
    oauth: OAuthClient | None = None
    tools: Names = ()
    """The tools to offer, as patterns in which `*` matches any text. Empty offers all."""
    read_only: bool = False
    """Whether to offer only the tools that the server marks as read-only."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is not None and not (re.fullmatch(r"https?://\S+", url) or VARIABLE.match(url)):
            raise ValueError("give an address that starts with https:// or http://, or ${NAME}")
        return url

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        if self.type and (self.type == "stdio") != (self.url is None):
            needed = "command" if self.type == "stdio" else "url"
            raise ValueError(f'type = "{self.type}" needs {needed}; correct or remove the type')
        return self


def with_server_files(
    document: dict[str, Any], folder: Path, read_text: Callable[[Path], str]
) -> dict[str, Any]:
    """Add the servers of a team file's `mcp_files`, and start each `cwd` at the file's `folder`.

    A `ValueError` names a file that cannot be used.
    """
    own, files = document.get("mcp", {}), document.get("mcp_files", [])
    if not isinstance(own, dict):
        raise ValueError('mcp: write a table [mcp.NAME], or name a file as mcp_files = "mcp.json"')
    servers = {name: _with_folder(server, folder) for name, server in own.items()}
    for file in files if isinstance(files, list) else [files]:
        path = folder / Path(str(file)).expanduser()
        if not path.is_file():
            raise ValueError(
                f"mcp_files: there is no {file!r}; give its path from the team file's folder"
            )
        for name, server in _servers_in(read_text(path), path.name).items():
            if name in servers and name not in own:
                raise ValueError(f"mcp_files: two files have a server {name}; rename one")
            # A table of the same name adds to the file's server, for example to narrow its tools.
            added = servers.get(name, {})
            if isinstance(added, dict):
                servers[name] = _with_folder(server, path.parent) | added
    return {**document, "mcp": servers}


def _servers_in(text: str, file: str) -> dict[str, dict[str, Any]]:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise ValueError(f"mcp_files: {file} is not JSON ({error})") from None
    servers = None
    if isinstance(document, dict):
        servers = document.get("mcpServers", document.get("servers"))
    if not isinstance(servers, dict) or not all(isinstance(s, dict) for s in servers.values()):
        raise ValueError(f'mcp_files: {file} needs the form {{"mcpServers": {{"NAME": {{...}}}}}}')
    found = {}
    for name, server in servers.items():
        if server.pop("disabled", False):
            continue
        keys = {_OTHER_CLIENTS_KEYS.get(key, key): value for key, value in server.items()}
        if unused := sorted(keys.keys() - McpServer.model_fields.keys()):
            log.warning("%s: Panelist does not use %s of %s", file, ", ".join(unused), name)
        found[name] = {key: value for key, value in keys.items() if key not in unused}
    return found


def _with_folder(server: Any, folder: Path) -> Any:
    cwd = server.get("cwd") if isinstance(server, dict) else None
    if not isinstance(cwd, str) or VARIABLE.match(cwd):
        return server
    return {**server, "cwd": str(folder / Path(cwd).expanduser())}
