"""Daily and monthly budgets.

A call's worst case is reserved before it starts, so that parallel turns cannot overspend
together. The difference is given back when the call ends.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from math import inf, isinf

from panelist.core.chat.messages import Room
from panelist.core.events import ModelCalled
from panelist.core.store import Store
from panelist.core.store.spend import Amount
from panelist.core.store.tasks import Task
from panelist.core.store.usage import UsageEntry
from panelist.core.support.clock import DAY, now
from panelist.core.support.errors import PanelistError
from panelist.core.team import Agent, Limits

TOTAL = "total"
"""The scope of the whole installation."""
_SET_IN_CHAT = "/panel budget"
# The team file starts these tasks, so no person pays for them.
_NOT_PEOPLE = ("schedule:", "trigger:")


@dataclass(frozen=True, slots=True)
class Budget:
    scope: str
    label: str
    dollars: float
    tokens: float
    """The cap for models with no known price."""
    dollars_key: str
    tokens_key: str = ""
    """The two keys name the settings where the owner sets each cap."""
    monthly: bool = False


class OverBudget(PanelistError):
    def __init__(self, budget: Budget, priced: bool) -> None:
        cap = dollars(budget.dollars) if priced else f"{budget.tokens:,.0f} tokens"
        key = budget.dollars_key if priced else budget.tokens_key
        period = "monthly" if budget.monthly else "daily"
        resets = "on the 1st at 00:00 UTC" if budget.monthly else "at 00:00 UTC"
        super().__init__(
            f"the {period} budget for {budget.label} ({cap}, {key}) has too little left; "
            f"it resets {resets}"
        )
        self.everyone = not budget.scope.startswith("agent:")
        """Whether the other agents would be refused too."""


def dollars(amount: float) -> str:
    """Format money in cents or, below ten cents, to two significant digits."""
    if amount >= 0.1 or amount <= 0:
        return f"${amount:,.2f}"
    rounded = float(f"{amount:.2g}")
    whole, _, fraction = f"{rounded:.8f}".partition(".")
    return f"${whole}.{fraction.rstrip('0').ljust(2, '0')}"


def today() -> int:
    """Return the days since 1970, in UTC."""
    return now() // DAY


def date_of(day: int) -> date:
    return date(1970, 1, 1) + timedelta(days=day)


def first_day_of_month() -> int:
    day = today()
    return day - date_of(day).day + 1


async def spent_this_month(store: Store) -> Amount:
    return await store.spend.between(first_day_of_month(), today(), TOTAL)


def budgets_for(
    limits: Limits,
    room: Room,
    person: str,
    own_dollars: float | None,
    agent: Agent | None = None,
    *,
    listening: bool = False,
) -> list[Budget]:
    """Return the budgets that a call counts against. `own_dollars` is set by `/panel budget`.

    A `listening` call decides whether to answer at all, so the channel pays and not the person.
    """
    budgets = []
    if listening:
        budgets.append(_in_limits(limits, "listening", f"listening:{room.top.key}", "listening"))
    elif not person.startswith(_NOT_PEOPLE):
        budgets.append(person_budget(limits, room, person))
    budgets += [room_budget(limits, room, own_dollars), total_budget(limits)]
    if not isinf(limits.monthly_dollars):
        month = Budget(
            scope=TOTAL,
            label="the whole installation",
            dollars=limits.monthly_dollars,
            tokens=inf,
            dollars_key="limits.monthly_dollars",
            monthly=True,
        )
        budgets.insert(0, month)
    if agent and agent.daily_dollars is not None:
        own = Budget(
            scope=f"agent:{agent.name}",
            label=agent.name,
            dollars=agent.daily_dollars,
            tokens=inf,
            dollars_key="daily_dollars",
        )
        budgets.append(own)
    return budgets


def person_budget(limits: Limits, room: Room, person: str) -> Budget:
    return _in_limits(limits, "person", f"person:{room.platform}:{person}", "one person")


def room_budget(limits: Limits, room: Room, own_dollars: float | None) -> Budget:
    """A channel and its threads share one budget. Otherwise a thread would be a new allowance."""
    budget = _in_limits(limits, "room", f"room:{room.top.key}", "this room")
    if own_dollars is None:
        return budget
    return replace(budget, dollars=own_dollars, dollars_key=_SET_IN_CHAT)


def total_budget(limits: Limits) -> Budget:
    return _in_limits(limits, "total", TOTAL, "the whole installation")


def _in_limits(limits: Limits, prefix: str, scope: str, label: str) -> Budget:
    return Budget(
        scope=scope,
        label=label,
        dollars=getattr(limits, f"{prefix}_dollars"),
        tokens=getattr(limits, f"{prefix}_tokens"),
        dollars_key=f"limits.{prefix}_dollars",
        tokens_key=f"limits.{prefix}_tokens",
    )


@dataclass(frozen=True, slots=True)
class Reservation:
    day: int
    scopes: list[str]
    amount: Amount

    async def settle(self, store: Store, actual: Amount) -> None:
        change = Amount(*(paid - held for paid, held in zip(actual, self.amount, strict=True)))
        await store.spend.add(self.day, self.scopes, change)


async def reserve(store: Store, budgets: list[Budget], amount: Amount) -> Reservation:
    """Book the amount, or raise `OverBudget`. Call this in a transaction, so that it rolls back.

    After a crash the reservation stays spent, as the call may well have been billed.
    """
    held = Reservation(today(), list({budget.scope for budget in budgets}), amount)
    totals = await store.spend.add(held.day, held.scopes, amount)
    for budget in budgets:
        total = await spent_this_month(store) if budget.monthly else totals[budget.scope]
        # An admin who sets a channel's budget to nothing wants no calls, whatever they cost.
        switched_off = budget.dollars == 0 and budget.dollars_key == _SET_IN_CHAT
        if switched_off or (amount.micros and total.micros > budget.dollars * 1e6):
            raise OverBudget(budget, priced=True)
        if amount.unpriced_tokens and total.unpriced_tokens > budget.tokens:
            raise OverBudget(budget, priced=False)
    return held


def usage_entry(task: Task, call: ModelCalled, paid: Amount) -> UsageEntry:
    """Return the ledger's entry for a call that the task pays for."""
    return UsageEntry(
        day=call.started_at // DAY,
        channel=task.room.top.key,
        person=f"{task.room.platform}:{task.author}",
        agent=call.agent,
        model=call.model,
        prompt_tokens=call.usage.prompt_tokens,
        reply_tokens=call.usage.reply_tokens,
        unpriced_tokens=paid.unpriced_tokens,
        micros=paid.micros,
    )
