"""The gateway: wires the engine to the platforms, supervises them, and drains at the end."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from panelist.bot.config.platforms import PLATFORMS
from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway import webhooks
from panelist.bot.gateway.connections import Connection, connections_for
from panelist.bot.gateway.endpoints import Endpoints
from panelist.bot.gateway.housekeeping import run_housekeeping
from panelist.bot.gateway.lifetime import follow_team_file, opened_engine
from panelist.core.engine import Engine
from panelist.core.store.gateway_lock import gateway_lock
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team

# A stop must take under 20 seconds: first the drain, then closing the engine and the adapters.
STOP_SECONDS = 19.5
DRAIN_SECONDS = 15
_CLOSE_SECONDS = 2

_log = logging.getLogger(__name__)


async def run_gateway(
    team: Team,
    settings: Settings,
    *,
    team_file: TeamFile | None = None,
    prepared: Callable[[], None] | None = None,
) -> None:
    """Serve `team` until cancelled, then let the running discussions finish.

    Raise `ConfigError` when every platform has refused for good. `prepared` is called once the
    models and tools are ready, before any platform connects.
    """
    listen = settings.role != "worker"
    connections = connections_for(settings)
    if not connections:
        tokens = ", or ".join(platform.usual_tokens for platform in PLATFORMS)
        raise ConfigError(
            f"no platform is set up; put {tokens}, "
            "in .env (`panelist init` helps), or use `panelist chat`"
        )
    if settings.role != "all" and not settings.uses_postgres:
        raise ConfigError(
            f"the role {settings.role} needs a postgresql:// URL in PANELIST_DATABASE"
        )
    port = settings.listening_port
    if listen and webhooks.has_webhooks(team):
        webhooks.require_secrets(team)
        port = webhooks.DEFAULT_PORT if port is None else port

    # The adapters and the listener close after the engine. While it drains, it still has replies
    # to post, and health probes still need an answer.
    async with AsyncExitStack() as after_engine:
        if not settings.uses_postgres and settings.database != ":memory:":
            after_engine.enter_context(gateway_lock(settings.database))
        after_engine.callback(_log.debug, "stopped")
        after_engine.push_async_callback(_close, connections)
        async with _engine(team, settings, connections) as engine:
            endpoints = Endpoints(engine, connections)
            if port is not None:
                await after_engine.enter_async_context(endpoints.listening(settings.host, port))
            try:
                if settings.role != "ingress":
                    for line in engine.models.describe(team):
                        _log.info("%s", line)
                await engine.prepare()
                if prepared:
                    prepared()
                jobs = [
                    _supervise(engine, connection, connections, listen)
                    for connection in connections
                ]
                jobs += [_log_when_ready(team, connections), run_housekeeping(engine)]
                jobs.append(endpoints.store_watch.run())
                if listen:
                    jobs.append(engine.inbox.triggers.run())
                if not settings.uses_postgres:
                    platforms = [connection.name for connection in connections]
                    jobs.append(engine.scheduler.run(platforms))
                if team_file:
                    jobs.append(follow_team_file(engine, team_file))
                await _run_until_one_fails(jobs)
            except asyncio.CancelledError:
                _log.info("stopping: running discussions get %d s to finish", DRAIN_SECONDS)
                raise
            finally:
                endpoints.stopping = True


def _engine(
    team: Team, settings: Settings, connections: list[Connection]
) -> AbstractAsyncContextManager[Engine]:
    if not settings.uses_postgres:
        return opened_engine(team, settings.database, DRAIN_SECONDS)
    from panelist.bot.gateway.cluster import clustered_engine

    worked = (
        {}
        if settings.role == "ingress"
        else {connection.name: connection.opened for connection in connections}
    )
    return clustered_engine(team, settings.database, DRAIN_SECONDS, worked)


async def _run_until_one_fails(jobs: list[Coroutine[Any, Any, None]]) -> None:
    """When a job fails, cancel the others, and raise its error without an exception group."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _supervise(
    engine: Engine, connection: Connection, connections: list[Connection], listen: bool
) -> None:
    await connection.run(engine, listen=listen)
    if all(other.refusal for other in connections):
        raise ConfigError(f"{connection.name}: {connection.refusal}")
    _log.error(
        "%s stopped, until this is put right and Panelist restarted: %s",
        connection.name,
        connection.refusal,
    )


async def _log_when_ready(team: Team, connections: list[Connection]) -> None:
    waiting = list(connections)
    while waiting:
        await asyncio.sleep(0.05 if any(connection.adapter for connection in waiting) else 0.5)
        for connection in [
            connection for connection in waiting if connection.state != "connecting"
        ]:
            waiting.remove(connection)
            if connection.state == "up":
                _log.info("ready on %s: @%s", connection.name, ", @".join(team.names))


async def _close(connections: list[Connection]) -> None:
    adapters = [connection.adapter for connection in connections if connection.adapter]
    closing = (asyncio.wait_for(adapter.close(), _CLOSE_SECONDS) for adapter in adapters)
    results = await asyncio.gather(*closing, return_exceptions=True)
    for adapter, result in zip(adapters, results, strict=True):
        if isinstance(result, Exception):
            _log.warning("%s did not close cleanly: %r", adapter.platform, result)
