"""Fills in `${NAME}` in a server's settings, and keeps those values out of error texts."""

import os
import re
from collections.abc import Mapping

from panelist.core.support.secrets import redact
from panelist.core.team import McpServer
from panelist.core.team.mcp import VARIABLE
from panelist.core.tools.tool import ToolError

_SHORTEST_SECRET = 6


def expand(text: str) -> str:
    def look_up(found: re.Match[str]) -> str:
        value = os.environ.get(found["name"])
        if not value and found["default"] is not None:  # as in a shell, also if it is empty
            value = found["default"]
        if value is None:
            raise ToolError(f"{found['name']} is not set; add it to .env")
        return value

    return VARIABLE.sub(look_up, text)


def expand_values(values: Mapping[str, str]) -> dict[str, str]:
    return {name: expand(value) for name, value in values.items()}


def without_secrets(text: str, server: McpServer) -> str:
    """Hide every value that the server was given in `env`, in `headers` or from a variable."""
    given = [*server.env.values(), *server.headers.values()]
    values = {word for value in given for word in (value, *value.split()[-1:])}
    for found in VARIABLE.finditer(server.model_dump_json()):
        values.add(os.environ.get(found["name"], ""))
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "[secret]")
    return redact(text)
