"""The time of day, in the unit that the store keeps.

Everything that depends on the date or compares stored times reads it from `now`, so that one
call of `set_source` moves all of it. Timeouts use the event loop's monotonic clock instead.
"""

import time
from collections.abc import Callable

SECOND = 1_000_000
DAY = 86_400 * SECOND

Source = Callable[[], int]
"""Returns microseconds since 1970."""


def system_time() -> int:
    """The operating system's time. It is the source unless another is set."""
    return time.time_ns() // 1000


_source: Source = system_time


def now() -> int:
    """Microseconds since 1970: the unit of every stored time."""
    return _source()


def set_source(source: Source) -> None:
    """Make `now` read from `source`, in the whole process."""
    global _source
    _source = source
