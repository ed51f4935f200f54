"""The tools that Panelist itself offers: searching, and consulting another agent."""

import asyncio
from typing import Any

from panelist.core.prompts.transcript import body, labelled, labels, shorten
from panelist.core.store.turns import Turn
from panelist.core.support.secrets import storable
from panelist.core.team import Agent
from panelist.core.tools.tool import Tool, ToolError, object_schema
from panelist.core.turn.round import Scene, cap_of

SEARCHES = ("search_files", "search_history")
_QUERY = object_schema({"query": {"type": "string", "description": "A few key words"}})
_NOTHING = "Nothing matches. Try other words."


def search_files(scene: Scene) -> Tool:
    async def run(call_id: str, arguments: dict[str, Any]) -> str:
        shared = scene.claim.services.files
        return await shared.search(scene.claim.store, _text(arguments, "query"), 5) or _NOTHING

    return Tool("search_files", "Search the team's shared files.", _QUERY, run, built_in=True)


def search_history(scene: Scene, turn: Turn) -> Tool:
    async def run(call_id: str, arguments: dict[str, Any]) -> str:
        search, words = scene.claim.store.search, _text(arguments, "query")
        found = await search.messages(scene.memory.state, words, turn.cutoff, 10)
        people = labels(found, scene.team)
        lines = (
            labelled(f"{people.get((e.author, e.name), e.name)}:", shorten(body(e), 400))
            for e in sorted(found, key=lambda entry: entry.position)
        )
        return "\n".join(lines) or _NOTHING

    about = "Search this room's older messages, which you are no longer shown."
    return Tool("search_history", about, _QUERY, run, built_in=True)


class Consulting:
    """`SendMessage` and `GetResponse` for one turn. A consult is a turn that is never posted."""

    def __init__(self, scene: Scene, turn: Turn, agent: Agent) -> None:
        self._scene = scene
        self._turn = turn
        self._agent = agent
        self._callees = [mate for mate in scene.present if mate.name in (agent.can_call or ())]

    def tools(self) -> list[Tool]:
        names = [mate.name for mate in self._callees if mate.name != self._agent.name]
        if not names or self._turn.depth >= self._scene.team.limits.consult_depth:
            return []
        recipient = {"recipient": {"type": "string", "enum": names}}
        # An Agency's async_mode settles `wait` for the whole task.
        fixed = self._scene.task.options.get("wait")
        wait = {"wait": {"type": "boolean", "description": "Wait for the answer; true by default"}}
        send = Tool(
            "SendMessage",
            "Ask a teammate in private. The room sees neither the message nor the answer.",
            object_schema(
                recipient | {"message": {"type": "string"}}, **(wait if fixed is None else {})
            ),
            self._send,
            built_in=True,
        )
        collect = Tool(
            "GetResponse",
            "Get the answer to your last message to a teammate, or hear that it is in progress.",
            object_schema(recipient, wait={"type": "boolean", "description": "Wait for it"}),
            self._collect,
            built_in=True,
        )
        return [send] if fixed else [send, collect]

    async def _send(self, call_id: str, arguments: dict[str, Any]) -> str:
        scene, turn, claim = self._scene, self._turn, self._scene.claim
        callee = self._callee(arguments)
        # It takes the call's id, so that a restart finds it and does not ask twice.
        consult = Turn(
            call_id, turn.task, turn.room, turn.room, "consult",
            agent=callee, round=turn.round, position=turn.position, cutoff=turn.cutoff,
            reason=f"consulted by {turn.agent}", instruction=storable(_text(arguments, "message")),
            caller=turn.agent, depth=turn.depth + 1,
        )  # fmt: skip
        async with claim.write():
            await claim.still_open(turn)
            turns = [t for t in await claim.store.turns.of(turn.task) if t.kind != "notice"]
            if all(other.id != call_id for other in turns):
                if len(turns) >= cap_of(scene.task, scene.team):
                    raise ToolError("this discussion has no turns left; answer with what you have")
                await claim.store.turns.add(consult)
        running = scene.start_consult(consult)
        if scene.task.options.get("wait", arguments.get("wait")) is False:
            return f"Sent. {callee} is working on it. Collect the answer later with GetResponse."
        await asyncio.shield(running)
        return _outcome(await claim.store.turns.get(call_id) or consult)

    async def _collect(self, call_id: str, arguments: dict[str, Any]) -> str:
        scene, turns = self._scene, self._scene.claim.store.turns
        callee = self._callee(arguments)
        asked = await turns.consults(scene.task, self._agent.name, callee, scene.memory.state.floor)
        if not asked:
            raise ToolError(f"you have not asked {callee} anything; use SendMessage first")
        last = asked[-1]
        # Waiting only downwards rules out two agents that wait for each other.
        if last.state == "planned" and arguments.get("wait") and last.depth > self._turn.depth:
            await asyncio.shield(scene.start_consult(last))
            last = await turns.get(last.id) or last
        return _outcome(last)

    def _callee(self, arguments: dict[str, Any]) -> str:
        callee = self._scene.team.find(_text(arguments, "recipient"))
        if callee is None or callee not in self._callees or not self._agent.may_call(callee.name):
            names = ", ".join(mate.name for mate in self._callees)
            raise ToolError(f"you may only send to {names}")
        return callee.name


def _outcome(consult: Turn) -> str:
    if consult.state == "planned":
        return f"In progress: {consult.agent} has not answered yet."
    return consult.text or f"{consult.agent} had nothing to add."


def _text(arguments: dict[str, Any], name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise ToolError(f"wrong arguments: {name} is required, as text")
    return value
