"""Asks a model on a task's behalf: budgets, a fair share of calls, retries, fallbacks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

from panelist.core.events import ErrorOccurred, Spent
from panelist.core.models.choice import targets
from panelist.core.models.client import Completion, Route, stream
from panelist.core.models.failures import ModelFailure
from panelist.core.models.library import price
from panelist.core.prompts.transcript import mark_for_caching, size_of, tokens
from panelist.core.runtime.budgets import budgets_for, reserve
from panelist.core.runtime.lease import Claim
from panelist.core.runtime.services import Settle
from panelist.core.store.spend import Amount
from panelist.core.store.tasks import Task
from panelist.core.store.turns import UNPRICED
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import PanelistError
from panelist.core.team import Agent, Team

log = logging.getLogger(__name__)

# However large the window, a longer prompt costs more than it is worth unless the owner asks.
_PROMPT_TOKENS = 48_000
# A small machine reads some forty tokens a second.
_SMALL_PROMPT_TOKENS = 1000
_LEAST_PROMPT_TOKENS = 400
_LONGEST_PAUSE = 30
_LESSON_SECONDS = 900

Build = Callable[[Route, int], Awaitable[dict[str, Any]]]
"""Makes a request for a route, within a number of prompt tokens."""


@dataclass(slots=True)
class Bill:
    model: str = ""
    tokens: int = 0
    micros: int = 0

    def add(self, model: str, amount: Amount) -> None:
        self.model = model
        self.tokens += amount.tokens
        unpriced = amount.unpriced_tokens or self.micros == UNPRICED
        self.micros = UNPRICED if unpriced else self.micros + amount.micros


@dataclass(slots=True)
class Asker:
    claim: Claim
    task: Task
    team: Team
    room_dollars: float | None

    async def ask(
        self,
        agent: Agent,
        build: Build,
        bill: Bill,
        on_text: Callable[[str], None] = lambda text: None,
    ) -> Completion:
        """The first answer from the agent's model or a fallback. `on_text` starts again from
        nothing with each attempt. Raises the first model's failure, or `OverBudget`."""
        failures: list[ModelFailure] = []
        for target in targets(agent, self.team):
            try:
                try:
                    route = await self.claim.services.models.route(target)
                except PanelistError as error:
                    raise ModelFailure(str(error)) from None
                return await self._persist(agent, route, build, bill, on_text)
            except ModelFailure as failure:
                log.warning("%s could not answer: %s", agent.name, failure)
                failures.append(failure)
        raise failures[0]

    async def aside(self, agent: Agent, build: Build) -> str:
        """A call that is no turn, such as the manager's. Its cost goes on the task."""
        bill = Bill()
        completion = await self.ask(agent, build, bill)
        async with self.claim.write():
            await self.claim.store.tasks.add_cost(self.task, bill.tokens, max(0, bill.micros))
        return completion.text

    async def _persist(
        self, agent: Agent, route: Route, build: Build, bill: Bill, on_text: Callable[[str], None]
    ) -> Completion:
        services = self.claim.services
        lessons = services.models.fitted
        budget = _budget(agent, route)
        learnt, until = lessons.get(route.name, (budget, 0.0))
        budget = first = min(budget, learnt) if time.monotonic() < until else budget
        attempt = 0
        while True:
            request = await build(route, budget)
            size = size_of(request["messages"]) + tokens(str(request.get("tools", "")))
            try:
                completion = await self._call(agent, route, request, size, bill, on_text)
            except ModelFailure as failure:
                services.emit(ErrorOccurred("model", failure.kind == "rate"))
                # Some servers answer an oversized request with a plain 500, so one for a long
                # prompt is taken for that, unless a first retry may still clear it.
                suspect = failure.kind == "server" and (attempt or not agent.retries)
                oversized = suspect and size > 2 * _LEAST_PROMPT_TOKENS
                if (failure.kind == "overflow" or oversized) and budget > _LEAST_PROMPT_TOKENS:
                    budget = max(_LEAST_PROMPT_TOKENS, min(budget, size) // 2)
                    continue
                passing = failure.kind in ("rate", "server", "passing")
                if not passing or attempt >= agent.retries or failure.wait > _LONGEST_PAUSE:
                    raise
                await asyncio.sleep(failure.wait or backoff(attempt))
                attempt += 1
            else:
                if budget < first:
                    lessons[route.name] = (budget, time.monotonic() + _LESSON_SECONDS)
                return completion

    async def _hold(self, agent: Agent, worst: Amount) -> Settle:
        claim, task = self.claim, self.task
        budgets = budgets_for(self.team.limits, task.room, task.author, self.room_dollars, agent)
        async with claim.write():
            held = await reserve(claim.store, budgets, worst)

        async def settle(paid: Amount) -> None:
            async with claim.write():
                await held.settle(claim.store, paid)

        return settle

    async def _call(
        self,
        agent: Agent,
        route: Route,
        request: dict[str, Any],
        size: int,
        bill: Bill,
        on_text: Callable[[str], None],
    ) -> Completion:
        claim, services = self.claim, self.claim.services
        longest = request.setdefault("max_tokens", agent.max_tokens or route.traits.max_tokens)
        if route.traits.cache_markers:
            mark_for_caching(request["messages"])
        completion = Completion()
        billed = True
        async with route.turnstile, claim.model_slots, services.model_slots:
            settle = await (services.sponsor or self._hold)(agent, _amount(route, size, longest))
            try:
                await stream(route, agent, request, completion, on_text)
            except ModelFailure as failure:
                billed = bool(completion.text) or failure.kind == "slow"
                raise
            finally:
                usage = completion.usage
                read = getattr(usage, "prompt_tokens", 0) or size
                wrote = getattr(usage, "completion_tokens", 0) or tokens(completion.text)
                paid = _amount(route, read, wrote, usage) if billed else Amount()
                await settle(paid)
                if billed:
                    bill.add(route.name, paid)
                    cost = None if paid.unpriced_tokens else paid.micros / 1e6
                    services.emit(Spent(route.name, read, wrote, cost))
        return completion


def _budget(agent: Agent, route: Route) -> int:
    traits = route.traits
    wanted = agent.max_prompt_tokens or (_SMALL_PROMPT_TOKENS if traits.small else _PROMPT_TOKENS)
    room = traits.window - min(agent.max_tokens or traits.max_tokens, traits.window // 2)
    # Only the owner knows the window of a model that litellm does not.
    return wanted if agent.max_prompt_tokens and traits.guessed else min(wanted, room)


def _amount(route: Route, read: int, wrote: int, usage: Any = None) -> Amount:
    dollars = price(route.name, route.traits, read, wrote, usage)
    if dollars is None:
        return Amount(read + wrote, read + wrote, 0)
    return Amount(read + wrote, 0, ceil(dollars * 1e6))
