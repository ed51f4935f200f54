"""Which platforms the settings turn on, and keeping each of them connected."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from panelist.bot.config.settings import Settings
from panelist.core.adapter import Adapter
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError, PanelistError

# Discord resets a token after 1,000 logins in a day, which is one every 86 seconds.
LONGEST_PAUSE = 120.0

_log = logging.getLogger(__name__)


class Link:
    """One platform's adapter, with the state that `/readyz` reports."""

    def __init__(self, name: str, make: Callable[[], Adapter], first_pause: float = 1) -> None:
        self.name = name
        self.make = make
        self.adapter: Adapter | None = None
        """Set once it is open and attached."""
        self.opened = asyncio.Event()
        self.refusal: ConfigError | None = None
        self._listens = True
        self._failing = False
        self._first_pause = first_pause

    @property
    def state(self) -> str:
        if self.refusal:
            return "stopped"
        if self.adapter is None or self._failing or (self._listens and not self.adapter.ready):
            return "connecting"
        return "up"

    async def run(self, engine: Engine, *, listen: bool = True) -> None:
        """Attach and listen until cancelled. Returns only when the platform refuses for good."""
        self._listens = listen
        pause = self._first_pause
        while True:
            began = time.monotonic()
            self._failing = False
            try:
                adapter = self.adapter or await self._attach(engine)
                if listen:
                    await adapter.listen()
                # Nothing to listen to: events come by HTTP, or to another process.
                await asyncio.Future()
            except ConfigError as error:
                self.refusal = error
                return
            except Exception as error:
                self._failing = True
                if time.monotonic() - began > LONGEST_PAUSE:
                    pause = self._first_pause
                cause = str(error) if isinstance(error, PanelistError) else _named(error)
                _log.warning("%s: %s; trying again in %.0f s", self.name, cause, pause)
                _log.debug("%s failed here", self.name, exc_info=True)
            await asyncio.sleep(pause * random.uniform(1, 1.25))
            pause = min(pause * 2, LONGEST_PAUSE)

    async def _attach(self, engine: Engine) -> Adapter:
        # A fresh adapter each time: a client whose session was closed cannot be opened again.
        adapter = self.make()
        try:
            # A worker finds unfinished rooms in the queue.
            await engine.attach(adapter, resume=self._listens)
        except BaseException:
            with suppress(Exception):  # it must not hide why opening failed
                await adapter.close()
            raise
        self.adapter = adapter
        self.opened.set()
        return adapter


def links(settings: Settings) -> list[Link]:
    """A link for each platform with a token. The other's library is never imported."""
    found = []
    if settings.uses_slack:
        _require_slack_pair(settings)
        found.append(Link("slack", _slack(settings)))
    if settings.discord_token:
        found.append(Link("discord", _discord(settings)))
    return found


def _require_slack_pair(settings: Settings) -> None:
    if not settings.slack_bot_token:
        other = "SLACK_APP_TOKEN" if settings.slack_app_token else "SLACK_SIGNING_SECRET"
        raise ConfigError(
            f"{other} is set but SLACK_BOT_TOKEN is not; add the Bot User OAuth Token (xoxb-) "
            "from the app's OAuth & Permissions page to .env"
        )
    if not (settings.slack_app_token or settings.slack_signing_secret):
        raise ConfigError(
            "SLACK_BOT_TOKEN is set alone; add SLACK_APP_TOKEN (xapp-, from Basic Information > "
            "App-Level Tokens) to .env for Socket Mode, or SLACK_SIGNING_SECRET for HTTP"
        )


def _slack(settings: Settings) -> Callable[[], Adapter]:
    from panelist.adapters.slack.adapter import SlackAdapter

    return partial(
        SlackAdapter,
        settings.slack_bot_token,
        app_token=settings.slack_app_token or None,
        signing_secret=settings.slack_signing_secret if settings.uses_slack_http else None,
        api_url=settings.slack_api_url,
    )


def _discord(settings: Settings) -> Callable[[], Adapter]:
    from panelist.adapters.discord.adapter import DiscordAdapter

    ids, total = settings.discord_shards or (None, None)
    return partial(
        DiscordAdapter,
        settings.discord_token,
        api_url=settings.discord_api_url,
        shard_ids=ids,
        shard_count=total,
    )


def _named(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
