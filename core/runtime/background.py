"""Platform calls that nobody waits for, such as a typing sign or a private hint."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    retry_if_exception_type,
    stop_after_attempt,
)

from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.support.concurrency import BackgroundTasks, backoff
from panelist.core.support.errors import describe_error

log = logging.getLogger(__name__)

_CALL_SECONDS = 30

PlatformCall = Callable[[], Awaitable[None]]


def platform_pause(state: RetryCallState) -> float:
    """A `wait` for tenacity: as long as the platform asked, or else longer after each attempt."""
    error = state.outcome.exception() if state.outcome else None
    return error.seconds if isinstance(error, RetryLater) else backoff(state.attempt_number - 1)


def platform_retrying(tries: int) -> AsyncRetrying:
    """Return a retrier for a platform call that is safe to repeat. It stops at a refusal."""
    return AsyncRetrying(
        retry=retry_if_exception(_is_temporary),
        wait=platform_pause,
        stop=stop_after_attempt(tries),
        reraise=True,
    )


def _is_temporary(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, Refused | Gone)


class BackgroundCalls:
    """Calls with the same key run in order. A failure is logged and otherwise ignored."""

    def __init__(self) -> None:
        self._latest: dict[str, asyncio.Task[None]] = {}
        self._tasks = BackgroundTasks("a platform call")
        self._delayed = BackgroundTasks("a delayed platform call")

    def send(self, key: str, call: PlatformCall, tries: int = 1) -> None:
        """Start the call. It is tried again only when the platform asks for a pause."""
        self._latest[key] = self._tasks.start(self._run(key, self._latest.get(key), call, tries))

    def send_later(self, seconds: float, key: str, call: PlatformCall) -> None:
        """Start the call after a delay. It is dropped if the engine closes first."""

        async def delay() -> None:
            await asyncio.sleep(seconds)
            self.send(key, call, tries=3)

        self._delayed.start(delay())

    async def finish(self, seconds: float) -> None:
        """Wait that long for the calls that are under way, then cancel them."""
        await self._delayed.close()
        await self._tasks.wait(seconds)
        await self._tasks.close()

    async def _run(
        self, key: str, previous: asyncio.Task[None] | None, call: PlatformCall, tries: int
    ) -> None:
        try:
            if previous:
                await asyncio.wait([previous])
            await (_with_retries(call, tries) if tries > 1 else _once(call))
        except Exception as error:
            log.info("A side call to the platform failed: %s", describe_error(error))
        finally:
            if self._latest.get(key) is asyncio.current_task():
                del self._latest[key]


async def _once(call: PlatformCall) -> None:
    async with asyncio.timeout(_CALL_SECONDS):
        await call()


async def _with_retries(call: PlatformCall, tries: int) -> None:
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(RetryLater),
        wait=platform_pause,
        stop=stop_after_attempt(tries),
        reraise=True,
    )
    await retrying(_once, call)
