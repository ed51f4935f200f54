"""Work that belongs to the room and may outlast the discussion that started it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from panelist.core.discussion.room_work import RoomWork
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.support.errors import StoreError
from panelist.core.turn.history import HistoryWindow

log = logging.getLogger(__name__)


class SideWork:
    """The room's running consults, and the renewal of its rolling summary."""

    def __init__(
        self, work: RoomWork, write_consult: Callable[[str], Coroutine[Any, Any, None]]
    ) -> None:
        self._work = work
        self._write_consult = write_consult
        self._summary: asyncio.Task[None] | None = None
        self.consults: dict[str, asyncio.Task[None]] = {}
        self._task_of_consult: dict[str, str] = {}

    @property
    def busy(self) -> bool:
        return bool(self.consults) or self._work.is_running(self._summary)

    def start_consult(self, turn: Turn) -> asyncio.Task[None]:
        if turn.id not in self.consults:
            running = self._work.start(self._write_consult(turn.id))
            self.consults[turn.id] = running
            self._task_of_consult[turn.id] = turn.task
            running.add_done_callback(lambda _: self._forget(turn))
        return self.consults[turn.id]

    def consults_of(self, task: Task) -> list[asyncio.Task[None]]:
        owners = self._task_of_consult
        return [work for turn_id, work in self.consults.items() if owners[turn_id] == task.id]

    def _forget(self, turn: Turn) -> None:
        del self.consults[turn.id], self._task_of_consult[turn.id]

    def summarise_if_due(self, history: HistoryWindow) -> None:
        if history.summary_due and not self._work.is_running(self._summary):
            self._summary = self._work.start(_summarise(history))


async def _summarise(history: HistoryWindow) -> None:
    assert history.summary_due
    try:
        await history.summarise(*history.summary_due)
    except StoreError as error:
        log.warning("The summary will be renewed after a later turn: %s", error)
