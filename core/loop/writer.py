"""Writes one turn: prompt, model and tools, or the agent's function."""

import asyncio
import logging
from dataclasses import replace
from typing import Any

from panelist.core.budgets import OverBudget
from panelist.core.calls import brief, call
from panelist.core.errors import PanelistError, StoreError
from panelist.core.events import FirstWord, TurnEnded, TurnGrew, TurnStarted
from panelist.core.loop.asking import Bill
from panelist.core.loop.built_in_tools import search_history
from panelist.core.loop.claim import Claim
from panelist.core.loop.scene import Scene
from panelist.core.loop.tool_use import ToolUse
from panelist.core.messages import SECOND, now
from panelist.core.models.client import Completion, Route
from panelist.core.models.failures import ModelFailure
from panelist.core.prompts.protocol import system_prompt
from panelist.core.prompts.transcript import (
    Transcript,
    defuse,
    shorten,
    size_of,
    tokens,
)
from panelist.core.replies import PASS, Cleaner
from panelist.core.secrets import storable
from panelist.core.store.history import Entry
from panelist.core.store.rooms import Fenced
from panelist.core.store.turns import Turn
from panelist.core.team import Agent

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
        self._plain = False
        """The model refused a request that had only our own tools, so it gets none."""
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
            cause = str(error) if isinstance(error, PanelistError) else brief(error)
            notice = f"{turn.agent} could not answer: {cause.rstrip('.')}."
            turn = replace(turn, state="failed", text=storable(notice))
        bill = self._bill
        await commit(
            self._claim, replace(turn, model=bill.model, tokens=bill.tokens, micros=bill.micros)
        )

    async def _by_function(self, agent: Agent) -> str:
        assert agent.function
        transcript = (await self._transcript(agent)).text(_FUNCTION_TOKENS)
        try:
            async with asyncio.timeout(agent.timeout) as limit:
                reply = await call(agent.function, transcript)
        except Exception as error:
            cause = f"it timed out after {agent.timeout:g} s" if limit.expired() else brief(error)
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
        if use.calls and "search_history" not in use.tools:
            use.tools["search_history"] = search_history(scene, turn)

        def draft() -> str:
            return "\n\n".join(filter(None, (*use.said, cleaner.partial(self._raw))))

        grew = TurnGrew(turn.room, turn.task, turn.id, draft)

        def on_text(text: str) -> None:
            self._raw = text
            self._first_word()
            self._claim.services.emit(grew)

        async def build(route: Route, budget: int) -> dict[str, Any]:
            self._raw = ""
            return await self._request(agent, use, route, budget)

        self._claim.drafts[turn.id] = draft
        tries = _EMPTY_TRIES
        while True:
            await use.finish()
            try:
                completion = await scene.asker.ask(agent, build, self._bill, on_text)
            except ModelFailure as failure:
                only_searches = use.tools and all(name.startswith("search_") for name in use.tools)
                if failure.kind != "request" or self._plain or agent.tools or not only_searches:
                    raise
                self._plain = True
                continue
            text = cleaner.final(completion.text)
            own = "" if text == PASS else text
            if completion.calls and use.tools and use.steps < team.limits.tool_steps:
                self._raw = ""
                await use.record(own, completion.calls)
            elif text:
                return "\n\n".join(filter(None, (*use.said, own))) or PASS
            elif (tries := tries - 1) == 0 or completion.calls or _out_of_tokens(completion):
                raise ModelFailure(_why_empty(completion))

    async def _request(
        self, agent: Agent, use: ToolUse, route: Route, budget: int
    ) -> dict[str, Any]:
        scene, turn, traits = self._scene, self._turn, route.traits
        memory, task, files = scene.memory, scene.task, self._claim.services.files
        briefs = [
            scene.team.instructions.strip(),
            memory.state.settings.get("instructions", ""),
            task.options.get("instructions", ""),
        ]
        system = system_prompt(
            agent,
            scene.team,
            small=traits.small,
            teammates=[mate for mate in scene.present if mate.name != agent.name],
            hands_over=task.mode == "dynamic" and not turn.caller,
            briefs=briefs,
            files=files,
        )
        searches = traits.tools and not self._plain
        if files.names and (traits.small or (files.large and not searches)) and memory.task_entry:
            found = await files.search(self._claim.store, memory.task_entry.text, 2)
            system += f"\n\n{shorten(found, budget // 2)}\nName the file if you use it." * bool(
                found
            )
        steps = use.messages(budget // 2)
        left = max(budget - tokens(system) - size_of(steps), budget // 4)
        # A small model would take longer over a summary than over the answer.
        if not traits.small and not agent.max_messages:
            await memory.fold(agent, left)
        transcript = await self._transcript(agent, use.missing)
        transcript = await self._with_pictures(
            transcript, traits.vision if agent.vision is None else agent.vision
        )
        if memory.summary or transcript.cuts(left):
            use.tools.setdefault("search_history", search_history(scene, turn))
        offered = [
            replace(tool, name=name).declaration
            for name, tool in use.tools.items()
            if searches or not (tool.built_in and name.startswith("search_"))
        ]
        left -= tokens(str(offered)) if offered else 0
        messages = [{"role": "system", "content": defuse(system)}, *transcript.messages(left)]
        request: dict[str, Any] = {"messages": messages + steps}
        if offered:
            request["tools"] = offered
            if use.steps >= scene.team.limits.tool_steps:
                request["tool_choice"] = "none"
            elif not (use.steps or turn.round or turn.caller) and "tool_choice" in task.options:
                request["tool_choice"] = task.options["tool_choice"]
        return request

    async def _transcript(self, agent: Agent, troubles: list[str] | None = None) -> Transcript:
        scene, turn, memory = self._scene, self._turn, self._scene.memory
        entries, cues = memory.entries, [f"Some tools are missing: {t}" for t in troubles or ()]
        if turn.caller:
            entries = entries + await self._private_exchange()
            cues.append(f"{turn.caller} asked you this in private. Answer {turn.caller} alone.")
        else:
            if memory.overtaken and (asked := memory.task_entry):
                cues.append(f"The message to answer now is: {shorten(asked.text, 100)}")
            cues += filter(None, [turn.instruction])
        if agent.max_messages:
            older = entries[: -agent.max_messages]
            entries = [e for e in older if e.id == scene.task.message] + entries[len(older) :]
        summary = "" if agent.max_messages else memory.summary
        return Transcript(scene.team, entries, agent.name, summary, scene.task.message, cues)

    async def _private_exchange(self) -> list[Entry]:
        """What the caller asked this agent before, with the answers, and what it asks now."""
        scene, turn = self._scene, self._turn
        floor = scene.memory.state.floor
        earlier = await self._claim.store.turns.consults(scene.task, turn.caller, turn.agent, floor)
        said = []
        for consult in earlier:
            if consult.state == "written":
                said += [(turn.caller, consult.instruction), (turn.agent, consult.text)]
        said.append((turn.caller, turn.instruction))
        return [Entry(turn.id, turn.position, "agent", name, name, text) for name, text in said]

    async def _with_pictures(self, transcript: Transcript, sees: bool) -> Transcript:
        """Only the pictures that came with the task are sent. Older ones stay as a note."""
        fresh = [entry for entry in self._scene.memory.fresh() if entry.files and entry.file_text]
        if not fresh:
            return transcript
        if not sees:
            return replace(transcript, cues=[*transcript.cues, "You cannot see the picture."])
        images = {entry.id: await self._scene.files.pictures(entry) for entry in fresh}
        return replace(transcript, images=images)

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
