"""The gateway: wires the engine to the platforms, supervises them, and drains at the end."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from panelist.bot.config.settings import SLACK_HTTP_PORT, Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway.endpoints import Endpoints
from panelist.bot.gateway.housekeeping import keep_house
from panelist.bot.gateway.lifetime import opened_engine
from panelist.bot.gateway.lock import gateway_lock
from panelist.bot.gateway.platforms import Link, links
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError
from panelist.core.team import Team

# A stop is promised to take under 20 seconds: the drain, then the engine's and adapters' closing.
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
    """Serve `team` until cancelled, then drain. `ConfigError` when no platform is left."""
    listen = settings.role != "worker"
    platforms = links(settings)
    if not platforms:
        raise ConfigError(
            "no platform is set up; put SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN, "
            "in .env (`panelist init` helps), or use `panelist chat`"
        )
    if settings.role != "all" and not settings.uses_postgres:
        raise ConfigError(
            f"the role {settings.role} needs a postgresql:// URL in PANELIST_DATABASE"
        )
    slack_events = listen and settings.uses_slack_http
    port = SLACK_HTTP_PORT if slack_events and settings.port is None else settings.port

    # The engine drains first: it needs the adapters to post, and probes keep their answers.
    async with AsyncExitStack() as outlasting:
        if not settings.uses_postgres and settings.database != ":memory:":
            outlasting.enter_context(gateway_lock(settings.database))
        outlasting.callback(_log.debug, "stopped")
        outlasting.push_async_callback(_close, platforms)
        async with _engine(team, settings, platforms) as engine:
            endpoints = Endpoints(engine, platforms, slack_events=slack_events)
            if port is not None:
                await outlasting.enter_async_context(endpoints.listening(settings.host, port))
            try:
                for line in engine.models.describe(team) if settings.role != "ingress" else ():
                    _log.info("%s", line)
                await engine.prepare()
                if prepared:
                    prepared()
                jobs = [_supervise(engine, link, platforms, listen) for link in platforms]
                jobs += [_announce(team, platforms), keep_house(engine)]
                if team_file:
                    jobs.append(team_file.watch(engine.set_team))
                await _together(jobs)
            except asyncio.CancelledError:
                _log.info("stopping: running discussions get %d s to finish", DRAIN_SECONDS)
                raise
            finally:
                endpoints.stopping = True


def _engine(
    team: Team, settings: Settings, platforms: list[Link]
) -> AbstractAsyncContextManager[Engine]:
    if not settings.uses_postgres:
        return opened_engine(team, settings.database, DRAIN_SECONDS)
    from panelist.bot.gateway.cluster import clustered_engine

    worked = {} if settings.role == "ingress" else {link.name: link.opened for link in platforms}
    return clustered_engine(team, settings.database, DRAIN_SECONDS, worked)


async def _together(jobs: list[Coroutine[Any, Any, None]]) -> None:
    """Run the jobs until one fails; its error is raised as it is, once the others have ended."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _supervise(engine: Engine, link: Link, platforms: list[Link], listen: bool) -> None:
    await link.run(engine, listen=listen)
    if all(other.refusal for other in platforms):
        raise ConfigError(f"{link.name}: {link.refusal}")
    _log.error(
        "%s stopped, until this is put right and Panelist restarted: %s", link.name, link.refusal
    )


async def _announce(team: Team, platforms: list[Link]) -> None:
    waiting = list(platforms)
    while waiting:
        await asyncio.sleep(0.05 if any(link.adapter for link in waiting) else 0.5)
        for link in [link for link in waiting if link.state != "connecting"]:
            waiting.remove(link)
            if link.state == "up":
                _log.info("ready on %s: @%s", link.name, ", @".join(team.names))


async def _close(platforms: list[Link]) -> None:
    adapters = [link.adapter for link in platforms if link.adapter]
    closing = (asyncio.wait_for(adapter.close(), _CLOSE_SECONDS) for adapter in adapters)
    results = await asyncio.gather(*closing, return_exceptions=True)
    for adapter, result in zip(adapters, results, strict=True):
        if isinstance(result, Exception):
            _log.warning("%s did not close cleanly: %r", adapter.platform, result)
