"""Runs the tool calls of one turn.

Each call is stored before it runs, and waits for approval if it needs that. A call with effects
is never run a second time after a restart.
"""

import asyncio
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from panelist.core.events import ErrorOccurred, Listeners, ToolEnded, ToolStarted
from panelist.core.models.chat_format import is_signed
from panelist.core.models.types import RequestedCall
from panelist.core.prompts.tool_steps import count_steps, parse_arguments
from panelist.core.runtime.activity import ActivitySigns
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.store_retries import until_stored
from panelist.core.store.rooms import Fenced
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.tool_calls import ToolCall
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import together
from panelist.core.support.errors import StoreError, describe_error
from panelist.core.support.secrets import storable
from panelist.core.team import Agent, Limits
from panelist.core.tools.built_in.web_fetch import unnamed_sources
from panelist.core.tools.tool import Tool, ToolContext, ToolError, ToolResult, is_listed, tool_name
from panelist.core.turn.tool_access import CallAccess
from panelist.core.turn.tool_approvals import Approvals
from panelist.core.turn.tool_files import TurnFiles
from panelist.core.turn.toolbox import Toolbox

log = logging.getLogger(__name__)

_CALLS_PER_STEP = 16
_MOST_RECORDED = 128
_LONGEST_SECRET = 8000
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
    _approvals: Approvals = field(init=False)
    _files: TurnFiles = field(init=False)
    _resumed: bool = field(init=False, default=False)

    def __post_init__(self) -> None:
        self._files = TurnFiles(self.lease.store, self.turn)
        self._approvals = Approvals(
            lease=self.lease,
            feed=self.feed,
            toolbox=self.toolbox,
            task=self.task,
            turn=self.turn,
            agent=self.agent,
            minutes=self.limits.approval_minutes,
        )

    async def resume(self) -> None:
        """Read the calls that the turn had made before a restart."""
        self.recorded = await self.lease.store.tool_calls.of(self.turn.id)
        self._resumed = bool(self.recorded)
        if self.recorded:
            await self._files.load_pictures(self.recorded)

    @property
    def pictures(self) -> Mapping[str, Sequence[str]]:
        """The pictures that the calls returned, as data URLs by call id."""
        return self._files.pictures

    async def file_names(self) -> list[str]:
        """Return the names of the files that will be posted with the reply."""
        return [file.name for file in await self.lease.store.files.of(self.turn.id)]

    @property
    def may_continue(self) -> bool:
        """Whether the agent has tools and has not used up its steps."""
        return bool(self.toolbox.tools) and count_steps(self.recorded) < self.limits.tool_steps

    @property
    def said(self) -> list[str]:
        """What the agent wrote before each step."""
        return [call.said for call in self.recorded if call.said]

    async def record(
        self,
        said: str,
        requested: Sequence[RequestedCall],
        reasoning: Mapping[str, Any] | None = None,
    ) -> None:
        """Store the calls of the next step, and ask for the approvals that they need."""
        step, calls = count_steps(self.recorded), []
        for number, wanted in enumerate(requested[:_MOST_RECORDED]):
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
                reasoning=json.dumps(reasoning) if reasoning and number == 0 else "",
            )
            calls.append(call)
        # The step has been paid for, so it waits out a failure of the database.
        self.recorded = await until_stored(partial(self._store_step, calls), self.listeners)

    async def _store_step(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Return all the turn's calls."""
        stored = self.lease.store.tool_calls
        async with self.lease.write():
            await self.lease.require_planned(self.turn)
            if await stored.get(calls[0].id) is None:  # a failed commit may have landed
                for call in calls:
                    await stored.add(await self._admit(call))
            return await stored.of(self.turn.id)

    async def _admit(self, call: ToolCall) -> ToolCall:
        """A call to an unknown tool ends here. Otherwise a restart might find that tool, and run
        the call without the approval that it needs."""
        tool = self.toolbox.find(call.name)
        if tool is None:
            return replace(call, state="done", result=self._no_such_tool(call.name))
        if call.number >= _CALLS_PER_STEP:
            result = f"Error: not run, as a step has at most {_CALLS_PER_STEP} calls. Ask again."
            return replace(call, state="done", result=result)
        return await self._approvals.ask_if_needed(tool, call)

    async def finish(self) -> None:
        """Give every recorded call its result. The calls of one step run concurrently."""
        if unfinished := [call for call in self.recorded if call.state != "done"]:
            done = {call.id: call for call in await together(*map(self._finish, unfinished))}
            self.recorded = [done.get(call.id, call) for call in self.recorded]
            used = [self.toolbox.find(call.name) for call in unfinished]
            if any(tool and tool.server for tool in used):
                # A signature covers the list of tools, so a change must wait for the next turn.
                thoughts = (json.loads(call.reasoning) for call in self.recorded if call.reasoning)
                await self.toolbox.refresh(keep_list=any(map(is_signed, thoughts)))
        if self._resumed:
            # Those calls were offered every tool. The prompt must have the tools that it had.
            self._resumed = False
            self.toolbox.withdraw_added(keep={call.name for call in self.recorded})

    def with_sources(self, reply: str) -> str:
        """Return the reply, followed by the addresses of the pages read that it does not name."""
        fetches = [call for call in self.recorded if self._is_built_in(call, "web_fetch")]
        unnamed = unnamed_sources((call.result for call in fetches), reply)
        if not unnamed:
            return reply
        return "\n".join([reply, "", "Sources:", *(f"- {url}" for url in unnamed)])

    def _is_built_in(self, call: ToolCall, name: str) -> bool:
        tool = self.toolbox.find(call.name) if call.name == name else None
        return tool is not None and tool.built_in

    def _no_such_tool(self, name: str) -> str:
        return f"Error: there is no tool {name}. There is: {', '.join(self.toolbox.tools)}."

    async def _finish(self, call: ToolCall) -> ToolCall:
        if call.state == "waiting":
            call = await self._approvals.decision_on(call)
        tool = self.toolbox.find(call.name)
        if call.state == "denied":
            return await self._end(call, ToolResult(call.result))
        if call.state == "running" and not (tool and tool.repeatable):
            notice = (
                f"A restart interrupted {self.agent.name}'s call to `{call.name}`. "
                "Its outcome is unknown, and it was not repeated."
            )
            return await self._end(call, ToolResult(_INTERRUPTED), notice)
        if tool is None:
            return await self._end(call, ToolResult(self._no_such_tool(call.name)))
        return await self._run(tool, call)

    async def _run(self, tool: Tool, call: ToolCall) -> ToolCall:
        task, turn = self.task, self.turn
        async with self.lease.write(durable=True):
            await self.lease.require_planned(turn)
            await self.lease.store.tool_calls.move(call.id, call.state, "running")
        started = ToolStarted(task.room, task.id, turn.id, call.id, call.name, call.arguments)
        self.listeners.emit(started)
        self.signs.show(task, self.agent.persona, call.name)
        result = await self._result_or_error(tool, call)
        call = await until_stored(partial(self._end, call, result), self.listeners)
        self.listeners.emit(ToolEnded(task.room, task.id, turn.id, call.id, call.name, call.result))
        if result.pictures:
            await self._files.load_pictures([call])
        return call

    async def _end(self, call: ToolCall, result: ToolResult, notice: str = "") -> ToolCall:
        """Store the result, its files and any notice in one transaction."""
        longest, text = self.limits.tool_output, result.text.strip()
        # Text is redacted before it is cut, so that the cut cannot leave half a secret.
        kept = storable(text[: longest + _LONGEST_SECRET])
        if len(text) > longest:
            kept = f"{kept[:longest]}\n(cut: it had {len(text):,} characters)"
        async with self.lease.write():
            await self.lease.require_planned(self.turn)
            stored = await self.lease.store.tool_calls.get(call.id)
            if stored and stored.state == "done":  # a failed commit may have landed
                return stored
            about_files = await self._files.keep(call, result)
            call = replace(
                call,
                state="done",
                result="\n".join([kept, *about_files]).strip() or "(no output)",
                shared=int(result.shared),
                links=storable("\n".join(result.links)),
            )
            await self.lease.store.tool_calls.finish(call)
            if notice:
                await self.feed.notice(self.task, notice)
        return call

    async def _result_or_error(self, tool: Tool, call: ToolCall) -> ToolResult:
        seconds = self.limits.tool_seconds
        deadline = asyncio.timeout(seconds if tool.time_limited else None)
        try:
            arguments = parse_arguments(call)
            if arguments is None:
                raise ToolError("wrong arguments: they must be one JSON object")
            async with deadline:
                result = await tool.run(self._context_for(call), arguments)
        except Exception as error:
            if tool.built_in and isinstance(error, StoreError | Fenced):
                raise
            self.listeners.emit(ErrorOccurred("tool"))
            log.warning("The tool %s failed (%s)", call.name, type(error).__name__)
            if isinstance(error, ToolError):
                return ToolResult(f"Error: {error}")
            if deadline.expired():
                return ToolResult(f"Error: it timed out after {seconds:g} s, outcome unknown.")
            return ToolResult(f"Error: {describe_error(error)}")
        # A built-in tool decides for itself, as it may read a consult or an agent's own files.
        if not tool.built_in and is_listed(tool, self.agent.share_results):
            return replace(result, shared=True)
        return result

    def _context_for(self, call: ToolCall) -> ToolContext:
        access = CallAccess(
            lease=self.lease, feed=self.feed, toolbox=self.toolbox, turn=self.turn, call_id=call.id
        )
        return ToolContext(
            call_id=call.id,
            room=self.task.room,
            asker=self.task.author,
            files=self.toolbox.files,
            turn=access,
        )
