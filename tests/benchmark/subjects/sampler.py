"""A sampling profile of the event loop's CPU, by the part of the program that used it."""

import signal
import time
from collections import Counter
from contextlib import contextmanager

_INTERVAL = 0.0005
# The innermost frame that matches decides, so a library's helpers count for their caller.
_PARTS = {
    "/aiohttp/": "HTTP",
    "/core/models/": "The back end",
    "/core/store/": "The store's statements",
    "/core/prompts/": "Building prompts and cleaning replies",
    "/core/": "The turn loop and the sender",
}


def _part(frame):
    while frame:
        file = frame.f_code.co_filename
        if part := next((part for mark, part in _PARTS.items() if mark in file), None):
            return part
        frame = frame.f_back
    return "asyncio"


@contextmanager
def sampled():
    """Fills the counter with CPU seconds. The sampler's own are left out."""
    seconds, last = Counter(), time.thread_time()
    elsewhere = time.process_time() - last

    def sample(_, frame):
        nonlocal last
        used = time.thread_time() - last
        seconds[_part(frame)] += used
        signal.setitimer(signal.ITIMER_REAL, _INTERVAL)
        last = time.thread_time()

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, _INTERVAL)
    try:
        yield seconds
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        seconds["Other threads, mostly syncs to disk"] = (
            time.process_time() - time.thread_time() - elsewhere
        )
