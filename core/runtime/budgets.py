"""Daily budgets.

A call's worst case is reserved before it starts, so that parallel turns cannot overspend
together. The difference is given back when the call ends.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from math import inf

from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.store.spend import Amount
from panelist.core.support.clock import DAY, now
from panelist.core.support.errors import PanelistError
from panelist.core.team import Agent, Limits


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


class OverBudget(PanelistError):
    def __init__(self, budget: Budget, priced: bool) -> None:
        cap = dollars(budget.dollars) if priced else f"{budget.tokens:,.0f} tokens"
        key = budget.dollars_key if priced else budget.tokens_key
        super().__init__(
            f"the daily budget for {budget.label} ({cap}, {key}) has too little left; "
            "it resets at 00:00 UTC"
        )
        self.everyone = not budget.scope.startswith("agent:")
        """Whether the other agents would be refused too."""


def dollars(amount: float) -> str:
    """Format money in cents or, below ten cents, to two significant digits."""
    if amount >= 0.1 or amount <= 0:
        return f"${amount:,.2f}"
    whole, _, fraction = f"{float(f'{amount:.2g}'):.8f}".partition(".")
    return f"${whole}.{fraction.rstrip('0').ljust(2, '0')}"


def today() -> int:
    """Return the days since 1970, in UTC."""
    return now() // DAY


def first_day_of_month() -> int:
    day = today()
    return day - (date(1970, 1, 1) + timedelta(days=day)).day + 1


def budgets_for(
    limits: Limits, room: Room, person: str, own_dollars: float | None, agent: Agent | None = None
) -> list[Budget]:
    """Return the budgets that a call counts against. `own_dollars` is set by `/panel budget`.

    A channel and its threads share one budget. Otherwise a new thread would be a new allowance.
    """
    budgets = [
        Budget(
            scope=f"person:{room.platform}:{person}",
            label="one person",
            dollars=limits.person_dollars,
            tokens=limits.person_tokens,
            dollars_key="limits.person_dollars",
            tokens_key="limits.person_tokens",
        ),
        Budget(
            scope=f"room:{room.top.key}",
            label="this room",
            dollars=limits.room_dollars if own_dollars is None else own_dollars,
            tokens=limits.room_tokens,
            dollars_key="limits.room_dollars" if own_dollars is None else "/panel budget",
            tokens_key="limits.room_tokens",
        ),
        Budget(
            scope="total",
            label="the whole installation",
            dollars=limits.total_dollars,
            tokens=limits.total_tokens,
            dollars_key="limits.total_dollars",
            tokens_key="limits.total_tokens",
        ),
    ]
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
    held = Reservation(today(), [budget.scope for budget in budgets], amount)
    totals = await store.spend.add(held.day, held.scopes, amount)
    for budget in budgets:
        total = totals[budget.scope]
        if amount.micros and total.micros > budget.dollars * 1e6:
            raise OverBudget(budget, priced=True)
        if amount.unpriced_tokens and total.unpriced_tokens > budget.tokens:
            raise OverBudget(budget, priced=False)
    return held
