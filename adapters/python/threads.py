"""Where things run.

Every engine runs on one background loop, so a chat can be used from any thread and any loop,
blocking or not. The caller's functions never run there: one of them may block on another chat.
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
        """A forked child has none of its parent's threads."""
        self._lock = threading.Lock()
        self._engines: Loop | None = None
        self.spare: list[Loop] = []

    def engines(self) -> Loop:
        if self._engines is None:
            with self._lock:
                self._engines = self._engines or _start_loop("panelist-engines")
        return self._engines


def _start_loop(name: str) -> Loop:
    """A daemon, as are then the threads that it starts, so none of them holds up the exit."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop


_loops = _Loops()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loops.forget)


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start `work` on the engines' loop."""
    return asyncio.run_coroutine_threadsafe(work, _loops.engines())


def blocking(work: Coroutine[Any, Any, T], jobs: SimpleQueue[Job | None] | None = None) -> T:
    """The result of `work`. This thread runs `jobs` while it waits. Ctrl-C cancels the work."""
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
    with suppress(RuntimeError):
        return (
            paying := current_payer.get()
        ) is not None and paying.loop is asyncio.get_running_loop()
    return False


class Caller:
    """Whoever is waiting for a discussion. Their functions get their loop and their context."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self._own = None if loop is _loops.engines() else loop
        self._lent: Loop | None = None
        self._gone = False
        self.payer = current_payer.get()
        self._context = contextvars.copy_context()

    def leave(self) -> None:
        self._gone = True
        if self._lent:
            _loops.spare.append(self._lent)

    async def call(self, function: Callable[[], Any]) -> Any:
        context = self._context.copy()
        if inspect.iscoroutinefunction(function):
            result = function()
        else:  # boxed, or `call` would await on this loop what the function returns
            [result] = await call(lambda: [context.run(function)])
        if not inspect.isawaitable(result):
            return result
        away = context.run(asyncio.run_coroutine_threadsafe, _tamed(result), self._loop())
        return await asyncio.wrap_future(away)

    def _loop(self) -> Loop:
        """A caller that blocks is lent a loop. The latest one back is the next one lent, so a
        client that an async function keeps from one run to the next stays on its loop."""
        if self._own and self._own.is_running():
            return self._own
        if self._lent is None:
            self._lent = _loops.spare.pop() if _loops.spare else _start_loop("panelist-functions")
            if self._gone:  # a consult in the background has outlived the call
                _loops.spare.append(self._lent)
        return self._lent


async def _tamed(result: Awaitable[T]) -> T:
    try:
        return await result
    except SystemExit as error:  # it would end the loop
        raise RuntimeError(repr(error)) from None


class Relay:
    """Sends one chat's functions to its latest caller."""

    caller: Caller

    def wrap(self, function: Callable[..., Any], role: str = "") -> Callable[..., Any]:
        """With a `role`, a failure is logged: only `/panel why` would tell of it otherwise."""

        async def relayed(*args: Any, **kwargs: Any) -> Any:
            try:
                return await self.caller.call(partial(function, *args, **kwargs))
            except BaseException as error:
                if role and isinstance(error, Exception):
                    log.warning(
                        "The %s failed, so the next agent speaks: %s", role, describe_error(error)
                    )
                # Only the engine's own cancellation may pass for anything but a failed call.
                task = asyncio.current_task()
                if isinstance(error, Exception | GeneratorExit) or (task and task.cancelling()):
                    raise
                raise RuntimeError(f"it was cut off by {type(error).__name__}") from None

        # A tool is described to the model by its name, its docstring and its signature.
        update_wrapper(relayed, function, assigned=(), updated=())
        relayed.__name__, relayed.__doc__ = function_name(function), inspect.getdoc(bare(function))
        return relayed


def bare(function: Any) -> Any:
    return function.func if isinstance(function, partial) else function


def function_name(function: Any) -> str:
    with suppress(AttributeError):
        return str(function.__name__)
    return str(getattr(bare(function), "__name__", type(bare(function)).__name__))
