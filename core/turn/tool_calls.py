"""Runs the tool calls of one turn: recorded first, approved if need be, never repeated unawares."""

import asyncio
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from panelist.core.chat.controls import Button
from panelist.core.events import ErrorOccurred, ToolEnded, ToolStarted
from panelist.core.models.client import RequestedCall
from panelist.core.prompts.transcript import ChatTurn, defuse, shorten
from panelist.core.store.rooms import Fenced
from panelist.core.store.tasks import new_id
from panelist.core.store.tool_calls import CallState, ToolCall
from panelist.core.store.turns import Turn
from panelist.core.support.clock import SECOND, now
from panelist.core.support.concurrency import together, wait
from panelist.core.support.errors import ConfigError, StoreError, describe_error
from panelist.core.support.secrets import storable
from panelist.core.team import Agent
from panelist.core.tools.tool import Tool, ToolError, approval_names, function_tool, tool_name
from panelist.core.turn.consults import SEARCHES, Consulting, search_files, search_history
from panelist.core.turn.round import Scene

log = logging.getLogger(__name__)

_CALLS_PER_STEP = 16
_ARGUMENTS_SHOWN = 6000
_INTERRUPTED = (
    "Error: a restart interrupted this call, so its outcome is unknown. It was not run again. "
    "Say so, and do not repeat it unless you are asked to."
)


