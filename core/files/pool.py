"""Runs heavy work in child processes, a few at a time.

A small file can keep a reader busy for minutes or unpack to gigabytes. A process, unlike a thread,
can be given a memory limit and be killed.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from panelist.core.files.errors import TooHeavy

T = TypeVar("T")

MAX_CHILDREN = 2
MAX_SECONDS = 30

# An entry lasts while someone holds or awaits it. Each event loop has its own.
_slots: WeakValueDictionary[tuple[int, str | None], asyncio.Semaphore] = WeakValueDictionary()


async def run_in_child(
    function: Callable[..., T], *arguments: Any, channel: str, seconds: float | None = None
) -> T:
    """Call a module-level function in a new process, and return its result.

    A `PanelistError` that it raises is raised here, and passing a limit raises `TooHeavy`.
    Cancelling kills the process. Each channel runs one job at a time, so channels take turns.
    """
    async with _semaphore(channel, 1), _semaphore(None, MAX_CHILDREN):
        output = await _run(pickle.dumps((function, arguments)), seconds or MAX_SECONDS)
    result = pickle.loads(output)
    if isinstance(result, Exception):
        raise result
    return cast(T, result)


def _semaphore(channel: str | None, size: int) -> asyncio.Semaphore:
    key = id(asyncio.get_running_loop()), channel
    return _slots.setdefault(key, asyncio.Semaphore(size))


async def _run(job: bytes, seconds: float) -> bytes:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "panelist.core.files.child", str(seconds)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        # It is a copy, because another thread may change the live one while the child starts.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        async with asyncio.timeout(seconds):
            output, _ = await child.communicate(job)
    except TimeoutError:
        raise TooHeavy(f"It takes too long (over {seconds:g} s). Try a smaller part.") from None
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
    if child.returncode:
        raise TooHeavy("It needs too much memory, or it is damaged. Try a smaller part.")
    return output
