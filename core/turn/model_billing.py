"""Reserves what a task's model call may cost, and books what it did cost."""

import json
import logging
from dataclasses import dataclass, replace
from math import ceil

from panelist.core.events import Listeners, ModelCalled, Spent
from panelist.core.models.routes import Route
from panelist.core.models.types import Usage
from panelist.core.runtime.budgets import budgets_for, reserve, usage_entry
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.payers import Settle, Sponsor
from panelist.core.store.requests import KeptRequest
from panelist.core.store.rooms import RoomState
from panelist.core.store.spend import Amount
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.turns import UNPRICED
from panelist.core.support.errors import StoreError, describe_error
from panelist.core.support.secrets import storable
from panelist.core.team import Agent, Limits

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Bill:
    """What the calls of one turn have cost."""

    turn: str = ""
    """Empty for calls that are not a turn."""
    model: str = ""
    tokens: int = 0
    micros: int = 0

    def add(self, model: str, amount: Amount) -> None:
        self.model = model
        self.tokens += amount.tokens
        unpriced = amount.unpriced_tokens or self.micros == UNPRICED
        self.micros = UNPRICED if unpriced else self.micros + amount.micros


def amount_of(usage: Usage, dollars: float | None) -> Amount:
    total = usage.prompt_tokens + usage.reply_tokens
    if dollars is None:
        return Amount(tokens=total, unpriced_tokens=total)
    # Rounding first keeps a float's error from adding a millionth.
    return Amount(tokens=total, micros=ceil(round(dollars * 1e6, 3)))


def worst_case(route: Route, usage: Usage) -> Amount:
    """Return what to reserve for a call that uses at most this much."""
    amount = amount_of(usage, route.price(usage))
    if amount.unpriced_tokens and route.reports_charges:
        # With no price, the latest charge is the best guess. Any sum lets a spent budget refuse.
        return amount._replace(micros=max(1, ceil((route.learnt.last_charge or 0) * 1e6)))
    return amount


@dataclass(frozen=True, slots=True, kw_only=True)
class Account:
    """The budgets that one task's calls count against."""

    lease: RoomLease
    listeners: Listeners
    sponsor: Sponsor | None
    task: Task
    limits: Limits
    state: RoomState

    async def reserve(self, agent: Agent, worst: Amount, bill: Bill) -> Settle:
        """Reserve the amount, or raise `OverBudget`. Pass the result to `book`."""
        if self.sponsor:
            return await self.sponsor(agent, worst)
        task, store = self.task, self.lease.store
        budgets = budgets_for(
            self.limits,
            task.room,
            task.author,
            self.state.settings.get("budget"),
            agent,
            listening=bool(task.options.get("listening")) and not bill.turn,
        )
        async with self.lease.write():
            reservation = await reserve(store, budgets, worst)

        async def settle(paid: Amount) -> None:
            await reservation.settle(store, paid)

        return settle

    async def book(self, settle: Settle, call: ModelCalled, bill: Bill, *, billed: bool) -> None:
        """Replace the reservation with the call's real cost, and tell the listeners."""
        if not billed:
            call = replace(call, usage=Usage(0, 0), dollars=0)
        paid = amount_of(call.usage, call.dollars)
        if self.sponsor:  # it writes to another store, which must not happen inside a transaction
            await settle(paid)
        try:
            async with self.lease.write():
                if not self.sponsor:
                    await settle(paid)
                if billed:
                    await self.lease.store.usage.add(usage_entry(self.task, call, paid))
                if self.limits.keep_requests_days:
                    await self._keep_request(call)
        except StoreError as error:
            # The reply has been paid for, so it must not be lost with its bookkeeping.
            log.warning("A call stays charged at its worst case: %s", describe_error(error))
        if billed:
            bill.add(call.model, paid)
            dollars = None if call.dollars is None else paid.micros / 1e6
            usage = call.usage
            self.listeners.emit(Spent(call.model, usage.prompt_tokens, usage.reply_tokens, dollars))
        self.listeners.emit(call)

    async def _keep_request(self, call: ModelCalled) -> None:
        store = self.lease.store
        # An erasure stops the task, and its prompt may quote what was erased.
        task = await store.tasks.get(call.task)
        if task is None or task.stopped or not call.completion.sent:
            return
        kept = KeptRequest(
            id=new_id(),
            turn=call.turn,
            task=call.task,
            channel=call.room.top.key,
            agent=call.agent,
            model=call.model,
            body=storable(json.dumps(call.completion.sent, ensure_ascii=False)),
            created_at=call.started_at,
        )
        await store.requests.add(kept)
