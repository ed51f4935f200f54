"""The gateway's HTTP listener: health, readiness, metrics and the platforms' events."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Protocol, cast

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from panelist.bot.gateway import webhooks
from panelist.bot.gateway.connections import Connection
from panelist.bot.gateway.metrics import Metrics
from panelist.bot.gateway.store_watch import StoreWatch
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError, StoreError

LARGEST_BODY = 1024 * 1024
BODY_SECONDS = 10
_DATABASE_SECONDS = 2
_START_SECONDS = 30

_log = logging.getLogger(__name__)


class _ReceivesHttp(Protocol):
    """The adapter of a platform whose descriptor has an event route."""

    async def handle(self, request: web.Request) -> web.StreamResponse: ...


@web.middleware
async def _read_body(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Read the body within its limits on size and time, before any handler sees the request."""
    too_large = web.Response(status=413, text="The body is over the limit of 1 MiB.\n")
    if (request.content_length or 0) > LARGEST_BODY:
        return too_large
    try:
        async with asyncio.timeout(BODY_SECONDS):
            await request.read()
    except web.HTTPRequestEntityTooLarge:
        return too_large
    except TimeoutError:
        return web.Response(status=408, text=f"The body took over {BODY_SECONDS} s to arrive.\n")
    except (web.RequestPayloadError, ConnectionError):
        return web.Response(status=400, text="The body is incomplete or wrongly encoded.\n")
    return await handler(request)


class Endpoints:
    """Serves the routes. It starts before the engine is prepared, which can take minutes."""

    def __init__(self, engine: Engine, connections: list[Connection]) -> None:
        self.stopping = False
        self.store_watch = StoreWatch(engine, connections)
        self._engine = engine
        self._connections = connections
        self._metrics = Metrics([connection.name for connection in connections])
        engine.listeners.append(self._metrics.count)
        self._app = web.Application(middlewares=[_read_body], client_max_size=LARGEST_BODY)
        self._app.router.add_get("/healthz", self._health)
        self._app.router.add_get("/readyz", self._readiness)
        self._app.router.add_get("/metrics", self._series)
        self._app.router.add_post(webhooks.ROUTE, partial(webhooks.serve_webhook, engine))
        for connection in connections:
            if connection.events_path:
                self._app.router.add_post(connection.events_path, partial(self._event, connection))

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[None]:
        runner = web.AppRunner(self._app, access_log=None, shutdown_timeout=0.25)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port, backlog=1024).start()
            except OSError as error:
                code = error.errno or 0  # It is negative for a name that does not resolve.
                cause = os.strerror(code) if code > 0 else error.strerror
                raise ConfigError(
                    f"cannot listen on {host}:{port} ({cause}); "
                    "change PANELIST_PORT or PANELIST_HOST, or stop what uses that port"
                ) from None
            shown = f"[{host}]" if ":" in host else host
            _log.info("listening on http://%s:%d", shown, runner.addresses[0][1])
            yield
        finally:
            await runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _readiness(self, _: web.Request) -> web.Response:
        platforms = {connection.name: connection.state for connection in self._connections}
        problem = await self.store_watch.problem()
        database = "down" if problem else "up"
        all_up = database == "up" and all(state == "up" for state in platforms.values())
        ready = all_up and not self.stopping
        body = {"ready": ready, "database": database, "platforms": platforms}
        if problem:
            body["problem"] = problem
        return web.json_response(body, status=200 if ready else 503)

    async def _series(self, _: web.Request) -> web.Response:
        depth = await self._queue_depth()
        self._metrics.queue_depth.set(float("nan") if depth is None else depth)
        for connection in self._connections:
            self._metrics.platform_up.labels(connection.name).set(connection.state == "up")
        body = generate_latest(self._metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _queue_depth(self) -> int | None:
        """Return the number of open tasks, or None if the database does not answer."""
        with suppress(StoreError, TimeoutError):
            return await asyncio.wait_for(self._engine.queue_depth(), _DATABASE_SECONDS)
        return None

    async def _event(self, connection: Connection, request: web.Request) -> web.StreamResponse:
        if connection.adapter is None and not connection.refusal:
            # A start takes seconds, and the platform may wait minutes before it tries again.
            with suppress(TimeoutError):
                await asyncio.wait_for(connection.opened.wait(), _START_SECONDS)
        if connection.adapter is None or connection.refusal or self.stopping:
            raise web.HTTPServiceUnavailable
        return await cast(_ReceivesHttp, connection.adapter).handle(request)
