"""Calls a model for a task, with a fair share of the slots, retries and fallbacks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from panelist.core.events import ErrorOccurred, Listeners, ModelCalled
from panelist.core.models import sizes
from panelist.core.models.choice import Target, targets, transcription_target
from panelist.core.models.failures import ModelFailure
from panelist.core.models.routes import Models, Route
from panelist.core.models.transcription import transcription_route
from panelist.core.models.types import Completion, ModelRequest, OnText, Traits, Usage
from panelist.core.prompts.sizes import size_of, tokens
from panelist.core.runtime.budgets import OverBudget
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.model_slots import RoomSlots
from panelist.core.runtime.payers import Sponsor
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.support.clock import now
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import PanelistError
from panelist.core.team import Agent, Team
from panelist.core.turn.model_billing import Account, worst_case
from panelist.core.turn.model_billing import Bill as Bill

log = logging.getLogger(__name__)

_LEAST_PROMPT_TOKENS = 400
_LONGEST_PAUSE = 90
_ACCEPTED_SIZE_SECONDS = 900
_CHARACTERS_PER_TOKEN = 4
_PROBE = ModelRequest(
    [{"role": "system", "content": "Answer in one word."}, {"role": "user", "content": "Say ok."}],
    max_tokens=16,
)

BuildRequest = Callable[[Traits, int], Awaitable[ModelRequest]]
"""Makes a request for a model with these traits, within a number of prompt tokens."""


def _ignore(text: str) -> None:
    pass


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
        self, agent: Agent, build: BuildRequest, bill: Bill, on_text: OnText = _ignore
    ) -> Completion:
        """Return the first answer from the agent's model or one of its fallbacks.

        If all of them fail, the first model's failure is raised. `OverBudget` is raised at once.
        """
        failures: list[ModelFailure] = []
        for target in targets(agent, self.team):
            try:
                route = await self._route(target)
                return await _Attempts(self, agent, route, build, bill, on_text).run()
            except ModelFailure as failure:
                log.warning("%s could not answer: %s", agent.name, failure.with_detail())
                failures.append(failure)
        raise failures[0]

    async def side_call(self, agent: Agent, build: Callable[[Traits, int], ModelRequest]) -> str:
        """Make a call that is not a turn, such as the manager's. Its cost goes on the task."""

        async def build_request(traits: Traits, budget: int) -> ModelRequest:
            return build(traits, budget)

        bill = Bill()
        completion = await self.call(agent, build_request, bill)
        await self._charge_task(bill)
        return completion.text

    async def transcribe(self, agent: Agent, data: bytes, name: str) -> str:
        """Return the words of a recording, or raise `ModelFailure`. The cost goes on the task."""
        target = transcription_target(agent, self.team)
        if target is None:
            raise ModelFailure("no transcription_model is set")
        bill = Bill()
        try:
            route, request, size = await transcription_route(target, data, name)
            completion = await self.call_once(agent, route, request, size, bill, _ignore)
        except ModelFailure as failure:
            log.warning("A recording was not transcribed: %s", failure.with_detail())
            raise
        await self._charge_task(bill)
        return completion.text

    async def call_once(
        self,
        agent: Agent,
        route: Route,
        request: ModelRequest,
        size: int,
        bill: Bill,
        on_text: OnText,
    ) -> Completion:
        """Reserve the worst case, make one attempt, and book its cost. `size` is the prompt's."""
        assert request.max_tokens
        account = Account(
            lease=self.lease,
            listeners=self.listeners,
            sponsor=self.sponsor,
            task=self.task,
            limits=self.team.limits,
            state=self.state,
        )
        completion, error = Completion(), "cancelled"
        async with self.slots.take(route.turnstile):
            worst = worst_case(route, Usage(size, request.max_tokens))
            settle = await account.reserve(agent, worst, bill)
            started_at = now()
            try:
                await route.stream(agent, request, completion, on_text)
                error = ""
            except ModelFailure as failure:
                error = failure.kind
                self.listeners.emit(ErrorOccurred("model", failure.kind == "rate"))
                raise
            finally:
                usage = _usage_of(completion, size)
                call = ModelCalled(
                    room=self.task.room,
                    task=self.task.id,
                    turn=bill.turn,
                    agent=agent.name,
                    model=route.name,
                    provider=route.traits.provider,
                    started_at=started_at,
                    ended_at=now(),
                    request=request,
                    completion=completion,
                    usage=usage,
                    dollars=route.price(usage),
                    error=error,
                )
                # A provider charges for a request that it began to answer, and for no refusal.
                answered = bool(completion.characters or completion.usage)
                billed = answered or error in ("", "cancelled", "slow", "length")
                await account.book(settle, call, bill, billed=billed)
        return completion

    async def _route(self, target: Target) -> Route:
        try:
            return await self.models.route(target)
        except PanelistError as error:
            raise ModelFailure(str(error)) from None

    async def _charge_task(self, bill: Bill) -> None:
        async with self.lease.write():
            await self.lease.store.tasks.add_cost(self.task, bill.tokens, max(0, bill.micros))


