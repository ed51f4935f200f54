"""Tools from MCP servers. The SDK is imported only when a server is first needed."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from panelist.core.team import McpServer
from panelist.core.tools.tool import Catalog

if TYPE_CHECKING:
    from panelist.core.tools.mcp.connection import Connection


class McpServers:
    """Holds one connection to each server, which all rooms share."""

    def __init__(self) -> None:
        self._connections: dict[str, Connection] = {}

    async def catalog(self, name: str, server: McpServer, *, patient: bool = False) -> Catalog:
        """Return what the server offers now, or raise `ServerDown`.

        A turn waits only briefly for a server that is starting. `patient` waits for the outcome.
        """
        if name not in self._connections:
            await asyncio.to_thread(import_module, f"{__name__}.connection")
        from panelist.core.tools.mcp.connection import Connection

        old = self._connections.get(name)
        if old is None or old.server != server:
            self._connections[name] = Connection(name, server)
            if old:
                await old.close()
        return await self._connections[name].catalog(patient=patient)

    def last_listed(self) -> set[str]:
        """Return the names of all the tools that each server had when it last answered."""
        return {name for connection in self._connections.values() for name in connection.listed}

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))
