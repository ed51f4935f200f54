"""When a chat runs inside a gateway's discussion, this charges its model calls to that task."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextvars import Context
from functools import partial
from typing import Any, TypeVar

from panelist.core.events import Event, ModelCalled, Spent
from panelist.core.runtime.budgets import OverBudget, Reservation, budgets_for, reserve, usage_entry
from panelist.core.runtime.payers import Payer
from panelist.core.store.spend import Amount
from panelist.core.support.errors import PanelistError, StoreError, describe_error
from panelist.core.team import Agent
from panelist.core.turn.model_billing import amount_of

log = logging.getLogger(__name__)

T = TypeVar("T")

# A gateway that is shutting down may never record the real cost. The reservation then stands.
_SETTLE_SECONDS = 5


class Billing:
    """The chat runs on the engines' loop, so all work on the payer's store is sent to its loop."""

    def __init__(self, payer: Payer) -> None:
        self._payer = payer
        self._store = payer.store
        self.refusal: OverBudget | None = None
        """Set once a budget has run out for every agent."""

    async def reserve(self, agent: Agent, worst: Amount) -> Callable[[Amount], Awaitable[None]]:
        """Reserve a call's worst-case cost, and return the function that records its real cost."""
        try:
            held = await asyncio.wrap_future(self._on_payers_loop(self._reserve(agent, worst)))
        except OverBudget as error:
            if error.everyone:
                self.refusal = error
            raise
        except StoreError as error:
            # The chat would mistake a `StoreError` for a failure of its own store.
            raise PanelistError(f"the budgets could not be checked ({error})") from None
        return partial(self._settle, held)

    def forward_spending(self, event: Event) -> None:
        """Have the gateway count these calls in its metrics and in its ledger of usage."""
        if self._payer.loop.is_closed():
            return
        if isinstance(event, Spent):
            self._payer.loop.call_soon_threadsafe(self._payer.listeners.emit, event)
        elif isinstance(event, ModelCalled) and event.usage.prompt_tokens:
            self._on_payers_loop(self._add_to_ledger(event))

    async def _settle(self, held: Reservation, paid: Amount) -> None:
        if not self._payer.loop.is_closed():
            # `asyncio.wait` lets the recording finish even if this task is cancelled.
            recording = asyncio.wrap_future(self._on_payers_loop(self._record(held, paid)))
            await asyncio.wait([recording], timeout=_SETTLE_SECONDS)

    def _on_payers_loop(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return Context().run(asyncio.run_coroutine_threadsafe, work, self._payer.loop)

    async def _reserve(self, agent: Agent, worst: Amount) -> Reservation:
        store, task = self._store, self._payer.task
        async with store.db.transaction(task.room.top.key):
            # A sync function cannot be cancelled, so its chat may outlive a stopped task.
            stored = await store.tasks.get(task.id)
            if stored is None or stored.stopped:
                raise PanelistError("it was stopped")
            own = (await store.rooms.get(task.room)).settings.get("budget")
            limits = self._payer.rosters.team.limits
            return await reserve(
                store, budgets_for(limits, task.room, task.author, own, agent), worst
            )

    async def _record(self, held: Reservation, paid: Amount) -> None:
        store, task = self._store, self._payer.task
        try:
            async with store.db.transaction(task.room.top.key):
                await held.settle(store, paid)
                await store.tasks.add_cost(task, paid.tokens, paid.micros)
        except StoreError as error:
            log.warning("A call stays charged at its worst case: %s", describe_error(error))

    async def _add_to_ledger(self, call: ModelCalled) -> None:
        store, task = self._store, self._payer.task
        try:
            async with store.db.transaction(task.room.top.key):
                await store.usage.add(usage_entry(task, call, amount_of(call.usage, call.dollars)))
        except StoreError as error:
            log.warning("A call is missing from the usage report: %s", describe_error(error))
