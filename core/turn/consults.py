"""`SendMessage` and `GetResponse`, by which one agent consults another in private.

A consult is a turn that is never posted.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from panelist.core.runtime.lease import RoomLease
from panelist.core.store.turns import Turn
from panelist.core.support.secrets import storable
from panelist.core.team import Agent
from panelist.core.tools.consulting import consult_tools
from panelist.core.tools.tool import Tool, ToolContext, ToolError, ToolResult, required_text
from panelist.core.turn.round import Round, turns_left

StartConsult = Callable[[Turn], asyncio.Task[None]]
"""Starts to write a planned consult, unless it is running already, and returns its task."""


class ConsultTools:
    """The consulting tools of one turn."""

    def __init__(
        self, lease: RoomLease, start: StartConsult, round_: Round, turn: Turn, agent: Agent
    ) -> None:
        self._lease = lease
        self._turns = lease.store.turns
        self._start = start
        self._round = round_
        self._turn = turn
        self._agent = agent
        self._callees = [mate for mate in round_.present if mate.name in (agent.can_call or ())]

    def tools(self) -> list[Tool]:
        names = [mate.name for mate in self._callees if mate.name != self._agent.name]
        if not names or self._turn.depth >= self._round.team.limits.consult_depth:
            return []
        # An Agency's async_mode decides for the whole task whether consults wait.
        always_waits = self._round.task.options.get("wait")
        return consult_tools(names, self._send, self._collect, always_waits)

    async def _send(self, context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        turn, callee = self._turn, self._callee(arguments)
        consult = Turn(
            id=await self._consult_id(context.call_id),
            task=turn.task,
            room=turn.room,
            reply_room=turn.room,
            kind="consult",
            agent=callee,
            round=turn.round,
            position=turn.position,
            cutoff=turn.cutoff,
            reason=f"consulted by {turn.agent}",
            instruction=storable(required_text(arguments, "message")),
            caller=turn.agent,
            depth=turn.depth + 1,
        )
        await self._plan(consult)
        running = self._start(consult)
        if self._round.task.options.get("wait", arguments.get("wait")) is False:
            return ToolResult(
                f"Sent. {callee} is working on it. Collect the answer later with GetResponse."
            )
        await asyncio.shield(running)
        return _outcome(await self._turns.get(consult.id) or consult)

    async def _consult_id(self, call_id: str) -> str:
        """The id follows from the call's, so that a restart finds the consult and does not ask
        twice. If the call needed approval, that request has taken the call's own id."""
        same_id = await self._turns.get(call_id)
        return f"{call_id}c" if same_id and same_id.kind == "notice" else call_id

    async def _plan(self, consult: Turn) -> None:
        async with self._lease.write():
            await self._lease.require_planned(self._turn)
            taken = await self._turns.of(consult.task)
            if any(turn.id == consult.id for turn in taken):
                return
            if not turns_left(self._round.task, self._round.team, taken):
                raise ToolError("this discussion has no turns left; answer with what you have")
            await self._turns.add(consult)

    async def _collect(self, context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        callee, floor = self._callee(arguments), self._round.history.state.floor
        asked = await self._turns.consults(self._round.task, self._agent.name, callee, floor)
        if not asked:
            raise ToolError(f"you have not asked {callee} anything; use SendMessage first")
        last = asked[-1]
        # An agent waits only for a deeper consult, so two agents can never wait for each other.
        if last.state == "planned" and arguments.get("wait") and last.depth > self._turn.depth:
            await asyncio.shield(self._start(last))
            last = await self._turns.get(last.id) or last
        return _outcome(last)

    def _callee(self, arguments: dict[str, Any]) -> str:
        callee = self._round.team.find(required_text(arguments, "recipient"))
        if callee is None or callee not in self._callees or not self._agent.may_call(callee.name):
            names = ", ".join(mate.name for mate in self._callees)
            raise ToolError(f"you may only send to {names}")
        return callee.name


def _outcome(consult: Turn) -> ToolResult:
    if consult.state == "planned":
        return ToolResult(f"In progress: {consult.agent} has not answered yet.")
    return ToolResult(consult.text or f"{consult.agent} had nothing to add.")
