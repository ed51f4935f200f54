"""Small helpers that every suite uses."""

import asyncio
import os
import time

import pytest


async def until(condition, seconds=60):
    """Wait for `condition()` to be true and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        await asyncio.sleep(0.01)
    return value


def require(found, what):
    """Skip a test that needs a program which is not installed. In CI, fail it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found
