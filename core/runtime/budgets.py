"""Daily budgets. A call's worst case is reserved before it starts, so parallel turns cannot
overspend together; the difference is given back when it ends."""

from dataclasses import dataclass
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
    """For models with no known price."""
    dollars_key: str
    tokens_key: str = ""
    """Where the owner sets each."""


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
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.6f}".rstrip("0")


def today() -> int:
    return now() // DAY


def budgets_for(
    limits: Limits, room: Room, person: str, own_dollars: float | None, agent: Agent | None = None
) -> list[Budget]:
    """A channel and its threads share one budget, or a new thread would be a fresh allowance."""
    budgets = [
        Budget(
            f"person:{room.platform}:{person}", "one person",
            limits.person_dollars, limits.person_tokens,
            "limits.person_dollars", "limits.person_tokens",
        ),
        Budget(
            f"room:{room.top.key}", "this room",
            limits.room_dollars if own_dollars is None else own_dollars, limits.room_tokens,
            "limits.room_dollars" if own_dollars is None else "/panel budget", "limits.room_tokens",
        ),
        Budget(
            "total", "the whole installation",
            limits.total_dollars, limits.total_tokens,
            "limits.total_dollars", "limits.total_tokens",
        ),
    ]  # fmt: skip
    if agent and agent.daily_dollars is not None:
        scope = f"agent:{agent.name}"
        budgets.append(Budget(scope, agent.name, agent.daily_dollars, inf, "daily_dollars"))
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
    """Call it in a transaction, which `OverBudget` rolls back. After a crash the reservation
    stays spent, as the call may well have been billed."""
    held = Reservation(today(), [budget.scope for budget in budgets], amount)
    totals = await store.spend.add(held.day, held.scopes, amount)
    for budget in budgets:
        total = totals[budget.scope]
        if amount.micros and total.micros > budget.dollars * 1e6:
            raise OverBudget(budget, priced=True)
        if amount.unpriced_tokens and total.unpriced_tokens > budget.tokens:
            raise OverBudget(budget, priced=False)
    return held
