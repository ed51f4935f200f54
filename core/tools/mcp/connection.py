"""Keeps one server connected: all rooms share each attempt, and a dead session is replaced."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError

from panelist.core.support.concurrency import BackgroundTasks, wait
from panelist.core.team import McpServer
from panelist.core.tools.mcp.results import to_result
from panelist.core.tools.mcp.transport import Transport
from panelist.core.tools.tool import (
    Catalog,
    ServerDown,
    Tool,
    ToolContext,
    ToolError,
    ToolResult,
    qualified_name,
    tool_name,
)

log = logging.getLogger(__name__)

START_SECONDS = 30
"""How long a server may take to start."""
TURN_WAIT_SECONDS = 10
"""How long after a start began turns still wait for it."""
LIST_SECONDS = 5
"""An idle server that takes longer than this to list its tools counts as frozen."""
CLOSE_SECONDS = 5
_BUSY_LIST_SECONDS = 1
_MOST_PAGES = 100


class _Session:
    """One attempt to connect and, if it works, the connection until it is dropped.

    The SDK's context managers must be entered and left by one task, which is `hold`.
    """

    def __init__(self, name: str, server: McpServer, turn_wait: float) -> None:
        self._name = name
        self.transport = Transport(name, server)
        self.turns_wait_until = time.monotonic() + turn_wait
        self.attempt_ended = asyncio.Event()
        self.dropped = asyncio.Event()
        self.client: Client | None = None
        self.tools: list[types.Tool] = []
        self.running_calls = 0
        self.hung = False
        self.cause = "it is still starting"
        self.error_output = ""

    async def hold(self) -> None:
        deadline = asyncio.timeout(START_SECONDS)
        try:
            async with deadline, AsyncExitStack() as stack:
                client = await self.transport.open(stack)
                self.tools = await _list_tools(client)
                deadline.reschedule(None)
                self.client, self.cause = client, "the connection was lost"
                self.attempt_ended.set()
                await self.dropped.wait()
                # A frozen server does not answer the goodbye either.
                deadline.reschedule(asyncio.get_running_loop().time() + CLOSE_SECONDS)
        except Exception as error:
            if self.dropped.is_set():
                return
            self.hung = deadline.expired()
            if self.hung:
                self.cause = f"it did not answer within {START_SECONDS:g} s"
            else:
                self.cause = self.transport.explain(error)
            log.warning("The MCP server %s failed: %s", self._name, self.cause)
            self.error_output = await self.transport.error_output()
        finally:
            self.dropped.set()
            self.attempt_ended.set()

    async def list_again(self, client: Client) -> None:
        """Learn of changed tools. This also finds a server that has died, restarted or frozen."""
        try:
            async with asyncio.timeout(_BUSY_LIST_SECONDS if self.running_calls else LIST_SECONDS):
                self.tools = await _list_tools(client)
        except Exception as error:
            # A server may do one thing at a time, so a busy one is not taken for frozen.
            if not (isinstance(error, TimeoutError) and self.running_calls):
                cause = self.transport.explain(error)
                log.warning("The MCP server %s will be connected again: %s", self._name, cause)
                self.dropped.set()


class Connection:
    def __init__(self, name: str, server: McpServer) -> None:
        self.name = name
        self.server = server
        self.listed: set[str] = set()
        """The names of all the server's tools when it last answered, offered or not."""
        self._session: _Session | None = None
        self._listing: asyncio.Task[None] | None = None
        self._tasks = BackgroundTasks(f"The MCP server {name}")

    async def catalog(self, *, patient: bool) -> Catalog:
        old = self._session
        if old and old.client and not old.dropped.is_set():
            if self._listing is None or self._listing.done():
                self._listing = self._tasks.start(old.list_again(old.client))
            await asyncio.wait([self._listing])
        session, client = await self._connected(patient=patient)
        every_tool = [self._as_tool(tool) for tool in session.tools]
        self.listed = {name for tool in every_tool for name in (tool.name, qualified_name(tool))}
        offered = [self._as_tool(tool) for tool in session.tools if self._is_offered(tool)]
        unmatched = [
            pattern
            for pattern in self.server.tools
            if not any(fnmatchcase(tool.name, pattern) for tool in session.tools)
        ]
        return Catalog(offered, client.instructions or "", unmatched)

    async def close(self) -> None:
        if self._session and self._session.client:
            self._session.dropped.set()
            await self._tasks.wait(CLOSE_SECONDS)
        await self._tasks.close()

    async def _connected(self, *, patient: bool) -> tuple[_Session, Client]:
        session = self._session
        if session is None or session.dropped.is_set():
            # Once a server has hung at its start, no turn waits for it until it has answered.
            turn_wait = 0 if session and session.hung else TURN_WAIT_SECONDS
            session = self._session = _Session(self.name, self.server, turn_wait)
            self._tasks.start(session.hold())
        seconds = None if patient else session.turns_wait_until - time.monotonic()
        await wait(session.attempt_ended, seconds)
        if session.client is None or session.dropped.is_set():
            raise ServerDown(self.name, session.cause, session.error_output)
        return session, session.client

    def _is_offered(self, tool: types.Tool) -> bool:
        patterns = self.server.tools or ("*",)
        named = any(fnmatchcase(tool.name, pattern) for pattern in patterns)
        return named and (_is_read_only(tool) or not self.server.read_only)

    def _as_tool(self, tool: types.Tool) -> Tool:
        read_only = _is_read_only(tool)
        # The protocol takes a tool to be destructive unless it says otherwise.
        harmless = tool.annotations is not None and tool.annotations.destructive_hint is False
        return Tool(
            name=tool_name(tool.name),
            description=tool.description or tool.name,
            parameters={"properties": {}, **tool.input_schema},  # some providers require the key
            run=partial(self._call, tool.name),
            server=self.name,
            has_effects=not read_only,
            destructive=not (read_only or harmless),
        )

    async def _call(self, name: str, context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        try:
            return await self._call_once(name, arguments)
        except _NotDelivered:
            return await self._call_once(name, arguments)

    async def _call_once(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        session, client = await self._connected(patient=True)
        session.running_calls += 1
        try:
            answer = await client.call_tool(name, arguments)
        except Exception as error:
            cause = session.transport.explain(error)
            closed = isinstance(error, ConnectionClosedError)
            refused = session.transport.session_lost and not closed
            if refused or isinstance(error.__cause__, httpx2.ConnectError):
                session.dropped.set()
                raise _NotDelivered(f"the MCP server {self.name} did not take the call") from None
            if closed:
                session.dropped.set()
                cause = "the connection closed during the call, so its outcome is unknown"
            raise ToolError(cause) from None
        finally:
            session.running_calls -= 1
        return await to_result(answer, name, client)


class _NotDelivered(ToolError):
    """The server certainly did not run the call, so a new session may send it again."""


def _is_read_only(tool: types.Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint)


async def _list_tools(client: Client) -> list[types.Tool]:
    tools, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ToolError(f"its list of tools has more than {_MOST_PAGES} pages")
