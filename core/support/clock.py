"""The time, in the unit that the store keeps."""

import time


def now() -> int:
    """Microseconds since 1970: the unit of every stored time."""
    return time.time_ns() // 1000


SECOND = 1_000_000
DAY = 86_400 * SECOND
