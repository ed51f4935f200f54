"""Small helpers that every suite uses."""

import asyncio
import inspect
import os
import sys
import tempfile
import time
from datetime import datetime, timedelta
from functools import cached_property

import pytest

from panelist.core.support.clock import DAY, SECOND, system_time

# The `panelist` command, on a clock whose offset is in the file named by its first argument.
_PANELIST_ON_A_MOVED_CLOCK = """
import os, sys
from panelist.bot.cli import main
from panelist.core.support import clock

offset_file = os.open(sys.argv.pop(1), os.O_RDONLY)
clock.set_source(lambda: clock.system_time() + int(os.pread(offset_file, 20, 0)))
sys.exit(main())
"""


class Clock:
    """A time of day that a test can move. It keeps running from wherever it is put.

    Tests take it through the `clock` fixture. A gateway that was started with `program` follows
    it, even one that is already running. Timeouts and sleeps are not affected.
    """

    def __init__(self):
        self._offset = 0

    def now(self):
        """Microseconds since 1970."""
        return system_time() + self._offset

    def set(self, moment):
        """Go to an aware `datetime`, or to ISO text such as "2030-01-07T08:59:59Z"."""
        if isinstance(moment, str):
            moment = datetime.fromisoformat(moment)
        assert moment.tzinfo, "give the moment a time zone"
        self._set_offset(round(moment.timestamp() * SECOND) - system_time())

    def advance(self, **duration):
        """Move on by the arguments of `timedelta`, as in `clock.advance(days=1)`."""
        self._set_offset(self._offset + timedelta(**duration) // timedelta(microseconds=1))

    def step_back_from_midnight(self):
        """Leave five minutes, a test's time limit, before budgets start afresh at 00:00 UTC."""
        seconds_left = (DAY - self.now() % DAY) / SECOND
        if seconds_left < 300:
            self.advance(seconds=seconds_left - 300)

    def reset(self):
        """Go back to the real time."""
        self._set_offset(0)

    @property
    def program(self):
        """The start of a command line that runs `panelist` on this clock."""
        self._set_offset(self._offset)
        return (sys.executable, "-P", "-c", _PANELIST_ON_A_MOVED_CLOCK, self._offset_file.name)

    def _set_offset(self, microseconds):
        self._offset = microseconds
        os.pwrite(self._offset_file.fileno(), b"%20d" % microseconds, 0)

    @cached_property
    def _offset_file(self):
        return tempfile.NamedTemporaryFile(prefix="panelist-clock-")


CLOCK = Clock()


async def until(condition, seconds=60):
    """Wait for `condition()`, which may be async, to be true and return its value.

    The condition is polled, so it must stay true once it is. Only a failing test uses all the time.
    """
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if inspect.iscoroutine(value):
            value = await value
        if value:
            return value
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        await asyncio.sleep(0.01)


def require(found, what):
    """Skip a test that needs a program which is not installed. In CI, fail it."""
    if not found:
        if os.environ.get("CI"):
            pytest.fail(f"needs {what}")
        pytest.skip(f"needs {what}")
    return found
