"""Watches the database for the gateway: reports its health, and catches up after an outage."""

import asyncio
import logging
import time

from panelist.bot.gateway.connections import Connection
from panelist.core.engine import Engine
from panelist.core.support.errors import StoreError, describe_error

_TRIAL_SECONDS = 2
_RETRY_SECONDS = 1
_LONGEST_PAUSE = 60

_log = logging.getLogger(__name__)


class StoreWatch:
    def __init__(self, engine: Engine, connections: list[Connection]) -> None:
        self._inbox = engine.inbox
        self._health = engine.store.health
        self._connections = connections
        self._failed = asyncio.Event()
        self._trial: asyncio.Task[str] | None = None
        engine.store.db.on_failure = self._failed.set

    async def problem(self) -> str:
        """Return why the database cannot be written now, or "" if it can.

        Callers that ask at the same time share one trial write.
        """
        if self._trial is None or self._trial.done():
            self._trial = asyncio.create_task(self._try_writing())
        return await asyncio.shield(self._trial)

    async def run(self) -> None:
        """Look for damage once. Then catch up after each failure, until cancelled.

        An event that could not be stored was not acknowledged, but a platform soon stops sending
        it again, or never does.
        """
        try:
            await self._health.look_for_damage()
        except StoreError as error:
            _log.error("%s", error)
        pause = _RETRY_SECONDS
        while True:
            waiting_since = time.monotonic()
            await self._failed.wait()
            if time.monotonic() - waiting_since > _LONGEST_PAUSE:
                pause = _RETRY_SECONDS
            await asyncio.sleep(pause)
            while await self.problem():
                self._hold_new_discussions()
                await asyncio.sleep(_RETRY_SECONDS)
            self._failed.clear()
            _log.info("the database works again; catching up on what was missed")
            await asyncio.gather(*map(_catch_up, self._connections))
            # If failures go on while the trial write succeeds, do not read every channel each time.
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _hold_new_discussions(self) -> None:
        """The first task to arrive after the outage must not overtake those that were missed."""
        for connection in self._connections:
            self._inbox.hold(connection.name, _RETRY_SECONDS + 2 * _TRIAL_SECONDS)

    async def _try_writing(self) -> str:
        try:
            async with asyncio.timeout(_TRIAL_SECONDS):
                await self._health.try_writing()
        except StoreError as error:
            return str(error)
        except TimeoutError:
            return f"a write took over {_TRIAL_SECONDS} s: check the disk, and for another writer"
        return ""


async def _catch_up(connection: Connection) -> None:
    if connection.adapter is None or not connection.listens or connection.refusal:
        return
    try:
        await connection.adapter.catch_up()
    except Exception as error:
        _log.warning("%s could not catch up: %s", connection.name, describe_error(error))