class _Attempts:
    """Tries one model until it answers, changing the request as each failure suggests."""

    def __init__(
        self,
        caller: ModelCaller,
        agent: Agent,
        route: Route,
        build: BuildRequest,
        bill: Bill,
        on_text: OnText,
    ) -> None:
        self._caller, self._agent, self._route = caller, agent, route
        self._build, self._bill, self._on_text = build, bill, on_text
        self._thinking = sizes.thinking_tokens(agent, route.traits)
        if route.learnt.thinks and not (self._thinking or agent.max_tokens):
            self._thinking = sizes.THINKING_TOKENS["medium"]
        self._budget = sizes.prompt_budget(agent, route.traits, self._thinking)
        if time.monotonic() < route.learnt.accepted_until:
            self._budget = min(self._budget, route.learnt.accepted_size)
            self._thinking = 0
        self._retries_used = 0
        self._overflowed = False
        self._answers_short_prompts = False
        # Room is added at most once, and never to a limit that the owner chose.
        self._may_add_room = not (self._thinking or agent.max_tokens or route.traits.small)

    async def run(self) -> Completion:
        agent, route = self._agent, self._route
        while True:
            request = await self._build(route.traits, self._budget)
            size = _size_of(request)
            limit = sizes.reply_limit(agent, route.traits, self._thinking, request.max_tokens)
            try:
                completion = await self._send(replace(request, max_tokens=limit), size)
            except OverBudget:
                # What is left may still pay for a reply that has no room to think.
                if limit <= sizes.reply_limit(agent, route.traits, 0, request.max_tokens):
                    raise
                self._thinking = 0
            except ModelFailure as failure:
                if not await self._prepare_another(failure, size):
                    raise
            else:
                if self._overflowed:
                    route.learnt.accepted_size = self._budget
                    route.learnt.accepted_until = time.monotonic() + _ACCEPTED_SIZE_SECONDS
                return completion

    async def _send(self, request: ModelRequest, size: int) -> Completion:
        return await self._caller.call_once(
            self._agent, self._route, request, size, self._bill, self._on_text
        )

    async def _prepare_another(self, failure: ModelFailure, size: int) -> bool:
        """Return whether another attempt can succeed, after waiting if that is what it takes."""
        if failure.kind == "overflow" or (failure.kind == "server" and self._answers_short_prompts):
            return self._shrink(size)
        if failure.kind == "thought":
            return self._add_room_to_think()
        if failure.kind not in ("rate", "server", "passing") or failure.wait > _LONGEST_PAUSE:
            return False
        if self._retries_used < self._agent.retries:
            await asyncio.sleep(failure.wait or backoff(self._retries_used))
            self._retries_used += 1
            return True
        return failure.kind == "server" and await self._probe(size)

    def _shrink(self, size: int) -> bool:
        if self._budget <= _LEAST_PROMPT_TOKENS:
            return False
        self._overflowed = True
        # Providers count `max_tokens` in a request's size, so a short prompt is not the cause.
        if size > self._thinking:
            self._budget = max(_LEAST_PROMPT_TOKENS, min(self._budget, size) // 2)
        self._thinking, self._may_add_room = 0, False
        return True

    def _add_room_to_think(self) -> bool:
        """The model has turned out to reason, though nothing said that it would."""
        if not self._may_add_room:
            return False
        self._thinking, self._may_add_room = sizes.THINKING_TOKENS["medium"], False
        self._route.learnt.thinks = True
        room = sizes.prompt_budget(self._agent, self._route.traits, self._thinking)
        self._budget = min(self._budget, room)
        return True

    async def _probe(self, size: int) -> bool:
        """Some servers answer an oversized request with a plain 500. Return whether this one,
        whose window is unknown, answers a short prompt. A further 500 is then an overflow."""
        if not sizes.window_is_guess(self._route.traits) or size <= 2 * _LEAST_PROMPT_TOKENS:
            return False
        try:
            await self._caller.call_once(
                self._agent, self._route, _PROBE, _size_of(_PROBE), self._bill, _ignore
            )
        except ModelFailure as failure:
            if failure.kind not in ("length", "thought"):
                return False
        self._answers_short_prompts = True
        return True


def _size_of(request: ModelRequest) -> int:
    declarations = [tool.declaration for tool in request.tools]
    return size_of(request.messages) + tokens(str(declarations or ""))


def _usage_of(completion: Completion, size: int) -> Usage:
    """Return the provider's counts, with our estimate for any that it left out."""
    usage = completion.usage or Usage(0, 0)
    # A stream that was cut off has no counts, or only those of its start.
    estimate = completion.characters // _CHARACTERS_PER_TOKEN + 1
    written = usage.reply_tokens or estimate
    return replace(usage, prompt_tokens=usage.prompt_tokens or size, reply_tokens=written)
