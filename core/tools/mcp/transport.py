"""Opens one session with a server, over stdio, streamable HTTP or SSE, and explains a failure."""

import asyncio
import os
import re
import threading
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS

from panelist.core.support.errors import PanelistError, describe_error
from panelist.core.support.network import trusted_certificates
from panelist.core.team import McpServer
from panelist.core.tools.mcp.oauth import stored_sign_in
from panelist.core.tools.mcp.variables import expand, expand_values, without_secrets
from panelist.core.tools.tool import ToolError

_HTTP_SECONDS = 30
_KEPT_OUTPUT_BYTES = 8000
_SHOWN_OUTPUT = 1500
# A program needs these to reach anything from inside a company's network.
_NETWORK_VARIABLE = re.compile(
    r"(?i:https?_proxy|all_proxy|no_proxy)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|NODE_EXTRA_CA_CERTS"
)


class Transport:
    def __init__(self, name: str, server: McpServer) -> None:
        self._name = name
        self._server = server
        self._output = b""
        self._reader: threading.Thread | None = None
        self._sign_in: httpx2.Auth | None = None
        self._status = 0
        """The HTTP status of the latest answer."""
        self.session_lost = False
        """The server has refused a call for its session id, as it does after a restart."""

    async def open(self, stack: AsyncExitStack) -> Client:
        """Return a connected client, which lasts until the same task closes `stack`."""
        if self._server.url is None:
            return await self._start_program(stack)
        url = expand(self._server.url)
        if not url.startswith(("http://", "https://")):
            raise ToolError(f"{self._server.url} does not give an https:// or http:// address")
        self._sign_in = await stored_sign_in(self._server)
        if self._server.type != "sse":
            try:
                return await self._open_http(stack, url)
            except Exception:
                # A server with the older transport refuses a POST to its address.
                if self._server.type or self._status not in (400, 404, 405):
                    raise
        streams = sse_client(
            url, sse_read_timeout=float("inf"), httpx_client_factory=self._http_client
        )
        return await stack.enter_async_context(Client(streams, mode="legacy", cache=None))

    async def _start_program(self, stack: AsyncExitStack) -> Client:
        server = self._server
        folder = server.cwd and expand(server.cwd)
        if folder and not Path(folder).is_dir():
            raise ToolError(f"its cwd, {folder}, is not a folder")
        network = {k: v for k, v in os.environ.items() if _NETWORK_VARIABLE.fullmatch(k)}
        program = StdioServerParameters(
            command=expand(server.command or ""),
            args=[expand(argument) for argument in server.args],
            env=network | expand_values(server.env),
            cwd=folder,
        )
        reading, writing = os.pipe()
        self._reader = threading.Thread(target=self._keep_output, args=[reading], daemon=True)
        self._reader.start()
        with open(writing, "w") as errors:
            streams = stdio_client(program, errlog=errors)
            return await stack.enter_async_context(Client(streams, cache=None))

    def _keep_output(self, pipe: int) -> None:
        with open(pipe, "rb", buffering=0) as output:
            while piece := output.read(_KEPT_OUTPUT_BYTES):
                self._output = (self._output + piece)[-_KEPT_OUTPUT_BYTES:]

    async def _open_http(self, stack: AsyncExitStack, url: str) -> Client:
        http = await stack.enter_async_context(self._http_client())
        streams = streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
        return await stack.enter_async_context(Client(streams, cache=None))

    def _http_client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            verify=trusted_certificates(),
            headers=expand_values(self._server.headers),
            auth=self._sign_in,
            timeout=httpx2.Timeout(_HTTP_SECONDS, read=None),
            event_hooks={"response": [self._note_status]},
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors leave out the status, which is often the only clue."""
        request, self._status = response.request, response.status_code
        # The protocol asks for 404, but servers built on its TypeScript examples answer 400.
        in_session = request.method == "POST" and "mcp-session-id" in request.headers
        if in_session and self._status in (400, 404) and b'"tools/call"' in request.content:
            self.session_lost = True

    def explain(self, error: BaseException) -> str:
        """Return the cause of a failure and, where it is known, the fix."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError) or self._status == 401:
            cause = (
                f"it wants a sign-in; run `panelist mcp login {self._name}`, "
                "or give it a valid token in headers"
            )
        elif isinstance(error, PanelistError):
            cause = str(error)
        elif isinstance(error, FileNotFoundError) and self._server.command:
            command = self._server.command
            fix = "put its arguments in args" if " " in command else "install it, or give its path"
            cause = f"there is no program {command}; {fix}"
        elif self._status >= 400:
            cause = f"it answered with HTTP {self._status}"
            if isinstance(error, MCPError) and error.code == INVALID_PARAMS:
                cause += f": {error}"
        else:
            # Secrets are hidden before the text is shortened, which could cut one in two.
            error = error.__cause__ or error
            words = without_secrets(str(error), self._server)
            cause = f"{type(error).__name__}: {words[:200]}" if words else describe_error(error)
        return without_secrets(cause, self._server)

    async def error_output(self) -> str:
        """Return the end of what a program that has ended wrote to stderr, without secrets."""
        if self._reader:
            await asyncio.to_thread(self._reader.join, 0.5)
        text = without_secrets(self._output.decode(errors="replace"), self._server)
        return " ".join(text.split())[-_SHOWN_OUTPUT:]
