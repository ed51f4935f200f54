"""One task's discussion: finish the open turns, else ask who is next, until nobody is."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from panelist.core.discussion.opening import CAPPED, open_task
from panelist.core.models.client import Route
from panelist.core.prompts.transcript import Transcript, defuse, tokens
from panelist.core.runtime.lease import Claim
from panelist.core.speakers import speaker_function, state_key
from panelist.core.speakers.view import ChatMessage, Choice, View
from panelist.core.store.history import END, Entry
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import together
from panelist.core.support.errors import describe_error
from panelist.core.support.secrets import storable
from panelist.core.team import Team, fold
from panelist.core.turn.attachments import Attachments
from panelist.core.turn.history import Memory
from panelist.core.turn.model_calls import Asker
from panelist.core.turn.round import Scene, cap_of
from panelist.core.turn.writer import Writer, commit

log = logging.getLogger(__name__)

STOPPED = "it was stopped"
NOTHING_SAID = "Nothing has been said here yet."
_SUMMARY = (
    "Sum up this conversation under three headings: Decisions, Disagreements, Open questions. "
    'Write "none" under one that has nothing.'
)


class Discussion:
    def __init__(
        self,
        claim: Claim,
        task: Task,
        team: Team,
        start_consult: Callable[[Turn], asyncio.Task[None]],
        start_fold: Callable[[Memory], None],
    ) -> None:
        self._claim = claim
        self._store = claim.store
        self._team = team
        self._start_consult = start_consult
        self._start_fold = start_fold
        self.task = task

    @cached_property
    def _files(self) -> Attachments:
        """Not made until the task is open, as its notices go where the task is answered."""
        return Attachments(self._claim, self.task)

    async def run(self) -> None:
        """Return once the task is done. Every step is stored, so a restart calls this again."""
        state = await self._store.rooms.get(self.task.room)
        turns: list[Turn] = []
        if self.task.state == "queued":
            self.task = await open_task(self._claim, self.task, self._team, state)
            if self.task.options.get("summary") and not await self._store.history.latest(state, 1):
                return await self.end("there was nothing to sum up", NOTHING_SAID)
        else:
            turns = await self._store.turns.of(self.task.id)
        if self.task.mode not in self._team.modes:  # the team file has dropped it
            self.task = replace(self.task, mode=self._team.speaker)
        planned = [turn for turn in turns if turn.kind == "reply" and turn.state == "planned"]
        resumed = bool(planned)
        while True:
            if not planned and not (planned := await self._plan(state, turns)):
                return None
            scene = await self.scene(state, planned[0].cutoff)
            writers = [Writer(scene, turn) for turn in planned]
            await together(*(writer.write(resumed=resumed) for writer in writers))
            if any(writer.over_budget for writer in writers):
                return await self.end("a daily budget was spent")
            self._start_fold(scene.memory)
            planned, resumed = [], False
            state = await self._store.rooms.get(self.task.room)
            turns = await self._store.turns.of(self.task.id)

    async def scene(self, state: RoomState, cutoff: int) -> Scene:
        claim, task, team = self._claim, self.task, self._team
        asker = Asker(claim, task, team, state.settings.get("budget"))
        memory = await Memory.load(asker, self._files, state, cutoff)
        return Scene(claim, task, team, asker, memory, self._files, self._start_consult)

    async def end(self, ending: str, notice: str = "") -> None:
        async with self._claim.write():
            await self._begin()
            if notice:
                await self._claim.notice(self.task, notice)
            await self._store.tasks.end(self.task, storable(ending))

    async def _begin(self) -> None:
        if self.task.state == "queued":
            await self._store.tasks.start(self.task)
            self.task = replace(self.task, state="running")

    async def _plan(self, state: RoomState, turns: list[Turn]) -> list[Turn]:
        """Commit the next round with the speaker function's new state, or end the discussion."""
        claim, team = self._claim, self._team
        view = await self._view(state, turns)
        choice = await self._choose(view, state)
        key = state_key(self.task.mode)
        async with claim.write():
            await self._begin()
            if choice.state is not None and choice.state != state.settings.get(key, {}):
                await self._store.rooms.configure(self.task.room, {key: choice.state})
            if (stored := await self._store.tasks.get(self.task.id)) is None or stored.stopped:
                await self.end(STOPPED)
                return []
            if claim.consults:  # one in the background may have taken a turn meanwhile
                turns = await self._store.turns.of(self.task.id)
            remaining = self._remaining(turns)
            speakers = [team.manager.name] if choice.closing else list(choice.agents)
            planned = await self._add(view, choice, speakers[:remaining])
            if speakers and not planned:
                await self.end(CAPPED, self._cap_notice())
            elif choice.closing:
                closing = replace(planned.pop(), state="written", text=storable(choice.closing))
                await commit(claim, closing)
                await self.end(choice.reason)
            elif not planned:
                silent = not view.turns and not claim.adapter.local and not view.addressed
                await self.end(choice.reason, f"Nobody answered: {choice.reason}." * silent)
        claim.outbox.fire()
        return planned

    async def _add(self, view: View, choice: Choice, speakers: list[str]) -> list[Turn]:
        if not speakers:
            return []
        task = self.task
        cutoff = await self._store.rooms.reserve(task.room, task.reply_room, len(speakers))
        turns = [
            Turn(
                new_id(), task.id, task.room, task.reply_room, "reply",
                agent=name, round=view.turns[-1].round + 1 if view.turns else 0,
                position=cutoff + number, cutoff=cutoff,
                reason=storable(choice.reason), instruction=storable(choice.instruction),
            )
            for number, name in enumerate(speakers, 1)
        ]  # fmt: skip
        for turn in turns:
            await self._store.turns.add(turn)
        return turns

    async def _choose(self, view: View, state: RoomState) -> Choice:
        team, task = self._team, self.task
        if task.options.get("summary"):
            asked = Choice([team.manager.name], "a summary was asked for", instruction=_SUMMARY)
            return Choice(reason="the summary was written") if view.turns else asked
        if not view.addressed:
            return Choice(reason="the agents addressed are muted or have left the team")
        phrase = fold(team.stop_phrase)
        if phrase and any(t.state == "written" and phrase in fold(t.text) for t in view.turns):
            return Choice(reason="an agent said the stop phrase")
        if ending := await self._terminated(view):
            return Choice(reason=ending)
        pick = speaker_function(task.mode, team)
        choice = await pick(view, state.settings.get(state_key(task.mode), {}))
        return replace(choice, agents=[name for name in choice.agents if name in view.reachable])

    async def _terminated(self, view: View) -> str:
        if self._team.termination is None:
            return ""
        asked = await self._store.history.get(self.task.room, self.task.message)
        said = [
            ChatMessage("assistant", t.agent, t.text) for t in view.turns if t.state == "written"
        ]
        try:
            done = await view.call(
                self._team.termination, [ChatMessage.of(asked), *said] if asked else said
            )
        except Exception as error:
            log.warning(
                "The termination function failed, so it is ignored: %s", describe_error(error)
            )
            return ""
        return "the termination function said so" if done else ""

    async def _view(self, state: RoomState, turns: list[Turn]) -> View:
        task, team = self.task, self._team
        replies = [turn for turn in turns if turn.kind == "reply"]
        present = state.present(team)
        callers = [agent for agent in team.agents if any(t.agent == agent.name for t in replies)]
        reachable = [
            agent.name
            for agent in present
            if agent.entry or agent in callers or any(c.may_call(agent.name) for c in callers)
        ]
        addressed = task.addressed or [agent.name for agent in present if agent.entry]

        async def history() -> list[Entry]:
            return (await self.scene(state, END)).memory.entries

        async def text() -> str:
            asked = await self._store.history.get(task.room, task.message)
            return asked.text if asked else ""

        async def ask_manager(system: str, closing: str, schema: dict[str, Any]) -> str:
            return await _ask_manager(await self.scene(state, END), system, closing, schema)

        return View(
            team, text, [name for name in addressed if name in reachable], not task.addressed,
            reachable, replies, self._remaining(turns), task.options, history, ask_manager,
        )  # fmt: skip

    def _remaining(self, turns: list[Turn]) -> int:
        return max(0, cap_of(self.task, self._team) - sum(t.kind != "notice" for t in turns))

    def _cap_notice(self) -> str:
        if self.task.options.get("told_of_cap"):
            return ""
        return (
            f"The discussion reached its limit of {self._team.max_turns} turns (max_turns). "
            "Mention an agent to go on."
        )


async def _ask_manager(scene: Scene, system: str, closing: str, schema: dict[str, Any]) -> str:
    memory, team = scene.memory, scene.team
    system = defuse("\n\n".join(filter(None, (system, *scene.briefs))))
    asked = f"The task is: {memory.task_entry.text}" if memory.task_entry else ""
    cues = [asked, closing] if memory.overtaken else [closing]
    transcript = Transcript(team, memory.entries, "", memory.summary, scene.task.message, cues)

    async def build(route: Route, budget: int) -> dict[str, Any]:
        seen = transcript.messages(budget - tokens(system))
        request: dict[str, Any] = {"messages": [{"role": "system", "content": system}, *seen]}
        if route.traits.schemas:
            shape = {"name": "decision", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        return request

    return await scene.asker.aside(team.manager, build)
