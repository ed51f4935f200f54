"""Lets a piece of a room's work wait out a failure of the database, while the rest goes on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import StoreError

log = logging.getLogger(__name__)
T = TypeVar("T")

_LONGEST_PAUSE = 10


async def until_stored(attempt: Callable[[], Awaitable[T]], listeners: Listeners) -> T:
    """Call `attempt` until the store does not fail it. Do not call this inside a transaction.

    An error that reached the room's runner would cancel the room's other model calls, which would
    then be paid for again.
    """
    failures = 0
    while True:
        try:
            return await attempt()
        except StoreError as error:
            log.error("The room will be tried again: %s", error)
            listeners.emit(ErrorOccurred("store"))
        await asyncio.sleep(backoff(failures, _LONGEST_PAUSE))
        failures += 1
