"""Connects to MCP servers when they are first needed, and again after a connection breaks."""

import asyncio
import json
import logging
import os
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import describe_error
from panelist.core.team import McpServer
from panelist.core.tools.tool import Tool, ToolContext, ToolError, ToolResult, tool_name

if TYPE_CHECKING:
    from mcp import Client

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 30


class McpServers:
    def __init__(self) -> None:
        self._connections: dict[str, _Connection] = {}

    async def tools(self, name: str, server: McpServer) -> list[Tool]:
        """Return the server's tools, or raise `ToolError` if it cannot be reached."""
        connection = self._connections.get(name)
        if connection is None or connection.server != server:
            old, connection = connection, _Connection(name, server)
            self._connections[name] = connection
            if old:
                await old.close()
        await connection.client()
        return connection.tools

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))


class _Connection:
    """The SDK's context managers must be entered and left by one task, which holds them."""

    def __init__(self, name: str, server: McpServer) -> None:
        self.name = name
        self.server = server
        self.tools: list[Tool] = []
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._attempt_ended = asyncio.Event()
        self._broken = asyncio.Event()
        self._failure = ""
        self._lock = asyncio.Lock()

    async def client(self) -> "Client":
        async with self._lock:
            if self._holder and self._broken.is_set():
                await asyncio.wait([self._holder])
            if self._holder is None or self._holder.done():
                self._attempt_ended, self._broken = asyncio.Event(), asyncio.Event()
                self._holder = asyncio.create_task(self._hold())
            await self._attempt_ended.wait()
        if self._client is None:
            raise ToolError(f"the MCP server {self.name} cannot be reached ({self._failure})")
        return self._client

    async def close(self) -> None:
        if self._holder:
            self._broken.set()
            await asyncio.wait([self._holder], timeout=5 if self._client else 0)
            await cancel([self._holder])

    async def _hold(self) -> None:
        try:
            await asyncio.to_thread(import_module, "mcp")
            async with asyncio.timeout(_CONNECT_SECONDS) as deadline, AsyncExitStack() as stack:
                client = await self._connect(stack)
                self.tools = await self._list(client)
                deadline.reschedule(None)
                self._client = client
                self._attempt_ended.set()
                await self._broken.wait()
        except Exception as error:
            self._failure = describe_error(error)
            log.warning("The MCP server %s failed: %s", self.name, self._failure)
        finally:
            self._client = None
            self._attempt_ended.set()

    async def _connect(self, stack: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self.server
        if server.url:
            timeout = httpx2.Timeout(_CONNECT_SECONDS, read=None)
            http = httpx2.AsyncClient(headers=_expanded(server.headers), timeout=timeout)
            await stack.enter_async_context(http)
            transport = streamable_http_client(_expand(server.url), http_client=http)
        else:
            program = StdioServerParameters(
                command=server.command or "",
                args=[_expand(argument) for argument in server.args],
                env=_expanded(server.env),
            )
            # The server's error output may hold secrets, and it would bypass our redaction.
            silence = stack.enter_context(open(os.devnull, "w"))  # noqa: SIM115
            transport = stdio_client(program, errlog=silence)
        return await stack.enter_async_context(Client(transport))

    async def _list(self, client: "Client") -> list[Tool]:
        tools, cursor = [], None
        while True:
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                run = partial(self._call, tool.name)
                about = tool.description or tool.name
                tools.append(Tool(tool_name(tool.name), about, tool.input_schema, run, self.name))
            if not (cursor := page.next_cursor):
                return tools

    async def _call(self, name: str, context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        from mcp.types import CONNECTION_CLOSED

        client, broken = await self.client(), self._broken
        try:
            result = await client.call_tool(name, arguments)
        except Exception as error:
            if getattr(error, "code", CONNECTION_CLOSED) == CONNECTION_CLOSED:
                broken.set()
            raise
        pieces = [
            getattr(getattr(item, "resource", item), "text", f"({item.type} content left out)")
            for item in result.content
        ]
        text = "\n".join(pieces) or json.dumps(result.structured_content)
        if result.is_error:
            raise ToolError(text)
        return ToolResult(text)


def _expand(text: str) -> str:
    def lookup(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise ToolError(f"{found[1]} is not set; add it to .env")
        return os.environ[found[1]]

    return re.sub(r"\$\{(\w+)\}", lookup, text)


def _expanded(values: Mapping[str, str]) -> dict[str, str]:
    return {name: _expand(value) for name, value in values.items()}
