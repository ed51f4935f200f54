"""Gathers what a turn's prompt is built from.

This step may search the shared files, download pictures, and pay for a new summary of the
history. Building the prompt from the result, in `core/prompts/`, has no side effects.
"""

from dataclasses import replace

from panelist.core.files.shared import SharedFiles
from panelist.core.models.types import Traits
from panelist.core.prompts.inputs import PromptInputs, SpeakingOrder
from panelist.core.prompts.request import hides_history, history_budget
from panelist.core.speakers.order import place_of
from panelist.core.store import Store
from panelist.core.store.turns import Turn
from panelist.core.team import Agent
from panelist.core.turn.round import Round
from panelist.core.turn.tool_calls import ToolCalls

_PASSAGES = 2


class InputGatherer:
    def __init__(
        self, store: Store, files: SharedFiles, round_: Round, turn: Turn, agent: Agent
    ) -> None:
        self._store = store
        self._files = files
        self._round = round_
        self._turn = turn
        self._agent = agent
        self.order = _speaking_order(round_, turn)

    async def for_function(self, budget: int) -> PromptInputs:
        """An agent that is a plain function gets only the history."""
        return await self._basics(Traits(), budget)

    async def for_model(self, calls: ToolCalls, traits: Traits, budget: int) -> PromptInputs:
        toolbox, history = calls.toolbox, self._round.history
        can_search = traits.tools and not toolbox.optional_withdrawn
        inputs = replace(
            await self._basics(traits, budget),
            passages=await self._passages(traits, can_search),
            missing_tools=toolbox.missing,
            calls=calls.recorded,
        )
        # A small model would take longer over a summary than over the answer.
        if not traits.small and not self._agent.max_messages:
            await history.fit(self._agent, history_budget(inputs))
        inputs = replace(
            inputs, entries=history.entries, summary=history.summary, overtaken=history.overtaken
        )
        inputs = await self._with_pictures(inputs)
        if hides_history(inputs):
            toolbox.offer_history()
        return replace(inputs, tools=toolbox.specs(with_optional=can_search))

    async def _basics(self, traits: Traits, budget: int) -> PromptInputs:
        round_, turn, history = self._round, self._turn, self._round.history
        earlier_consults = []
        if turn.caller:
            earlier_consults = await self._store.turns.consults(
                round_.task, turn.caller, turn.agent, history.state.floor
            )
        return PromptInputs(
            agent=self._agent,
            team=round_.team,
            task=round_.task,
            turn=turn,
            traits=traits,
            budget=budget,
            teammates=[mate for mate in round_.present if mate.name != self._agent.name],
            briefs=round_.briefs,
            files=self._files,
            entries=history.entries,
            summary=history.summary,
            overtaken=history.overtaken,
            earlier_consults=earlier_consults,
        )

    async def _passages(self, traits: Traits, can_search: bool) -> str:
        """Search the shared files for a model that is neither shown them nor able to search."""
        files, asked = self._files, self._round.history.task_entry
        out_of_reach = bool(files.names) if traits.small else bool(files.large) and not can_search
        if not (out_of_reach and asked):
            return ""
        return await files.search(self._store, asked.text, _PASSAGES)

    async def _with_pictures(self, inputs: PromptInputs) -> PromptInputs:
        """Only the pictures that came with the task are sent. An older one shows as its name."""
        round_, agent = self._round, self._agent
        entries = [e for e in round_.history.unanswered() if e.files and e.file_text]
        if not entries:
            return inputs
        sees = inputs.traits.vision if agent.vision is None else agent.vision
        if not sees:
            return replace(inputs, unseen_pictures=True)
        pictures = {entry.id: await round_.attachments.pictures(entry) for entry in entries}
        return replace(inputs, pictures=pictures)


def _speaking_order(round_: Round, turn: Turn) -> SpeakingOrder:
    task, team, history = round_.task, round_.team, round_.history
    standing = place_of(task, team, history.state, turn)
    spoken = {entry.author for entry in history.entries if entry.task == task.id}
    expected = set(task.addressed or history.state.addressable(team))
    if standing == "open" and task.mode != "debate":
        expected = set(task.addressed)
    repeats = (standing == "middle" and team.max_loops > 1) or (
        task.mode == "debate" and turn.round == 1
    )
    still_to_speak = expected if repeats else expected - spoken
    if standing in ("alone", "last"):
        still_to_speak = set()
    return SpeakingOrder(
        standing=standing,
        spoken=frozenset(spoken - {turn.agent}),
        still_to_speak=frozenset(still_to_speak - {turn.agent}),
        hands_over=task.mode == "dynamic" and not turn.caller,
    )
