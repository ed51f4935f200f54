"""Decides which thread and event loop each piece of a chat runs on.

Every engine runs on one background loop, so a chat can be used from any thread and any loop,
blocking or not. The caller's functions never run on that loop, because one of them may block
while it waits for another chat.
"""

import asyncio
import contextvars
import inspect
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial, update_wrapper
from queue import SimpleQueue
from typing import Any, TypeVar

from panelist.core.runtime.payers import current_payer
from panelist.core.support.errors import ConfigError, describe_error
from panelist.core.support.owner_code import call

log = logging.getLogger(__name__)

T = TypeVar("T")
Loop = asyncio.AbstractEventLoop
Job = Callable[[], object]


class _Loops:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start with no loops. A forked child must, because it has none of its parent's threads."""
        self._lock = threading.Lock()
        self._engines: Loop | None = None
        self.spare: list[Loop] = []

    @property
    def started(self) -> bool:
        return self._engines is not None

    def engines(self) -> Loop:
        if self._engines is None:
            with self._lock:
                self._engines = self._engines or _start_loop("panelist-engines")
        return self._engines


def _start_loop(name: str) -> Loop:
    """Run a loop on a daemon thread. Its own threads are then daemons too, so none delays exit."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop


_loops = _Loops()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loops.forget)


def engines_started() -> bool:
    return _loops.started


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start `work` on the engines' loop."""
    return asyncio.run_coroutine_threadsafe(work, _loops.engines())


def blocking(work: Coroutine[Any, Any, T], jobs: SimpleQueue[Job | None] | None = None) -> T:
    """Wait for the result of `work`, and run `jobs` on this thread meanwhile. Ctrl-C cancels it."""
    if _on_payers_loop():
        work.close()
        raise ConfigError(
            "a sync form in an async function would block the gateway; "
            "await the async form, such as arun, or make the function sync"
        )
    waiting = jobs or SimpleQueue()
    future = submit(work)
    future.add_done_callback(lambda _: waiting.put(None))
    try:
        while job := waiting.get():
            job()
        return future.result()
    finally:
        future.cancel()


def _on_payers_loop() -> bool:
    """Whether this code runs on the loop of a gateway that called one of the owner's functions."""
    payer = current_payer.get()
    try:
        return payer is not None and payer.loop is asyncio.get_running_loop()
    except RuntimeError:  # No loop is running on this thread.
        return False


class Caller:
    """The code that waits for a discussion. Its functions run on its loop and in its context."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self._own_loop = None if loop is _loops.engines() else loop
        self._borrowed_loop: Loop | None = None
        self._has_left = False
        self.payer = current_payer.get()
        self._context = contextvars.copy_context()

    def leave(self) -> None:
        self._has_left = True
        if self._borrowed_loop:
            _loops.spare.append(self._borrowed_loop)

    async def call(self, function: Callable[[], Any]) -> Any:
        context = self._context.copy()
        if inspect.iscoroutinefunction(function):
            result = function()
        else:
            # The list stops `call` from awaiting the function's result on this loop.
            [result] = await call(lambda: [context.run(function)])
        if not inspect.isawaitable(result):
            return result
        running = context.run(
            asyncio.run_coroutine_threadsafe, _catch_system_exit(result), self._loop()
        )
        return await asyncio.wrap_future(running)

    def _loop(self) -> Loop:
        """Return the caller's loop, or borrow a spare one if the caller is blocking.

        The loop that was returned last is borrowed first. An async function that keeps an HTTP
        client from one run to the next therefore stays on that client's loop.
        """
        if self._own_loop and self._own_loop.is_running():
            return self._own_loop
        if self._borrowed_loop is None:
            self._borrowed_loop = (
                _loops.spare.pop() if _loops.spare else _start_loop("panelist-functions")
            )
            if self._has_left:  # A consult in the background has outlived the call.
                _loops.spare.append(self._borrowed_loop)
        return self._borrowed_loop


async def _catch_system_exit(result: Awaitable[T]) -> T:
    try:
        return await result
    except SystemExit as error:  # It would otherwise stop the loop.
        raise RuntimeError(repr(error)) from None


class Relay:
    """Runs one chat's functions through its latest `Caller`."""

    caller: Caller

    def wrap(self, function: Callable[..., Any], role: str = "") -> Callable[..., Any]:
        """Return an async function that calls `function` through the caller.

        With a `role`, a failure is also logged. Otherwise only `/panel why` would report it.
        """

        async def relayed(*args: Any, **kwargs: Any) -> Any:
            try:
                return await self.caller.call(partial(function, *args, **kwargs))
            except BaseException as error:
                if role and isinstance(error, Exception):
                    log.warning(
                        "The %s failed, so the next agent speaks: %s", role, describe_error(error)
                    )
                # The engine's own cancellation passes through. Anything else is a failed call.
                task = asyncio.current_task()
                if isinstance(error, Exception | GeneratorExit) or (task and task.cancelling()):
                    raise
                raise RuntimeError(f"it was cut off by {type(error).__name__}") from None

        # A tool is described to the model by its name, its docstring and its signature.
        update_wrapper(relayed, function, assigned=(), updated=())
        relayed.__name__, relayed.__doc__ = function_name(function), inspect.getdoc(bare(function))
        return relayed


def bare(function: Any) -> Any:
    """Return the function inside a `partial`."""
    return function.func if isinstance(function, partial) else function


def function_name(function: Any) -> str:
    with suppress(AttributeError):
        return str(function.__name__)
    return str(getattr(bare(function), "__name__", type(bare(function)).__name__))
