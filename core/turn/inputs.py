"""Gathers what a turn's prompt is built from.

This step may search the shared files, download pictures, and pay for a new summary of the
history. Building the prompt from the result, in `core/prompts/`, has no side effects.
"""

from dataclasses import replace

from panelist.core.files.shared import SharedFiles
from panelist.core.models.types import Traits
from panelist.core.prompts.cuts import describe_cuts
from panelist.core.prompts.inputs import PromptInputs, SpeakingOrder
from panelist.core.prompts.pictures import MAX_PICTURES, choose_pictures
from panelist.core.prompts.request import hides_history, history_budget, transcript_of
from panelist.core.prompts.sizes import tokens
from panelist.core.prompts.stubs import LARGE_CHARACTERS
from panelist.core.speakers.order import place_of
from panelist.core.store import Store
from panelist.core.store.history import Entry
from panelist.core.store.turns import Turn
from panelist.core.team import Agent
from panelist.core.tools.built_in.attachments import read_file
from panelist.core.tools.built_in.tables import query_table
from panelist.core.turn.round import Round
from panelist.core.turn.tool_calls import ToolCalls
from panelist.core.turn.toolbox import Toolbox

_PASSAGES = 2
_ALWAYS_FITS_CHARACTERS = 200


class InputGatherer:
    def __init__(
        self, store: Store, files: SharedFiles, round_: Round, turn: Turn, agent: Agent
    ) -> None:
        self._store = store
        self._files = files
        self._round = round_
        self._turn = turn
        self._agent = agent
        self._gathered: dict[tuple[Traits, int, bool], PromptInputs] = {}
        self.order = _speaking_order(round_, turn)

    async def for_function(self, budget: int) -> PromptInputs:
        """An agent that is a plain function gets only the history."""
        inputs = await self._basics(Traits(), budget)
        await self._tell_of_cuts(inputs, can_open=False)
        return inputs

    async def for_model(self, calls: ToolCalls, traits: Traits, budget: int) -> PromptInputs:
        """Between a turn's steps only the calls change, unless the model or its budget does."""
        can_search = traits.tools and not calls.toolbox.optional_withdrawn
        key = traits, budget, can_search
        if key not in self._gathered:
            self._gathered[key] = await self.gather(calls.toolbox, traits, budget, can_search)
            await self._tell_of_cuts(self._gathered[key], can_open=can_search)
        return replace(
            self._gathered[key],
            # An MCP server may change its tools at any time.
            tools=calls.toolbox.specs(with_optional=can_search),
            calls=calls.recorded,
            call_pictures=calls.pictures if self._sees(traits) else {},
        )

    def offer_tools(self, toolbox: Toolbox, *, history_is_hidden: bool) -> None:
        """Add the tools that reach what the prompt does not hold."""
        history = self._round.history
        files = history.room_files(self._files)
        if history_is_hidden or history.has_other_threads:
            toolbox.offer_history()
        has_long_file = any(file.size > LARGE_CHARACTERS for file in files.attached)
        if files.pastes or has_long_file or (files.attached and history_is_hidden):
            toolbox.offer(read_file(files))
        if files.tables:
            toolbox.offer(query_table(files))

    async def gather(
        self, toolbox: Toolbox, traits: Traits, budget: int, can_search: bool, *, free: bool = False
    ) -> PromptInputs:
        """With `free`, nothing is paid for or downloaded."""
        history = self._round.history
        self.offer_tools(toolbox, history_is_hidden=bool(history.summary) or history.has_older)
        inputs = replace(
            await self._basics(traits, budget),
            notes=await self._store.notes.seen_from(history.state),
            passages=await self._passages(traits, can_search),
            tools=toolbox.specs(with_optional=can_search),
            missing_tools=toolbox.missing,
            tool_instructions=toolbox.instructions,
            earlier_results=await toolbox.earlier_results(history.entries),
        )
        # A small model would take longer over a summary than over the answer.
        if not (free or traits.small or self._agent.max_messages):
            room = history_budget(inputs)
            for_results = min(sum(map(tokens, inputs.earlier_results.values())), room // 2)
            await history.fit(self._agent, room - for_results, can_search)
        inputs = replace(inputs, entries=history.shown(stubs=can_search), summary=history.summary)
        if not free:
            inputs = await self._with_pictures(inputs)
        if hides_history(inputs):
            self.offer_tools(toolbox, history_is_hidden=True)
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
            order=self.order,
            traits=traits,
            budget=budget,
            teammates=[mate for mate in round_.present if mate.name != self._agent.name],
            briefs=round_.briefs,
            room_settings=history.state.settings,
            files=self._files,
            entries=history.shown(stubs=False),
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
        return await files.search(self._store, asked.text[:2000], _PASSAGES)

    async def _with_pictures(self, inputs: PromptInputs) -> PromptInputs:
        """A picture that is not chosen shows as its name."""
        round_, history = self._round, self._round.history
        if not any(entry.files for entry in history.entries):
            return inputs
        chosen = choose_pictures(history.entries, history.current(), round_.task.room.thread)
        if not self._sees(inputs.traits):
            return replace(inputs, unseen_pictures=bool(chosen))
        pictures = {id_: await round_.attachments.pictures(files) for id_, files in chosen.items()}
        return replace(inputs, pictures=pictures, unseen_pictures=not all(pictures.values()))

    def _sees(self, traits: Traits) -> bool:
        return traits.vision if self._agent.vision is None else self._agent.vision

    async def _tell_of_cuts(self, inputs: PromptInputs, *, can_open: bool) -> None:
        """Tell the room what the agent is not shown of the things that it was asked about."""
        history = self._round.history
        current = history.current()
        is_summary = inputs.task.options.get("summary", False)
        if self._turn.caller or not (is_summary or any(map(_may_be_cut, current))):
            return
        shown = transcript_of(inputs).shown(history_budget(inputs))
        lines = describe_cuts(current, shown, history.attached)
        if is_summary and len(shown) < len(inputs.entries):
            lines.append(f"- Only the latest {len(shown):,} messages. Ask for a shorter period.")
        if inputs.pictures:
            missing = sum(len(e.attachments) - len(inputs.pictures.get(e.id, ())) for e in current)
            if missing:
                lines.append(f"- Pictures left out: {missing}. A prompt takes {MAX_PICTURES}.")
        if lines:
            lines.insert(0, f"That is more than {self._agent.name} can read at once:")
            if can_open and not is_summary:
                lines.append("\nThe agents can look up the rest with their tools.")
            await self._round.attachments.tell_of_cuts("\n".join(lines))


def _may_be_cut(entry: Entry) -> bool:
    return bool(entry.file_text) or len(entry.text) > _ALWAYS_FITS_CHARACTERS


def _speaking_order(round_: Round, turn: Turn) -> SpeakingOrder:
    task, history = round_.task, round_.history
    standing = place_of(task, round_.team, history.state, turn)
    spoken = {entry.author for entry in history.entries if entry.task == task.id}
    is_followed = standing not in ("alone", "last")
    return SpeakingOrder(
        standing=standing,
        spoken=frozenset(spoken - {turn.agent}),
        may_be_next=frozenset(_may_be_next(round_, turn, spoken) if is_followed else ()),
        hands_over=task.mode == "dynamic" and not turn.caller,
    )


def _may_be_next(round_: Round, turn: Turn, spoken: set[str]) -> list[str]:
    """Return the next speaker or, if the mode decides later, those who are sure to get a turn."""
    task, team = round_.task, round_.team
    names = list(task.addressed)
    if not names and task.mode not in ("dynamic", "manager", *team.managers):
        names = round_.history.state.addressable(team)
    own = names.index(turn.agent) if turn.agent in names else -1
    others = [name for name in names[own + 1 :] + names[: own + 1] if name != turn.agent]
    waiting = [name for name in others if name not in spoken]
    if task.mode == "round-robin":
        return (waiting or others)[:1]
    is_debates_second_round = task.mode == "debate" and turn.round == 1
    return others if is_debates_second_round else waiting
