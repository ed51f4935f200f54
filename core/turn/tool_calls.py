"""Runs the tool calls of one turn.

Each call is stored before it runs, and waits for approval if it needs that. A call with effects
is never run a second time after a restart.
"""

import asyncio
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from panelist.core.chat.controls import Button
from panelist.core.events import ErrorOccurred, Listeners, ToolEnded, ToolStarted
from panelist.core.models.types import RequestedCall
from panelist.core.prompts.tool_steps import count_steps, parse_arguments
from panelist.core.runtime.activity import ActivitySigns
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.rooms import Fenced
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.tool_calls import CallState, ToolCall
from panelist.core.store.turns import Turn
from panelist.core.support.clock import SECOND, now
from panelist.core.support.concurrency import together, wait
from panelist.core.support.errors import StoreError, describe_error
from panelist.core.support.secrets import storable
from panelist.core.team import Agent, Limits
from panelist.core.tools.tool import Tool, ToolError, approval_names, tool_name
from panelist.core.turn.toolbox import Toolbox

log = logging.getLogger(__name__)

_CALLS_PER_STEP = 16
_ARGUMENTS_SHOWN = 6000
_INTERRUPTED = (
    "Error: a restart interrupted this call, so its outcome is unknown. It was not run again. "
    "Say so, and do not repeat it unless you are asked to."
)


@dataclass(slots=True, kw_only=True)
class ToolCalls:
    lease: RoomLease
    feed: OutboxFeed
    signs: ActivitySigns
    listeners: Listeners
    toolbox: Toolbox
    limits: Limits
    task: Task
    turn: Turn
    agent: Agent
    recorded: list[ToolCall] = field(default_factory=list)

    async def resume(self) -> None:
        """Read the calls that the turn had made before a restart."""
        self.recorded = await self.lease.store.tool_calls.of(self.turn.id)
        if any(call.name == "search_history" for call in self.recorded):
            self.toolbox.offer_history()

    @property
    def may_continue(self) -> bool:
        """Whether the agent has tools and has not used up its steps."""
        return bool(self.toolbox.tools) and count_steps(self.recorded) < self.limits.tool_steps

    @property
    def said(self) -> list[str]:
        """What the agent wrote before each step."""
        return [call.said for call in self.recorded if call.said]

    async def record(self, said: str, requested: Sequence[RequestedCall]) -> None:
        """Store the calls of the next step, and ask for the approvals that they need."""
        step = count_steps(self.recorded)
        async with self.lease.write():
            await self.lease.require_planned(self.turn)
            for number, wanted in enumerate(requested[:_CALLS_PER_STEP]):
                call_id = new_id()
                call = ToolCall(
                    id=call_id,
                    turn=self.turn.id,
                    step=step,
                    number=number,
                    said=said if number == 0 else "",
                    model_id=storable(wanted.id) or call_id,
                    name=tool_name(wanted.name) or "unnamed",
                    arguments=storable(wanted.arguments) or "{}",
                )
                if self._needs_approval(call.name):
                    call = await self._ask_approval(call)
                await self.lease.store.tool_calls.add(call)
                self.recorded.append(call)

    async def finish(self) -> None:
        """Give every recorded call its result. The calls of one step run concurrently."""
        if unfinished := [call for call in self.recorded if call.state != "done"]:
            done = {call.id: call for call in await together(*map(self._finish, unfinished))}
            self.recorded = [done.get(call.id, call) for call in self.recorded]

    def _needs_approval(self, name: str) -> bool:
        tool = self.toolbox.tools.get(name)
        marked = approval_names(self.agent)
        return tool is not None and not marked.isdisjoint((tool.name, tool_name(tool.server)))

    async def _ask_approval(self, call: ToolCall) -> ToolCall:
        shown = json.dumps(parse_arguments(call), ensure_ascii=False).replace("`", "\\u0060")
        if len(shown) > _ARGUMENTS_SHOWN:  # nobody may approve what they cannot read
            return replace(call, state="done", result="Error: too long to be shown for approval.")
        approve = Button("Approve", f"approve {call.id}")
        deny = Button("Deny", f"deny {call.id}", danger=True)
        await self.feed.notice(
            self.task,
            f"{self.agent.name} asks to run `{call.name}` with:\n```json\n{shown}\n```\n"
            f"Press a button, or write `@panel approve {call.id}` or `@panel deny {call.id}`.",
            (approve, deny),
        )
        return replace(call, state="waiting")

    async def _finish(self, call: ToolCall) -> ToolCall:
        if call.state == "waiting":
            call = await self._await_approval(call)
        tools = self.toolbox.tools
        tool = tools.get(call.name)
        if call.state == "denied":
            result = call.result
        elif tool is None:
            result = f"Error: there is no tool {call.name}. There is: {', '.join(tools)}."
        elif call.state == "running" and not tool.repeatable:
            result = _INTERRUPTED
            await self.feed.notice(
                self.task,
                f"A restart interrupted {self.agent.name}'s call to `{call.name}`. "
                "Its outcome is unknown, and it was not repeated.",
            )
        else:
            call = await self._move(call, "running")
            result = await self._run(tool, call)
        return await self._move(call, "done", result)

    async def _move(self, call: ToolCall, state: CallState, result: str = "") -> ToolCall:
        async with self.lease.write(durable=state == "running"):
            await self.lease.require_planned(self.turn)
            await self.lease.store.tool_calls.move(call.id, call.state, state, result)
        return replace(call, state=state, result=result)

    async def _await_approval(self, call: ToolCall) -> ToolCall:
        while call.state == "waiting":
            changed = self.lease.changed.watch()
            left = (call.created_at - now()) / SECOND + self.limits.approval_minutes * 60
            if left <= 0:
                await self._move(call, "denied", "Error: nobody approved this call in time.")
            call = await self.lease.store.tool_calls.get(call.id) or replace(call, state="denied")
            if call.state == "waiting":
                await wait(changed, min(left, 3600))
        return call

    async def _run(self, tool: Tool, call: ToolCall) -> str:
        task, turn, longest = self.task, self.turn, self.limits.tool_output
        started = ToolStarted(task.room, task.id, turn.id, call.id, call.name, call.arguments)
        self.listeners.emit(started)
        self.signs.show(task, self.agent.persona, call.name)
        result = storable(await self._result_or_error(tool, call)).strip() or "(no output)"
        if len(result) > longest:
            result = f"{result[:longest]}\n(cut: it had {len(result):,} characters)"
        self.listeners.emit(ToolEnded(task.room, task.id, turn.id, call.id, call.name, result))
        return result

    async def _result_or_error(self, tool: Tool, call: ToolCall) -> str:
        seconds = self.limits.tool_seconds
        deadline = asyncio.timeout(seconds if tool.time_limited else None)
        try:
            arguments = parse_arguments(call)
            if arguments is None:
                raise ToolError("wrong arguments: they must be one JSON object")
            async with deadline:
                return (await tool.run(self.toolbox.context_for(call.id), arguments)).text
        except Exception as error:
            if tool.built_in and isinstance(error, StoreError | Fenced):
                raise
            self.listeners.emit(ErrorOccurred("tool"))
            log.warning("The tool %s failed (%s)", call.name, type(error).__name__)
            if isinstance(error, ToolError):
                return f"Error: {error}"
            if deadline.expired():
                return f"Error: it timed out after {seconds:g} s, outcome unknown."
            return f"Error: {describe_error(error)}"
