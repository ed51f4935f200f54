"""An MCP server with sessions, as servers before the protocol of 2026-07-28 have, on loopback.

It runs in the test's own process, so a test can change its tools, stall it or restart it.
"""

import asyncio
import inspect
from itertools import count

from aiohttp import web


def text(words):
    return {"content": [{"type": "text", "text": words}]}


class SessionServer:
    def __init__(self, name="desk", instructions=None):
        self.name, self.instructions = name, instructions
        self.tools, self.resources = {}, {}
        self.calls, self.sessions, self.starts = [], set(), 0
        self.status = 200
        """Any other status answers every request, as a proxy in front of a dead server does."""
        self.answering = asyncio.Event()
        """While this is clear, the server hangs."""
        self.answering.set()
        self.frozen_sessions = set()
        self._ids = count(1)

    def add(self, name, result=None, **annotations):
        """`result` is the call's result, or a function that returns it."""
        described = {"name": name, "inputSchema": {"type": "object"}, "annotations": annotations}
        self.tools[name] = described, result or text(f"{name} of {self.name}")

    @property
    def settings(self):
        return {"url": self.url}

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/mcp", self._serve)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/mcp"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _serve(self, request):
        message, session = await request.json(), request.headers.get("Mcp-Session-Id")
        method, headers = message.get("method"), {}
        if self.status != 200:
            return web.Response(status=self.status)
        if session is None and method != "initialize":
            return web.Response(status=400, text="a session id is required")
        if method == "initialize":
            self.starts += 1
            session = headers["Mcp-Session-Id"] = f"session-{next(self._ids)}"
            self.sessions.add(session)
        await self.answering.wait()
        if session not in self.sessions:
            return web.Response(status=404)
        if session in self.frozen_sessions:
            await asyncio.Future()
        if "id" not in message:
            return web.Response(status=202)
        result = await self._result(method, message.get("params", {}))
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return web.json_response(answer, headers=headers)

    async def _result(self, method, params):
        if method == "initialize":
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}, "resources": {}},
                "serverInfo": {"name": self.name, "version": "1"},
                "instructions": self.instructions,
            }
        if method == "tools/list":  # two to a page
            start, tools = int(params.get("cursor") or 0), list(self.tools.values())
            more = {"nextCursor": str(start + 2)} if start + 2 < len(tools) else {}
            return {"tools": [described for described, _ in tools[start : start + 2]], **more}
        if method == "resources/read":
            return {"contents": [{"uri": params["uri"], "text": self.resources[params["uri"]]}]}
        self.calls.append(params["name"])
        result = self.tools[params["name"]][1]
        result = result() if callable(result) else result
        return await result if inspect.isawaitable(result) else result
