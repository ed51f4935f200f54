"""Tells the admins, once each, when most of the month's budget has been spent."""

import logging
from collections.abc import Mapping
from functools import partial
from math import isinf

from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Person
from panelist.core.events import DiscussionEnded, Event
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.budgets import dollars, first_day_of_month, spent_this_month
from panelist.core.runtime.rosters import Rosters
from panelist.core.store import Store
from panelist.core.store.tasks import Task
from panelist.core.support.errors import describe_error

log = logging.getLogger(__name__)

_SHARE = 0.8


class BudgetWarning:
    """A listener. It looks after each discussion, when that discussion's calls are settled."""

    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        adapters: Mapping[str, Adapter],
        background: BackgroundCalls,
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._adapters = adapters
        self._background = background
        self._logged_month = 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, DiscussionEnded):
            cap = self._rosters.team.limits.monthly_dollars
            if cap and not isinf(cap):
                self._background.send("monthly budget", partial(self._look, event.task, cap))

    async def _look(self, task_id: str, cap: float) -> None:
        # Calls in flight count at their worst case, so the ledger has the real sum.
        month = first_day_of_month()
        if (await spent_this_month(self._store)).micros < _SHARE * cap * 1e6:
            return
        [booked] = await self._store.usage.totals([], month, month + 30)
        task = await self._store.tasks.get(task_id)
        if booked.micros < _SHARE * cap * 1e6 or task is None:
            return
        text = (
            f"{_SHARE:.0%} of this month's budget of {dollars(cap)} has been spent. When all of it "
            "is, the agents stop until the 1st. `/panel usage month` shows where it went, and "
            "`limits.monthly_dollars` in the team file sets it."
        )
        if self._logged_month != month:
            self._logged_month = month
            log.warning("%s", text)
        # Raising the budget earns another warning.
        await self._tell_admins(task, text, occasion=f"{month} {cap}")

    async def _tell_admins(self, task: Task, text: str, occasion: str) -> None:
        adapter, access = self._adapters[task.room.platform], self._rosters.team.access
        # No platform lists its admins cheaply, so those are told when they next ask.
        # Whoever uses the terminal or the browser is the owner.
        listed = () if adapter.local else access.admins
        for person_id in dict.fromkeys((*listed, task.author)):
            key = f"monthly-warning:{task.room.platform}:{person_id}"
            if await self._store.key_values.get(key) == occasion:
                continue
            try:
                person = await adapter.refresh_person(task.room, Person(person_id, person_id))
                if person and (adapter.local or access.is_admin(person)):
                    reply = CommandReply(text)
                    await adapter.whisper(task.reply_room, person, reply, task.platform_message)
                    await self._store.key_values.set(key, occasion)
            except Exception as error:  # such as an admin who is not in this channel
                log.info("An admin could not be told of the budget: %s", describe_error(error))
