"""How a room's discussions tell its sender that there is something to show."""

from collections.abc import Callable

from panelist.core.chat.controls import Button
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.notices import add_notice
from panelist.core.store.tasks import Task
from panelist.core.support.concurrency import Signal


class OutboxFeed:
    def __init__(self, lease: RoomLease) -> None:
        self._lease = lease
        self.changed = Signal()
        """Fires when the store may hold a new turn for the sender."""
        self.on_question: Callable[[], None] = lambda: None
        """It is called when a notice asks a person to press a button."""
        self.drafts: dict[str, Callable[[], str]] = {}
        """For each turn that is being written, a function that returns its text so far."""

    async def notice(
        self, task: Task | None, text: str, buttons: tuple[Button, ...] = (), notice_id: str = ""
    ) -> None:
        """Queue a message from the app, in the place where the task is answered."""
        store = self._lease.store
        async with self._lease.write():
            await add_notice(store, self._lease.room, text, task, buttons, notice_id)
            store.db.after_commit(self.changed.fire)
            if buttons:
                store.db.after_commit(self.on_question)
