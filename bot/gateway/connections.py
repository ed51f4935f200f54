"""Keeps each platform that has a token connected."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress

from panelist.bot.config.settings import Settings
from panelist.core.adapter import Adapter
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError, PanelistError

# Discord resets a token after 1,000 logins in a day, which is one every 86 seconds.
LONGEST_PAUSE = 120.0

_log = logging.getLogger(__name__)


class Connection:
    """One platform's adapter, with the state that `/readyz` reports."""

    def __init__(
        self,
        name: str,
        make_adapter: Callable[[], Adapter],
        *,
        events_path: str | None = None,
        first_pause: float = 1,
    ) -> None:
        self.name = name
        self.make_adapter = make_adapter
        self.events_path = events_path
        """The path at which this process receives the platform's events, if they come by HTTP."""
        self.adapter: Adapter | None = None
        """None until an adapter is open and attached to the engine."""
        self.opened = asyncio.Event()
        self.refusal: ConfigError | None = None
        self.listens = True
        self._failing = False
        self._first_pause = first_pause

    @property
    def state(self) -> str:
        if self.refusal:
            return "stopped"
        if self.adapter is None or self._failing or (self.listens and not self.adapter.ready):
            return "connecting"
        return "up"

    async def run(self, engine: Engine, *, listen: bool = True) -> None:
        """Attach and listen until cancelled, or until the platform refuses for good.

        Any other failure is retried. The pause doubles each time, and starts from the first again
        after a connection that lasted.
        """
        self.listens = listen
        pause = self._first_pause
        while True:
            began = time.monotonic()
            self._failing = False
            try:
                adapter = self.adapter or await self._attach(engine)
                if listen:
                    await adapter.listen()
                # There is nothing to listen to if events come by HTTP, or go to another process.
                await asyncio.Future()
            except ConfigError as error:
                self.refusal = error
                return
            except Exception as error:
                self._failing = True
                if time.monotonic() - began > LONGEST_PAUSE:
                    pause = self._first_pause
                cause = str(error) if isinstance(error, PanelistError) else _type_and_text(error)
                _log.warning("%s: %s; trying again in %.0f s", self.name, cause, pause)
                _log.debug("%s failed here", self.name, exc_info=True)
            await asyncio.sleep(pause * random.uniform(1, 1.25))
            pause = min(pause * 2, LONGEST_PAUSE)

    async def _attach(self, engine: Engine) -> Adapter:
        # Each attempt gets a new adapter, because a client cannot be opened after it was closed.
        adapter = self.make_adapter()
        try:
            # A worker does not resume rooms itself, because their jobs are in the queue.
            await engine.attach(adapter, resume=self.listens)
        except BaseException:
            with suppress(Exception):  # This must not hide why opening failed.
                await adapter.close()
            raise
        self.adapter = adapter
        self.opened.set()
        return adapter


def connections_for(settings: Settings) -> list[Connection]:
    """Return a connection for each platform that has a token. No other platform's SDK is loaded."""
    connections = []
    for platform in settings.platforms:
        values = settings.values_of(platform)
        route = None if settings.role == "worker" else platform.event_route(values)
        connections.append(
            Connection(
                platform.name,
                platform.adapter_factory(values),
                events_path=route.path if route else None,
            )
        )
    return connections


def _type_and_text(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
