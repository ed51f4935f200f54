"""Starts and stops the engine, in the same way for every command that runs one."""

import asyncio
import logging
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway.housekeeping import expire_requests, run_housekeeping
from panelist.bot.gateway.tracing import tracing
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import StoreError
from panelist.core.support.secrets import redact
from panelist.core.team import Team

T = TypeVar("T")
_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@asynccontextmanager
async def opened_engine(team: Team, database: str, grace: float = 2) -> AsyncIterator[Engine]:
    """Yield an engine on that database. On exit, running discussions get `grace` seconds."""
    store = await Store.open(database)
    try:
        engine = Engine(store, team)
        async with tracing(engine.listeners):
            try:
                await expire_requests(engine)
                yield engine
            finally:
                await engine.close(grace=grace)
    finally:
        await store.close()


async def prepare(engine: Engine, team: Team) -> None:
    """Print on stderr which model will answer, and then get it ready, which may download it."""
    for line in engine.models.describe(team):
        print(redact(line), file=sys.stderr)
    await engine.prepare()


@asynccontextmanager
async def local_engine(settings: Settings) -> AsyncIterator[Engine]:
    """Yield a prepared engine for `chat` or `web`. It follows the team file and its limits."""
    team_file = TeamFile(settings)
    team = team_file.load()
    async with opened_engine(team, settings.database) as engine:
        await prepare(engine, team)
        jobs = [
            asyncio.create_task(follow_team_file(engine, team_file)),
            asyncio.create_task(run_housekeeping(engine)),
        ]
        try:
            yield engine
        finally:
            await cancel(jobs)


async def follow_team_file(engine: Engine, team_file: TeamFile) -> None:
    """Apply edits until cancelled. A refusal is stored, so that `status` can tell an admin."""

    async def report(reason: str) -> None:
        with suppress(StoreError):  # The refusal is in the log too.
            await engine.store.key_values.set_refused_edit(reason)

    await report("")
    await team_file.watch(engine.set_team, report)


async def until_signal(work: Coroutine[Any, Any, T], *, exit_after: float = 0) -> T | None:
    """Run `work`. SIGTERM or SIGINT cancels it, and the result is None once it has cleaned up.

    A second signal cuts the cleaning up short. With `exit_after`, the process exits that many
    seconds after the first signal, even if something hangs. As after a crash, no work is lost.
    """
    loop = asyncio.get_running_loop()
    task = asyncio.ensure_future(work)
    signalled = False

    def stop() -> None:
        nonlocal signalled
        if exit_after and not signalled:
            timer = threading.Timer(exit_after, _exit_now)
            timer.daemon = True
            timer.start()
        signalled = True
        task.cancel()

    handled = []
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            with suppress(NotImplementedError):  # On Windows, asyncio.run handles Ctrl-C.
                loop.add_signal_handler(number, stop)
                handled.append(number)
    try:
        return await task
    except asyncio.CancelledError:
        if signalled:
            return None
        raise
    finally:
        for number in handled:
            loop.remove_signal_handler(number)


def _exit_now() -> None:
    logging.getLogger(__name__).warning("out of time to stop; the rest resumes at the next start")
    os._exit(0)
