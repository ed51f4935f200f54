"""Calls a model for a task, with budgets, a fair share of the slots, retries and fallbacks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from math import ceil

from panelist.core.events import ErrorOccurred, Listeners, Spent
from panelist.core.models.choice import Target, targets
from panelist.core.models.failures import ModelFailure
from panelist.core.models.routes import Models, Route
from panelist.core.models.types import Completion, ModelRequest, OnText, Traits, Usage
from panelist.core.prompts.transcript import size_of, tokens
from panelist.core.runtime.budgets import budgets_for, reserve
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.model_slots import RoomSlots
from panelist.core.runtime.payers import Settle, Sponsor
from panelist.core.store.rooms import RoomState
from panelist.core.store.spend import Amount
from panelist.core.store.tasks import Task
from panelist.core.store.turns import UNPRICED
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import PanelistError
from panelist.core.team import Agent, Team

log = logging.getLogger(__name__)

# However large the window, a longer prompt costs more than it is worth unless the owner asks.
_PROMPT_TOKENS = 48_000
# A small machine reads about forty tokens a second.
_SMALL_PROMPT_TOKENS = 1000
_LEAST_PROMPT_TOKENS = 400
_LONGEST_PAUSE = 30
_ACCEPTED_SIZE_SECONDS = 900

BuildRequest = Callable[[Traits, int], Awaitable[ModelRequest]]
"""Makes a request for a model with these traits, within a number of prompt tokens."""


@dataclass(slots=True)
class Bill:
    """What the calls of one turn have cost."""

    turn: str = ""
    model: str = ""
    tokens: int = 0
    micros: int = 0

    def add(self, model: str, amount: Amount) -> None:
        self.model = model
        self.tokens += amount.tokens
        unpriced = amount.unpriced_tokens or self.micros == UNPRICED
        self.micros = UNPRICED if unpriced else self.micros + amount.micros


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelCaller:
    models: Models
    slots: RoomSlots
    listeners: Listeners
    lease: RoomLease
    sponsor: Sponsor | None
    """If there is one, it pays in place of the task's own budgets."""
    task: Task
    team: Team
    state: RoomState

    async def call(
        self, agent: Agent, build: BuildRequest, bill: Bill, on_text: OnText = lambda text: None
    ) -> Completion:
        """Return the first answer from the agent's model or one of its fallbacks.

        If all of them fail, the first model's failure is raised. `OverBudget` is raised at once.
        """
        failures: list[ModelFailure] = []
        for target in targets(agent, self.team):
            try:
                route = await self._route(target)
                return await self._call_with_retries(agent, route, build, bill, on_text)
            except ModelFailure as failure:
                log.warning("%s could not answer: %s", agent.name, failure)
                failures.append(failure)
        raise failures[0]

    async def side_call(self, agent: Agent, build: Callable[[Traits, int], ModelRequest]) -> str:
        """Make a call that is not a turn, such as the manager's. Its cost goes on the task."""

        async def build_request(traits: Traits, budget: int) -> ModelRequest:
            return build(traits, budget)

        bill = Bill()
        completion = await self.call(agent, build_request, bill)
        async with self.lease.write():
            await self.lease.store.tasks.add_cost(self.task, bill.tokens, max(0, bill.micros))
        return completion.text

    async def _route(self, target: Target) -> Route:
        try:
            return await self.models.route(target)
        except PanelistError as error:
            raise ModelFailure(str(error)) from None

    async def _call_with_retries(
        self, agent: Agent, route: Route, build: BuildRequest, bill: Bill, on_text: OnText
    ) -> Completion:
        accepted_sizes = self.models.accepted_sizes
        budget = _prompt_budget(agent, route.traits)
        accepted, expires = accepted_sizes.get(route.name, (budget, 0.0))
        if time.monotonic() < expires:
            budget = min(budget, accepted)
        first_budget, attempt = budget, 0
        while True:
            request = await build(route.traits, budget)
            size = _size_of(request)
            try:
                completion = await self._call_once(agent, route, request, size, bill, on_text)
            except ModelFailure as failure:
                self.listeners.emit(ErrorOccurred("model", failure.kind == "rate"))
                if _is_overflow(failure, agent, attempt, size) and budget > _LEAST_PROMPT_TOKENS:
                    budget = max(_LEAST_PROMPT_TOKENS, min(budget, size) // 2)
                    continue
                temporary = failure.kind in ("rate", "server", "passing")
                if not temporary or attempt >= agent.retries or failure.wait > _LONGEST_PAUSE:
                    raise
                await asyncio.sleep(failure.wait or backoff(attempt))
                attempt += 1
            else:
                if budget < first_budget:
                    accepted_sizes[route.name] = (budget, time.monotonic() + _ACCEPTED_SIZE_SECONDS)
                return completion

    async def _call_once(
        self,
        agent: Agent,
        route: Route,
        request: ModelRequest,
        size: int,
        bill: Bill,
        on_text: OnText,
    ) -> Completion:
        longest = request.max_tokens or agent.max_tokens or route.traits.max_tokens
        request = replace(request, max_tokens=longest)
        completion = Completion()
        billed = True
        async with route.turnstile, self.slots.take():
            worst_case = _amount(route, Usage(size, longest))
            settle = await (self.sponsor or self._reserve)(agent, worst_case)
            try:
                await route.stream(agent, request, completion, on_text)
            except ModelFailure as failure:
                billed = bool(completion.text) or failure.kind == "slow"
                raise
            finally:
                usage = _usage_of(completion, size)
                paid = _amount(route, usage) if billed else Amount()
                await settle(paid)
                if billed:
                    bill.add(route.name, paid)
                    dollars = None if paid.unpriced_tokens else paid.micros / 1e6
                    spent = Spent(route.name, usage.prompt_tokens, usage.reply_tokens, dollars)
                    self.listeners.emit(spent)
        return completion

    async def _reserve(self, agent: Agent, worst_case: Amount) -> Settle:
        lease, task = self.lease, self.task
        room_dollars = self.state.settings.get("budget")
        budgets = budgets_for(self.team.limits, task.room, task.author, room_dollars, agent)
        async with lease.write():
            reservation = await reserve(lease.store, budgets, worst_case)

        async def settle(paid: Amount) -> None:
            async with lease.write():
                await reservation.settle(lease.store, paid)

        return settle


def _prompt_budget(agent: Agent, traits: Traits) -> int:
    wanted = agent.max_prompt_tokens or (_SMALL_PROMPT_TOKENS if traits.small else _PROMPT_TOKENS)
    if agent.max_prompt_tokens and traits.guessed:  # only the owner knows this model's window
        return wanted
    for_reply = min(agent.max_tokens or traits.max_tokens, traits.window // 2)
    return min(wanted, traits.window - for_reply)


def _is_overflow(failure: ModelFailure, agent: Agent, attempt: int, size: int) -> bool:
    """Some servers answer an oversized request with a plain 500. So a 500 for a long prompt
    counts as an overflow, unless a first retry may still clear it."""
    repeated_500 = failure.kind == "server" and (attempt > 0 or not agent.retries)
    return failure.kind == "overflow" or (repeated_500 and size > 2 * _LEAST_PROMPT_TOKENS)


def _size_of(request: ModelRequest) -> int:
    declarations = [tool.declaration for tool in request.tools]
    return size_of(request.messages) + tokens(str(declarations or ""))


def _usage_of(completion: Completion, size: int) -> Usage:
    """Return the provider's counts, with our estimate for any that it left out."""
    usage = completion.usage or Usage(0, 0)
    return replace(
        usage,
        prompt_tokens=usage.prompt_tokens or size,
        reply_tokens=usage.reply_tokens or tokens(completion.text),
    )


def _amount(route: Route, usage: Usage) -> Amount:
    total = usage.prompt_tokens + usage.reply_tokens
    dollars = route.price(usage)
    if dollars is None:
        return Amount(tokens=total, unpriced_tokens=total)
    return Amount(tokens=total, micros=ceil(dollars * 1e6))
