"""Periodic work on the store: retention, and scrubs that are still due."""

import asyncio
import logging
import time
from math import inf

from panelist.core.engine import Engine
from panelist.core.support.clock import DAY, now
from panelist.core.support.errors import StoreError

_TICK_SECONDS = 60
_RETENTION_SECONDS = 3600

_log = logging.getLogger(__name__)


async def run_housekeeping(engine: Engine) -> None:
    """Run until cancelled. Several processes may do it at once."""
    store = engine.store
    retention_due_at = 0.0
    while True:
        await store.scrub.if_due()
        days = engine.team.limits.retention_days
        if days < inf and time.monotonic() >= retention_due_at:
            try:
                oldest_kept = int(max(0, now() - days * DAY))
                if deleted := await store.retention.expire(oldest_kept):
                    _log.info("retention: deleted %d records older than %g days", deleted, days)
                    await store.scrub.flush()
                retention_due_at = time.monotonic() + _RETENTION_SECONDS
            except StoreError as error:
                _log.warning("retention will be tried again: %s", error)
        await expire_requests(engine)
        await asyncio.sleep(_TICK_SECONDS)


async def expire_requests(engine: Engine) -> None:
    """Delete the model requests that have been kept for as long as the team file asks."""
    limits = engine.team.limits
    days = min(limits.keep_requests_days, limits.retention_days)
    try:
        await engine.store.requests.expire(int(max(0, now() - days * DAY)))
    except StoreError as error:
        _log.warning("deleting old model requests will be tried again: %s", error)