class ToolUse:
    def __init__(self, scene: Scene, turn: Turn, agent: Agent) -> None:
        self._scene = scene
        self._claim = scene.claim
        self._turn = turn
        self._agent = agent
        self.tools: dict[str, Tool] = {}
        self.calls: list[ToolCall] = []
        self.missing: list[str] = []
        """Why some of the agent's tools cannot be had."""
        self.searches_refused = False

    async def load(self, *, resumed: bool) -> None:
        scene, services = self._scene, self._claim.services
        tools = Consulting(scene, self._turn, self._agent).tools()
        if services.files.large:
            tools.append(search_files(scene))
        for source in self._agent.tools:
            try:
                if isinstance(source, str):
                    tools += await services.mcp.tools(source, scene.team.mcp[source])
                else:
                    tools.append(function_tool(source))
            except (ToolError, ConfigError) as error:
                self.missing.append(str(error))
        for tool in tools:
            name = tool_name(f"{tool.server}_{tool.name}") if tool.name in self.tools else tool.name
            self.tools[name] = tool
        if resumed:
            self.calls = await self._claim.store.tool_calls.of(self._turn.id)
        if any(call.name == "search_history" for call in self.calls):
            self.offer_history()

    def offer_history(self) -> None:
        self.tools.setdefault("search_history", search_history(self._scene, self._turn))

    def declarations(self, searches: bool) -> list[dict[str, Any]]:
        return [
            replace(tool, name=name).declaration
            for name, tool in self.tools.items()
            if searches or not (tool.built_in and tool.name in SEARCHES)
        ]

    def withdraw_searches(self) -> bool:
        """After a refused request: whether to try without our search tools. The model may take no
        tools at all, and its owner gave it none."""
        if self.searches_refused or not self.tools or self.declarations(searches=False):
            return False
        self.searches_refused = True
        return True

    @property
    def steps(self) -> int:
        return self.calls[-1].step + 1 if self.calls else 0

    @property
    def said(self) -> list[str]:
        """What the agent wrote before each step."""
        return [call.said for call in self.calls if call.said]

    async def record(self, said: str, requested: Sequence[RequestedCall]) -> None:
        step = self.steps
        async with self._claim.write():
            await self._claim.still_open(self._turn)
            for number, wanted in enumerate(requested[:_CALLS_PER_STEP]):
                call_id = new_id()
                call = ToolCall(
                    call_id, self._turn.id, step, number, "" if number else said,
                    storable(wanted.id) or call_id, tool_name(wanted.name) or "unnamed",
                    storable(wanted.arguments) or "{}",
                )  # fmt: skip
                if self._needs_approval(call.name):
                    call = await self._ask_approval(call)
                await self._claim.store.tool_calls.add(call)
                self.calls.append(call)

    async def finish(self) -> None:
        """Give every recorded call its result. Those of one step run concurrently."""
        if unfinished := [call for call in self.calls if call.state != "done"]:
            done = {call.id: call for call in await together(*map(self._finish, unfinished))}
            self.calls = [done.get(call.id, call) for call in self.calls]

    def messages(self, budget: int) -> list[ChatTurn]:
        """The steps so far. Results are shortened to fit, and never parted from their calls."""
        share = budget // max(1, len(self.calls))
        messages: list[ChatTurn] = []
        for _, group in groupby(self.calls, key=lambda call: call.step):
            calls = list(group)
            asked = [
                {
                    "id": call.model_id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(_parsed(call) or {})},
                }
                for call in calls
            ]
            said = calls[0].said or None
            messages.append({"role": "assistant", "content": said, "tool_calls": asked})
            for call in calls:
                result = defuse(shorten(call.result, share))
                messages.append({"role": "tool", "tool_call_id": call.model_id, "content": result})
        return messages

    def _needs_approval(self, name: str) -> bool:
        tool = self.tools.get(name)
        marked = approval_names(self._agent)
        return tool is not None and not marked.isdisjoint((tool.name, tool_name(tool.server)))

    async def _ask_approval(self, call: ToolCall) -> ToolCall:
        shown = json.dumps(_parsed(call), ensure_ascii=False).replace("`", "\\u0060")
        if len(shown) > _ARGUMENTS_SHOWN:  # nobody may approve what they cannot read
            return replace(call, state="done", result="Error: too long to be shown for approval.")
        await self._claim.notice(
            self._scene.task,
            f"{self._agent.name} asks to run `{call.name}` with:\n```json\n{shown}\n```\n"
            f"Press a button, or write `@panel approve {call.id}` or `@panel deny {call.id}`.",
            (Button("Approve", f"approve {call.id}"), Button("Deny", f"deny {call.id}", True)),
        )
        return replace(call, state="waiting")

    async def _finish(self, call: ToolCall) -> ToolCall:
        if call.state == "waiting":
            call = await self._await_approval(call)
        tool = self.tools.get(call.name)
        if call.state == "denied":
            result = call.result
        elif tool is None:
            result = f"Error: there is no tool {call.name}. There is: {', '.join(self.tools)}."
        elif call.state == "running" and not tool.built_in:
            result = _INTERRUPTED
            await self._claim.notice(
                self._scene.task,
                f"A restart interrupted {self._agent.name}'s call to `{call.name}`. "
                "Its outcome is unknown, and it was not repeated.",
            )
        else:
            call = await self._move(call, "running")
            result = await self._run(tool, call)
        return await self._move(call, "done", result)

    async def _move(self, call: ToolCall, state: CallState, result: str = "") -> ToolCall:
        async with self._claim.write(durable=state == "running"):
            await self._claim.still_open(self._turn)
            await self._claim.store.tool_calls.move(call.id, call.state, state, result)
        return replace(call, state=state, result=result)

    async def _await_approval(self, call: ToolCall) -> ToolCall:
        minutes = self._scene.team.limits.approval_minutes
        while call.state == "waiting":
            changed = self._claim.changed.watch()
            left = (call.created_at - now()) / SECOND + minutes * 60
            if left <= 0:
                await self._move(call, "denied", "Error: nobody approved this call in time.")
            call = await self._claim.store.tool_calls.get(call.id) or replace(call, state="denied")
            if call.state == "waiting":
                await wait(changed, min(left, 3600))
        return call

    async def _run(self, tool: Tool, call: ToolCall) -> str:
        scene, services, turn = self._scene, self._claim.services, self._turn
        task, limits, adapter = scene.task, scene.team.limits, self._claim.adapter
        services.emit(ToolStarted(task.room, task.id, turn.id, call.id, call.name, call.arguments))
        persona = self._agent.persona
        services.errands.send(
            task.id, lambda: adapter.activity(task.reply_room, task.message, persona, call.name)
        )
        try:
            if (arguments := _parsed(call)) is None:
                raise ToolError("wrong arguments: they must be one JSON object")
            async with asyncio.timeout(None if tool.built_in else limits.tool_seconds) as limit:
                result = await tool.run(call.id, arguments)
        except Exception as error:
            if tool.built_in and isinstance(error, StoreError | Fenced):
                raise
            services.emit(ErrorOccurred("tool"))
            log.warning("The tool %s failed (%s)", call.name, type(error).__name__)
            if isinstance(error, ToolError):
                result = f"Error: {error}"
            elif limit.expired():
                result = f"Error: it timed out after {limits.tool_seconds:g} s, outcome unknown."
            else:
                result = f"Error: {describe_error(error)}"
        result = storable(result).strip() or "(no output)"
        if len(result) > limits.tool_output:
            result = f"{result[: limits.tool_output]}\n(cut: it had {len(result):,} characters)"
        services.emit(ToolEnded(task.room, task.id, turn.id, call.id, call.name, result))
        return result


def _parsed(call: ToolCall) -> dict[str, object] | None:
    try:
        arguments = json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None
