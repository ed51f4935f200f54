"""One chat's store and engine: opened at first use, closed when it is dropped or at exit."""

import asyncio
import atexit
import os
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TypeVar

from panelist.adapters.python.local import LocalEngine, PythonAdapter
from panelist.adapters.python.saved import forget, open_saved, remove
from panelist.adapters.python.threads import Caller, submit
from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.team import Team

T = TypeVar("T")
Work = Callable[[LocalEngine], Awaitable[T]]

_EXIT_SECONDS = 6


class _Holdings:
    """What must be closed. An agent's function may refer to its own chat, so the engine is held
    weakly: an idle one is plain garbage, unless it has MCP servers to stop."""

    def __init__(self, store: Store, path: Path | None) -> None:
        self.store = store
        self.path = path
        self.process = os.getpid()
        self.engine: Callable[[], LocalEngine | None] = lambda: None
        self._closed: Future[None] | None = None
        _held.add(self)

    @property
    def usable(self) -> bool:
        return self._closed is None and self.process == os.getpid()

    def release(self) -> Future[None]:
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
            _held.discard(self)


_held: set[_Holdings] = set()
_file_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


@atexit.register
def _release_all() -> None:
    wait([held.release() for held in tuple(_held) if held.process == os.getpid()], _EXIT_SECONDS)


class Session:
    def __init__(self, path: Path | None = None, name: str = "chat") -> None:
        self._path = path
        self._room = Room(PythonAdapter.platform, "", name)
        self._holdings: _Holdings | None = None
        self._opening: asyncio.Task[None] | None = None
        self._engine: LocalEngine | None = None
        # Two engines in one room would both run its task.
        self._lock = _file_locks.setdefault(path, asyncio.Lock()) if path else asyncio.Lock()

    async def run(self, team: Team, work: Work[T]) -> T:
        """Do `work` on the engines' loop, once earlier calls are done."""
        return await asyncio.wrap_future(submit(self._run(team, work, Caller())))

    async def open(self) -> None:
        await asyncio.wrap_future(submit(self._holding()))

    async def erase(self, team: Team) -> None:
        await asyncio.wrap_future(submit(self._erase(team)))

    async def _run(self, team: Team, work: Work[T], caller: Caller) -> T:
        async with self._lock:
            holdings = await self._holding()
            if self._engine is None:
                opening = LocalEngine(holdings.store, team, self._room)
                holdings.engine = weakref.ref(opening)
                await opening.open()
                self._engine = opening
            engine = self._engine
            if team.mcp:
                holdings.engine = lambda: engine
            await engine.adopt(team)
            engine.relay.caller = caller
            engine.charge(caller.payer)
            try:
                return await work(engine)
            finally:
                caller.leave()

    async def _holding(self) -> _Holdings:
        if not (self._holdings and self._holdings.usable):
            # Shielded, because a store that is abandoned while it opens would keep its thread.
            self._opening = self._opening or asyncio.create_task(self._open_store())
            await asyncio.shield(self._opening)
        assert self._holdings
        return self._holdings

    async def _open_store(self) -> None:
        try:
            store = await (open_saved(self._path) if self._path else Store.open(":memory:"))
        finally:
            self._opening = None
        self._holdings, self._engine = _Holdings(store, self._path), None
        weakref.finalize(self, self._holdings.release).atexit = False

    async def _erase(self, team: Team) -> None:
        async with self._lock:
            path = self._path
            if not (path.exists() if path else self._holdings):
                return
            holdings = await self._holding()
            if self._engine:
                await self._engine.close(grace=0)
            emptied = path and await forget(holdings.store, self._room, team.shared_files)
            # Another agency that kept a removed file open would write to nowhere.
            for held in [h for h in _held if h.path == path] if emptied else [holdings]:
                await asyncio.wrap_future(held.release())
            if path and emptied:
                remove(path)


async def run_once(team: Team, work: Work[T]) -> T:
    """Do `work` in a room of its own, which is gone afterwards."""
    return await Session().run(team, work)
