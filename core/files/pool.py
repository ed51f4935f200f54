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
_MAX_MEMORY = 640 * 2**20
# While those children are busy, one more takes the jobs that turn out to be light.
_LIGHT_SECONDS = 3
_LIGHT_MEMORY = 160 * 2**20

# An entry lasts while someone holds or awaits it. Each event loop has its own.
_semaphores: WeakValueDictionary[tuple[int, str], asyncio.Semaphore] = WeakValueDictionary()


async def run_in_child(
    function: Callable[..., T], *arguments: Any, channel: str, seconds: float | None = None
) -> T:
    """Call a module-level function in a new process, and return its result.

    A `PanelistError` that it raises is raised here, and passing a limit raises `TooHeavy`.
    Cancelling kills the process. Each channel runs one job at a time, so channels take turns.
    The function may be started twice, so it must have no side effects.
    """
    async with _semaphore(f"channel {channel}", 1):
        output = await _run_in_turn(pickle.dumps((function, arguments)), seconds or MAX_SECONDS)
    result = pickle.loads(output)
    if isinstance(result, Exception):
        raise result
    return cast(T, result)


def _semaphore(name: str, size: int) -> asyncio.Semaphore:
    key = id(asyncio.get_running_loop()), name
    return _semaphores.setdefault(key, asyncio.Semaphore(size))


async def _run_in_turn(job: bytes, seconds: float) -> bytes:
    children = _semaphore("children", MAX_CHILDREN)
    if children.locked():
        async with _semaphore("light child", 1):
            if children.locked():
                # A job that fails under tight limits is run again, so every failure is ignored.
                with suppress(TooHeavy):
                    output = await _run(job, min(seconds, _LIGHT_SECONDS), _LIGHT_MEMORY)
                    if not isinstance(pickle.loads(output), Exception):
                        return output
    async with children:
        return await _run(job, seconds, _MAX_MEMORY)


async def _run(job: bytes, seconds: float, memory: int) -> bytes:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "panelist.core.files.child", str(seconds), str(memory)),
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
