"""Decides which tool calls need a person's approval, asks for it, and waits for the answer."""

import json
from dataclasses import dataclass, replace

from panelist.core.chat.controls import Button
from panelist.core.prompts.tool_steps import parse_arguments
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.revisions import revise_notice
from panelist.core.store.tasks import Task
from panelist.core.store.tool_calls import ToolCall
from panelist.core.store.turns import Turn
from panelist.core.support.clock import SECOND, now
from panelist.core.support.concurrency import wait
from panelist.core.team import Agent
from panelist.core.tools.checks import APPROVABLE_BUILT_INS, DESTRUCTIVE
from panelist.core.tools.tool import Tool, approval_names, is_listed, qualified_name
from panelist.core.turn.toolbox import Toolbox

NOT_RUN = ("Error: denied.", "Error: nobody approved this call in time.")
"""The results of calls that never ran, for lack of approval."""
_ARGUMENTS_SHOWN = 6000
_LONGEST_SLEEP_SECONDS = 3600


@dataclass(frozen=True, slots=True, kw_only=True)
class Approvals:
    lease: RoomLease
    feed: OutboxFeed
    toolbox: Toolbox
    task: Task
    turn: Turn
    agent: Agent
    minutes: float

    async def ask_if_needed(self, tool: Tool, call: ToolCall) -> ToolCall:
        """Return the call as it is to be stored. Call this in the transaction that stores it."""
        why = await self._reason(tool, call)
        if why is None:
            return call
        shown = json.dumps(parse_arguments(call), ensure_ascii=False).replace("`", "\\u0060")
        if len(shown) > _ARGUMENTS_SHOWN:  # nobody may approve what they cannot read
            return replace(call, state="done", result="Error: too long to be shown for approval.")
        approve = Button("Approve", f"approve {call.id}")
        deny = Button("Deny", f"deny {call.id}", danger=True)
        await self.feed.notice(
            self.task,
            f"{self.agent.name} asks to run `{call.name}` with:\n```json\n{shown}\n```\n{why}"
            f"Press a button, or write `@panel approve {call.id}` or `@panel deny {call.id}`.",
            (approve, deny),
            notice_id=call.id,
        )
        return replace(call, state="waiting")

    async def _reason(self, tool: Tool, call: ToolCall) -> str | None:
        """Return None if the call may run unasked, and otherwise what to add to the request."""
        if is_listed(tool, self.agent.approve):
            return ""
        if tool.destructive and DESTRUCTIVE in approval_names(self.agent):
            return ""
        unchecked = sorted(self.toolbox.unchecked_approvals)
        if unchecked and (not tool.built_in or tool.name in APPROVABLE_BUILT_INS):
            return (
                f"The list of tools that need approval names `{unchecked[0]}`, which cannot be "
                "found just now, so every tool needs it. "
            )
        # The model may have called a server's tool by either of its names.
        names = {call.name, tool.name, qualified_name(tool)}
        if tool.has_effects and names & await self._ran_before_retry():
            return "This is a retry, and the earlier answer has already run this tool. "
        return None

    async def _ran_before_retry(self) -> set[str]:
        """Return the names of the tools that ran for the answers which this task replaces."""
        store, names = self.lease.store, set[str]()
        task: Task | None = self.task
        while task and (replaced := task.options.get("retry")):
            old_turn = await store.turns.get(replaced)
            if old_turn is None:
                return {*names, *self.toolbox.tools}  # nothing tells what ran
            calls = await store.tool_calls.of_task(old_turn.task)
            started = [call for call in calls if call.state in ("running", "done")]
            names.update(call.name for call in started if call.result not in NOT_RUN)
            task = await store.tasks.get(old_turn.task)
        return names

    async def decision_on(self, call: ToolCall) -> ToolCall:
        """Wait until the call is approved or denied, or until its time has run out."""
        while call.state == "waiting":
            changed = self.lease.changed.watch()
            left = (call.created_at - now()) / SECOND + self.minutes * 60
            if left <= 0:
                await self._expire(call)
            call = await self.lease.store.tool_calls.get(call.id) or replace(call, state="denied")
            if call.state == "waiting":
                await wait(changed, min(left, _LONGEST_SLEEP_SECONDS))
        return call

    async def _expire(self, call: ToolCall) -> None:
        store = self.lease.store
        async with self.lease.write():
            await self.lease.require_planned(self.turn)
            if await store.tool_calls.move(call.id, "waiting", "denied", NOT_RUN[1]):
                outcome = (
                    f"Nobody approved {self.agent.name}'s call to `{call.name}` in time, "
                    "so it did not run."
                )
                await revise_notice(store, call.id, outcome)
                store.db.after_commit(self.feed.changed.fire)
