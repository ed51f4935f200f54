"""The gateway's HTTP listener: health, readiness, metrics and Slack's events."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, cast

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from panelist.bot.gateway.metrics import Metrics
from panelist.bot.gateway.platforms import Link
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError, StoreError

if TYPE_CHECKING:
    from panelist.adapters.slack.adapter import SlackAdapter

_DATABASE_SECONDS = 2
_START_SECONDS = 30

_log = logging.getLogger(__name__)


class Endpoints:
    """Listens from before the engine is prepared, since a first model download takes minutes."""

    def __init__(self, engine: Engine, links: list[Link], *, slack_events: bool) -> None:
        self.stopping = False
        self._engine = engine
        self._links = {link.name: link for link in links}
        self._metrics = Metrics(list(self._links))
        engine.listeners.append(self._metrics.count)
        self._app = web.Application()
        self._app.router.add_get("/healthz", self._health)
        self._app.router.add_get("/readyz", self._readiness)
        self._app.router.add_get("/metrics", self._series)
        if slack_events:
            self._app.router.add_post("/slack/events", self._slack_event)

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[None]:
        runner = web.AppRunner(self._app, access_log=None, shutdown_timeout=0.25)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port, backlog=1024).start()
            except OSError as error:
                code = error.errno or 0  # negative for a name that does not resolve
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
        platforms = {name: link.state for name, link in self._links.items()}
        database = "down" if await self._queue_depth() is None else "up"
        ready = not self.stopping and {database, *platforms.values()} == {"up"}
        body = {"ready": ready, "database": database, "platforms": platforms}
        return web.json_response(body, status=200 if ready else 503)

    async def _series(self, _: web.Request) -> web.Response:
        depth = await self._queue_depth()
        self._metrics.queue_depth.set(float("nan") if depth is None else depth)
        for name, link in self._links.items():
            self._metrics.platform_up.labels(name).set(link.state == "up")
        body = generate_latest(self._metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _queue_depth(self) -> int | None:
        with suppress(StoreError, TimeoutError):
            return await asyncio.wait_for(self._engine.queue_depth(), _DATABASE_SECONDS)
        return None

    async def _slack_event(self, request: web.Request) -> web.StreamResponse:
        link = self._links["slack"]
        if link.adapter is None and not link.refusal:
            # Slack's next attempts come after one and five minutes; a start takes seconds.
            with suppress(TimeoutError):
                await asyncio.wait_for(link.opened.wait(), _START_SECONDS)
        if link.adapter is None or link.refusal or self.stopping:
            raise web.HTTPServiceUnavailable
        return await cast("SlackAdapter", link.adapter).handle(request)
