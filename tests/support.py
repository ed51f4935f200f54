"""Small helpers that every suite uses."""

import asyncio
import inspect
import os
import time

import pytest


async def until(condition, seconds=60):
    """Wait for `condition()`, which may be async, to be true and return its value.

    It is polled, so it must stay true once it is. The time is a limit for a test that has failed.
    """
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if inspect.iscoroutine(value) else value:
            return value
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        await asyncio.sleep(0.01)


async def clear_of_midnight(seconds=60):
    """Budgets start afresh at 00:00 UTC. If that is due so soon, wait until it has passed."""
    if (left := -time.time() % 86_400) < seconds:
        await asyncio.sleep(left + 1)


def require(found, what):
    """Skip a test that needs a program which is not installed. In CI, fail it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found
