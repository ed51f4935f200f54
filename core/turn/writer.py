"""Writes one turn: prompt, model and tools, or the agent's function."""

import asyncio
import logging
from dataclasses import replace
from typing import Any

from panelist.core.events import FirstWord, TurnEnded, TurnGrew, TurnStarted
from panelist.core.models.client import Completion, Route
from panelist.core.models.failures import ModelFailure
from panelist.core.prompts.replies import PASS, Cleaner
from panelist.core.runtime.budgets import OverBudget
from panelist.core.runtime.lease import Claim
from panelist.core.store.rooms import Fenced
from panelist.core.store.turns import Turn
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError, StoreError, describe_error
from panelist.core.support.owner_code import call
from panelist.core.support.secrets import storable
from panelist.core.team import Agent
from panelist.core.turn.inputs import request_for, transcript_for
from panelist.core.turn.model_calls import Bill
from panelist.core.turn.round import Scene
from panelist.core.turn.tool_calls import ToolUse

log = logging.getLogger(__name__)

_FUNCTION_TOKENS = 1_000_000
_EMPTY_TRIES = 3


class Writer:
    def __init__(self, scene: Scene, turn: Turn) -> None:
        self._scene = scene
        self._claim = scene.claim
        self._turn = turn
        self._bill = Bill()
        self._raw = ""
        self._timed = bool(turn.round or turn.caller)
        self.over_budget = False
        """Nobody else can be paid for either."""

    async def write(self, *, resumed: bool) -> None:
        scene, turn, services = self._scene, self._turn, self._claim.services
        task, team = scene.task, scene.team
        agent = team.find(turn.agent) if not task.options.get("summary") else _summariser(scene)
        services.emit(TurnStarted(task.room, task.id, turn.id, turn.agent, turn.caller))
        try:
            if agent is None:
                raise PanelistError("it has left the team")
            if not turn.caller:
                persona, adapter = agent.persona, self._claim.adapter
                services.errands.send(
                    task.id, lambda: adapter.activity(task.reply_room, task.message, persona)
                )
            text = await (
                self._by_function(agent) if agent.function else self._by_model(agent, resumed)
            )
            turn = (
                replace(turn, state="passed")
                if text == PASS
                else replace(turn, state="written", text=text)
            )
        except (StoreError, Fenced):
            raise
        except Exception as error:
            if not isinstance(error, PanelistError):
                log.exception("The turn of %s failed", turn.agent)
            self.over_budget = isinstance(error, OverBudget) and error.everyone
            cause = str(error) if isinstance(error, PanelistError) else describe_error(error)
            notice = f"{turn.agent} could not answer: {cause.rstrip('.')}."
            turn = replace(turn, state="failed", text=storable(notice))
        bill = self._bill
        await commit(
            self._claim, replace(turn, model=bill.model, tokens=bill.tokens, micros=bill.micros)
        )

    async def _by_function(self, agent: Agent) -> str:
        assert agent.function
        transcript = (await transcript_for(self._scene, self._turn, agent)).text(_FUNCTION_TOKENS)
        try:
            async with asyncio.timeout(agent.timeout) as limit:
                reply = await call(agent.function, transcript)
        except OverBudget:
            raise
        except Exception as error:
            cause = (
                f"it timed out after {agent.timeout:g} s"
                if limit.expired()
                else describe_error(error)
            )
            log.warning("The function of %s failed (%s)", agent.name, type(error).__name__)
            raise PanelistError(cause) from None
        self._first_word()
        return storable("" if reply is None else str(reply)).strip() or PASS

    async def _by_model(self, agent: Agent, resumed: bool) -> str:
        scene, turn = self._scene, self._turn
        team = scene.team
        people = {entry.name for entry in scene.memory.entries if not entry.by_agent}
        mates = (name for a in team.agents for name in (a.name, a.persona.display_name))
        cleaner = Cleaner((agent.name, agent.persona.display_name), (*mates, *people, "user"))
        use = ToolUse(scene, turn, agent)
        await use.load(resumed=resumed)

        def draft() -> str:
            return "\n\n".join(filter(None, (*use.said, cleaner.partial(self._raw))))

        grew = TurnGrew(turn.room, turn.task, turn.id, draft)

        def on_text(text: str) -> None:
            self._raw = text
            self._first_word()
            self._claim.services.emit(grew)

        async def build(route: Route, budget: int) -> dict[str, Any]:
            self._raw = ""
            return await request_for(scene, turn, agent, use, route, budget)

        self._claim.drafts[turn.id] = draft
        tries = _EMPTY_TRIES
        while True:
            await use.finish()
            try:
                completion = await scene.asker.ask(agent, build, self._bill, on_text)
            except ModelFailure as failure:
                if failure.kind != "request" or not use.withdraw_searches():
                    raise
                continue
            text = cleaner.final(completion.text)
            own = "" if text == PASS else text
            if completion.calls and use.tools and use.steps < team.limits.tool_steps:
                self._raw = ""
                await use.record(own, completion.calls)
            elif text:
                own += " …" if own and completion.cut_short else ""
                return "\n\n".join(filter(None, (*use.said, own))) or PASS
            elif (tries := tries - 1) == 0 or completion.calls or _out_of_tokens(completion):
                raise ModelFailure(_why_empty(completion))

    def _first_word(self) -> None:
        if not self._timed:
            self._timed, task = True, self._scene.task
            seconds = (now() - task.created_at) / SECOND
            self._claim.services.emit(FirstWord(task.room, task.id, seconds))


async def commit(claim: Claim, turn: Turn) -> None:
    """Store a turn's outcome and, if the room will see it, add it to the history."""
    turn = replace(turn, ended_at=now())
    async with claim.write():
        if not await claim.store.turns.end(turn):
            return
        if turn.state == "written" and turn.kind == "reply":
            await claim.store.history.add_turn(turn)
    claim.outbox.fire()
    claim.services.emit(
        TurnEnded(turn.room, turn.task, turn.id, turn.agent, turn.caller, turn.state, turn.text)
    )


def _summariser(scene: Scene) -> Agent:
    """`/panel summary` is written by the manager's model, even where a function manages."""
    manager = scene.team.manager
    return manager.model_copy(update={"function": None, "prompt": "", "tools": ()})


def _out_of_tokens(completion: Completion) -> bool:
    """Whether it spent them all on reasoning, which another try would do again."""
    return completion.cut_short and not Cleaner((), ()).final(completion.text)


def _why_empty(completion: Completion) -> str:
    if completion.calls:
        return "it kept calling tools and never answered (limits.tool_steps)"
    if _out_of_tokens(completion):
        return "it used up max_tokens before it said anything; raise that"
    return "the model's reply was empty, or written for someone else"
