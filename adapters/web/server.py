"""Serves the page on loopback, to anyone who has the printed token."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from importlib.resources import files
from ipaddress import ip_address
from typing import Annotated, Literal
from urllib.parse import urlsplit

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from panelist.adapters.web.adapter import PAGE_SIZE, Page, WebAdapter
from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError, PanelistError

log = logging.getLogger(__name__)

_MEDIA_TYPES = {
    "html": "text/html",
    "js": "text/javascript",
    "css": "text/css",
    "svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    # The token is in the URL, so no referrer may be sent. It is not in a cookie, because browsers
    # send a cookie to every port of the host.
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class _PageRequest(BaseModel):
    """One request that a tab sends over its socket."""

    type: Literal["enter", "say", "command"]
    id: _Name
    room: _Name
    text: str = Field(default="", max_length=100_000)
    fields: dict[str, str] | None = None
    pages: int = Field(default=1, ge=1, le=1000)
    """For `enter`: how many pages of history to show."""


async def serve(
    engine: Engine,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    height: int | None = None,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Attach the web page to the engine and serve it until cancelled.

    `on_ready` is called with the page's URL, token included. Without it, the URL is printed.
    `height` fixes the height of the list of messages, in pixels.
    """
    if not _is_loopback(host):
        raise ConfigError(
            f"the web page listens on loopback only, not on {host}; use 127.0.0.1, and an SSH "
            "tunnel to reach it from another machine"
        )
    site = _Site(WebAdapter(engine.store, height))
    # An access log would record the token.
    runner = web.AppRunner(site.app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, OverflowError) as error:
            raise ConfigError(
                f"cannot listen on port {port} of {host} ({error}); choose another port"
            ) from None
        await engine.attach(site.adapter)
        bound, port = runner.addresses[0][:2]
        if ":" in bound:
            bound = f"[{bound}]"
        address = f"http://{bound}:{port}/?token={site.token}"
        if on_ready:
            on_ready(address)
        else:
            print(f"Open {address}", flush=True)
        await asyncio.Future()
    finally:
        await runner.cleanup()


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@web.middleware
async def _require_same_site(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse a Host that is not loopback (DNS rebinding), and requests from another site."""
    host = request.headers.get("Host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if "@" in host or not _is_loopback(name):
        raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="Requests from other sites are refused.")
    return await handler(request)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


class _Site:
    """The routes: the page, its static files and its socket."""

    def __init__(self, adapter: WebAdapter) -> None:
        self.adapter = adapter
        self.token = secrets.token_urlsafe(24)
        self._files = {
            file.name: file.read_bytes()
            for file in (files("panelist.adapters.web") / "static").iterdir()
            if file.name.rpartition(".")[2] in _MEDIA_TYPES
        }
        self.app = web.Application(middlewares=[_require_same_site])
        self.app.on_response_prepare.append(_add_headers)
        self.app.router.add_get("/", self._serve_file)
        self.app.router.add_get("/static/{name}", self._serve_file)
        self.app.router.add_get("/socket", self._serve_socket)

    def _require_token(self, request: web.Request) -> None:
        given = request.query.get("token", "")
        if not (given.isascii() and secrets.compare_digest(given, self.token)):
            raise web.HTTPForbidden(
                text="Open the whole address that Panelist printed. It changes at each start."
            )

    async def _serve_file(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name == "index.html":
            self._require_token(request)
        if name not in self._files:
            raise web.HTTPNotFound
        media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
        return web.Response(body=self._files[name], content_type=media_type, charset="utf-8")

    async def _serve_socket(self, request: web.Request) -> web.WebSocketResponse:
        self._require_token(request)
        # The heartbeat disconnects a tab that has stopped reading, so its queue cannot grow.
        socket = web.WebSocketResponse(heartbeat=30, compress=False)
        await socket.prepare(request)
        page = Page()
        self.adapter.pages.add(page)
        writer = asyncio.create_task(_send_events(page, socket))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._handle(page, frame.data)
        finally:
            self.adapter.pages.discard(page)
            writer.cancel()
        return socket

    async def _handle(self, page: Page, frame: str) -> None:
        """Answer every request with `done`, so that the page can restore text that was refused."""
        try:
            request = _PageRequest.model_validate_json(frame)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            field = ".".join(map(str, first["loc"])) or "request"
            error = f"Not sent: {field}: {first['msg']}."
            page.outbox.put_nowait({"type": "done", "error": error})
            return
        room = Room(self.adapter.platform, "", request.room)
        error = ""
        try:
            if request.type == "enter":
                await self.adapter.enter(page, room, request.pages * PAGE_SIZE)
            elif request.type == "command":
                await self.adapter.command(room, request.text, request.fields)
            elif request.text.strip():
                await self.adapter.say(room, request.id, request.text)
        except PanelistError as failure:
            error = str(failure)
        except Exception:
            log.exception("A request from the web page failed")
            error = "That failed inside Panelist; its log has the cause."
        page.outbox.put_nowait({"type": "done", "error": error})


async def _send_events(page: Page, socket: web.WebSocketResponse) -> None:
    try:
        while True:
            await socket.send_json(await page.outbox.get())
    except ConnectionError:
        await socket.close()
