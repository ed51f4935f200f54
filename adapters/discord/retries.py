"""Repeats work through an outage. Discord sends an event only once, so nothing else would."""

import logging

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.common.queues import Job
from panelist.core.adapter import RetryLater
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import StoreError

_log = logging.getLogger(__name__)


async def keep_trying(job: Job) -> None:
    """Run a job that is safe to repeat, for as long as the database or Discord's API is down."""
    attempts = AsyncRetrying(
        retry=retry_if_exception_type((StoreError, OutcomeUnknown, RetryLater)),
        wait=_pause,
        before_sleep=_log_first_failure,
    )
    async for attempt in attempts:
        with attempt:
            await job()


def error_of(state: RetryCallState) -> BaseException | None:
    """Return what the latest attempt raised."""
    return state.outcome.exception() if state.outcome else None


def _pause(state: RetryCallState) -> float:
    error = error_of(state)
    pause = backoff(state.attempt_number - 1, longest=5 if isinstance(error, StoreError) else 60)
    return max(pause, error.seconds) if isinstance(error, RetryLater) else pause


def _log_first_failure(state: RetryCallState) -> None:
    if state.attempt_number == 1:
        _log.warning("Discord: some work must wait, and will be tried again: %s", error_of(state))
