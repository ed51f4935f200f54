"""The MCP servers whose tools agents may use: the [mcp.NAME] tables."""

from typing import Self

from pydantic import Field, model_validator

from panelist.core.team.fields import Names, Table


class McpServer(Table):
    """A program to start, or a streamable HTTP address. `${NAME}` reads the environment."""

    command: str | None = None
    args: Names = ()
    env: dict[str, str] = Field(default_factory=dict)
    url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        return self
