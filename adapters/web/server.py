"""Serves the page on loopback, to anyone who has the printed token."""

import asyncio
import secrets
from base64 import b64decode
from collections.abc import Callable
from importlib.resources import files
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from panelist.adapters.web.adapter import WebAdapter, web_room
from panelist.adapters.web.files import FileRoutes
from panelist.adapters.web.page import Page
from panelist.adapters.web.requests import RequestHandler
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError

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


async def serve(
    engine: Engine,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    height: int | None = None,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Attach the web page to the engine and serve it and its schedules until cancelled.

    `on_ready` is called with the page's URL, token included. Without it, the URL is printed.
    `height` fixes the height of the list of messages, in pixels.
    """
    if not _is_loopback(host):
        raise ConfigError(
            f"the web page listens on loopback only, not on {host}; use 127.0.0.1, and an SSH "
            "tunnel to reach it from another machine"
        )
    site = _Site(engine, height)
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
        await engine.scheduler.run([site.adapter.platform])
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
    """The routes: the page, its scripts and styles, its socket, and uploads and downloads."""

    def __init__(self, engine: Engine, height: int | None) -> None:
        self.adapter = WebAdapter(engine.store)
        self._requests = RequestHandler(engine, self.adapter, height)
        self.token = secrets.token_urlsafe(24)
        self._static = {
            file.name: file.read_bytes()
            for file in (files("panelist.adapters.web") / "static").iterdir()
            if file.name.rpartition(".")[2] in _MEDIA_TYPES
        }
        self.app = web.Application(middlewares=[_require_same_site, self._require_token])
        self.app.on_response_prepare.append(_add_headers)
        self.app.router.add_get("/", self._serve_static)
        self.app.router.add_get("/static/{name}", self._serve_static)
        self.app.router.add_get("/socket", self._serve_socket)
        file_routes = FileRoutes(engine.store)
        self.app.router.add_post("/files", file_routes.upload)
        self.app.router.add_get("/files/{id}", file_routes.download)
        self.app.router.add_get("/avatars/{agent}", self._serve_avatar)

    @web.middleware
    async def _require_token(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Only the scripts, styles and icon need no token. They hold nothing private."""
        is_asset = request.match_info.get("name", "index.html") != "index.html"
        given = request.query.get("token", "")
        if not (is_asset or (given.isascii() and secrets.compare_digest(given, self.token))):
            raise web.HTTPForbidden(
                text="Open the whole address that Panelist printed. It changes at each start."
            )
        return await handler(request)

    async def _serve_static(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in self._static:
            raise web.HTTPNotFound
        media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
        return web.Response(body=self._static[name], content_type=media_type, charset="utf-8")

    async def _serve_avatar(self, request: web.Request) -> web.Response:
        team = await self.adapter.inbox.team_in(web_room(""))
        agent = team.find(request.match_info["agent"])
        if agent is None or not agent.persona.picture:
            raise web.HTTPNotFound
        return web.Response(body=b64decode(agent.persona.picture), content_type="image/png")

    async def _serve_socket(self, request: web.Request) -> web.WebSocketResponse:
        # The heartbeat disconnects a tab that has stopped reading, so its queue cannot grow.
        socket = web.WebSocketResponse(heartbeat=30, compress=False)
        await socket.prepare(request)
        page = Page()
        self.adapter.pages.add(page)
        writer = asyncio.create_task(_send_events(page, socket))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._requests.handle(page, frame.data)
        finally:
            self.adapter.pages.discard(page)
            writer.cancel()
        return socket


async def _send_events(page: Page, socket: web.WebSocketResponse) -> None:
    try:
        while True:
            await socket.send_json(await page.outbox.get())
    except ConnectionError:
        await socket.close()
