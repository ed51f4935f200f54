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
from panelist.core.support.errors import PanelistError

T = TypeVar("T")

MAX_CHILDREN = 2
MAX_SECONDS = 30
_MAX_MEMORY = 640 * 2**20
# While a job would have to wait, one more child takes it if it turns out to be light.
_LIGHT_SECONDS = 3
_LIGHT_MEMORY = 160 * 2**20

# An entry lasts while someone holds or awaits it. Each event loop has its own.
_semaphores: WeakValueDictionary[tuple[int, str], asyncio.Semaphore] = WeakValueDictionary()


async def run_in_child(
    function: Callable[..., T], *arguments: Any, channel: str, seconds: float | None = None
) -> T:
    """Call a module-level function in a new process, and return its result.

    A `PanelistError` that it raises is raised here, and passing a limit raises `TooHeavy`.
    Cancelling kills the process. A channel runs one heavy job at a time, so channels take turns.
    The function may be started twice, so it must have no side effects.
    """
    job, seconds = (function, arguments), seconds or MAX_SECONDS
    in_channel, children = _semaphore(f"channel {channel}", 1), _semaphore("children", MAX_CHILDREN)
    if in_channel.locked() or children.locked():
        async with _semaphore(f"light in {channel}", 1), _semaphore("light child", 1):
            if in_channel.locked() or children.locked():
                # A job that fails under tight limits is run again, so every failure is ignored.
                with suppress(PanelistError):
                    return cast(T, await _run(job, min(seconds, _LIGHT_SECONDS), _LIGHT_MEMORY))
    async with in_channel, children:
        return cast(T, await _run(job, seconds, _MAX_MEMORY))


def _semaphore(name: str, size: int) -> asyncio.Semaphore:
    key = id(asyncio.get_running_loop()), name
    return _semaphores.setdefault(key, asyncio.Semaphore(size))


async def _run(job: object, seconds: float, memory: int) -> object:
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "panelist.core.files.child", str(seconds), str(memory)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            # It is a copy, because another thread may change the live one while the child starts.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
    except OSError as error:
        raise TooHeavy(f"No reader could be started ({error.strerror}). Try again.") from None
    try:
        async with asyncio.timeout(seconds):
            output, _ = await child.communicate(pickle.dumps(job))
    except TimeoutError:
        raise TooHeavy(f"It takes too long (over {seconds:g} s). Try a smaller part.") from None
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
    if child.returncode:
        raise TooHeavy("It needs too much memory, or it is damaged. Try a smaller part.")
    result = pickle.loads(output)
    if isinstance(result, Exception):
        raise result
    return result
