"""Serves a team built in Python to Slack and Discord, with the settings of `panelist run`."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Protocol

from panelist.core.support.errors import ConfigError
from panelist.core.team import Team


class HasTeam(Protocol):
    @property
    def team(self) -> Team: ...


async def aserve(team: Team | HasTeam) -> None:
    """Serve until cancelled, then drain. Signals are left to the caller's program."""
    from panelist.bot.config.settings import load_settings
    from panelist.bot.gateway.logs import configure_logs
    from panelist.bot.gateway.run import run_gateway

    found = team if isinstance(team, Team) else getattr(team, "team", None)
    if not isinstance(found, Team):
        raise ConfigError(
            f"a {type(team).__name__} cannot be served; pass a group chat or an agency"
        )
    settings = load_settings()
    if not logging.getLogger().handlers:
        configure_logs(settings.log_format, settings.log_level or "info")
    await run_gateway(found, settings)


def serve(team: Team | HasTeam) -> None:
    """Serve until SIGTERM or Ctrl-C, then drain. It works in a notebook's running loop too."""
    from panelist.bot.gateway.lifetime import until_signal

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _serve_beside_loop(team)
    return asyncio.run(until_signal(aserve(team)))


def _serve_beside_loop(team: Team | HasTeam) -> None:
    """Run the gateway on its own thread, because the caller is blocking this thread's loop."""
    ended: Future[None] = Future()
    stop: Future[None] = Future()

    async def until_stopped() -> None:
        serving = asyncio.ensure_future(aserve(team))
        asyncio.wrap_future(stop).add_done_callback(lambda _: serving.cancel())
        with suppress(asyncio.CancelledError):
            await serving

    def run() -> None:
        try:
            ended.set_result(asyncio.run(until_stopped()))
        except BaseException as error:
            ended.set_exception(error)

    def interrupt(*_: object) -> None:
        if not stop.done():
            stop.set_result(None)

    threading.Thread(target=run, name="panelist-gateway", daemon=True).start()
    with _signals_call(interrupt):
        wait([ended])
    ended.result()


@contextmanager
def _signals_call(handler: Callable[..., None]) -> Iterator[None]:
    """Send SIGTERM and SIGINT to `handler`. The caller's handlers may need its blocked loop."""
    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGINT) if on_main else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
