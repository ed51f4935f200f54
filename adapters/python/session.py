"""Opens a chat's store and engine at first use. They close when the chat is dropped, or at exit."""

import asyncio
import atexit
import os
import weakref
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TypeVar

from panelist.adapters.python.local import LocalEngine, PythonAdapter, close_shared_models
from panelist.adapters.python.saved import can_remove_file, erase_agency, open_saved
from panelist.adapters.python.threads import Caller, engines_started, submit
from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.store.connecting import remove_sqlite_file
from panelist.core.team import Team

T = TypeVar("T")
Work = Callable[[LocalEngine], Awaitable[T]]

_EXIT_SECONDS = 6


class _Resources:
    """The store and the engine that a session must close.

    An agent's function may refer to its own chat, so a strong reference to the engine would keep
    the chat alive for ever. The reference is weak unless the engine has MCP servers to stop.
    """

    def __init__(self, store: Store, path: Path | None) -> None:
        self.store = store
        self.path = path
        self.process = os.getpid()
        self.engine: Callable[[], LocalEngine | None] = lambda: None
        self._closed: Future[None] | None = None
        _open_resources.add(self)

    @property
    def usable(self) -> bool:
        return self._closed is None and self.process == os.getpid()

    def release(self) -> Future[None]:
        """Start closing, once. The future is done when everything is closed."""
        self._closed = self._closed or submit(self._close())
        return self._closed

    async def _close(self) -> None:
        if self.process != os.getpid():
            return
        try:
            if engine := self.engine():
                await engine.close(grace=0)
        finally:
            await self.store.close()
            self.engine = lambda: None
            _open_resources.discard(self)


_open_resources: set[_Resources] = set()
_file_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


@atexit.register
def _release_all() -> None:
    closing = [held.release() for held in tuple(_open_resources) if held.process == os.getpid()]
    wait(closing, _EXIT_SECONDS)
    if engines_started():
        wait([submit(close_shared_models())], _EXIT_SECONDS)


class Session:
    """Runs one chat's calls, one at a time. Without a `path`, the history is kept in memory."""

    def __init__(self, path: Path | None = None, name: str = "chat") -> None:
        self._path = path
        self._room = Room(PythonAdapter.platform, "", name)
        self._resources: _Resources | None = None
        self._opening: asyncio.Task[None] | None = None
        self._engine: LocalEngine | None = None
        # Sessions on one file share a lock, because two engines in a room would both run its task.
        self._lock = _file_locks.setdefault(path, asyncio.Lock()) if path else asyncio.Lock()

    @property
    def files(self) -> Sequence[Path]:
        return self._engine.saved_files if self._engine else ()

    async def run(self, team: Team, work: Work[T]) -> T:
        """Do `work` on the engines' loop, once earlier calls are done."""
        return await asyncio.wrap_future(submit(self._run(team, work, Caller())))

    async def open(self) -> None:
        await asyncio.wrap_future(submit(self._ensure_open()))

    async def erase(self, team: Team) -> None:
        await asyncio.wrap_future(submit(self._erase(team)))

    async def _run(self, team: Team, work: Work[T], caller: Caller) -> T:
        async with self._lock:
            resources = await self._ensure_open()
            if self._engine is None:
                opening = LocalEngine(resources.store, team, self._room)
                resources.engine = weakref.ref(opening)
                await opening.open()
                self._engine = opening
            engine = self._engine
            if team.mcp:
                resources.engine = lambda: engine
            await engine.adopt(team)
            engine.relay.caller = caller
            engine.charge(caller.payer)
            try:
                return await work(engine)
            finally:
                caller.leave()

    async def _ensure_open(self) -> _Resources:
        if not (self._resources and self._resources.usable):
            # Opening is shielded, because a store that is abandoned halfway would leak its thread.
            self._opening = self._opening or asyncio.create_task(self._open_store())
            await asyncio.shield(self._opening)
        assert self._resources
        return self._resources

    async def _open_store(self) -> None:
        try:
            store = await (open_saved(self._path) if self._path else Store.open(":memory:"))
        finally:
            self._opening = None
        self._resources, self._engine = _Resources(store, self._path), None
        weakref.finalize(self, self._resources.release).atexit = False

    async def _erase(self, team: Team) -> None:
        async with self._lock:
            path = self._path
            if not (path.exists() if path else self._resources):
                return
            resources = await self._ensure_open()
            if self._engine:
                await self._engine.close(grace=0)
            if path and await can_remove_file(resources.store, self._room):
                # Any agency that kept the removed file open would lose what it writes.
                for held in [held for held in _open_resources if held.path == path]:
                    await asyncio.wrap_future(held.release())
                remove_sqlite_file(path)
                return
            if path:
                await erase_agency(resources.store, self._room, team.shared_files)
            await asyncio.wrap_future(resources.release())


async def run_once(team: Team, work: Work[T]) -> T:
    """Do `work` in a new room, which is discarded afterwards."""
    return await Session().run(team, work)
