"""Takes a planned turn to written, passed or failed, and stores the outcome."""

import logging
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, replace
from functools import cache, partial

from panelist.core.events import FirstWord, Listeners, TurnEnded, TurnGrew, TurnStarted
from panelist.core.files.shared import SharedFiles
from panelist.core.prompts.replies import PASS
from panelist.core.runtime.activity import ActivitySigns
from panelist.core.runtime.budgets import OverBudget
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.notices import failure_notice
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.rooms import Fenced
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError, StoreError, describe_error
from panelist.core.team import Agent
from panelist.core.tools.mcp import McpServers
from panelist.core.turn.answers import Answer, ModelAnswer, function_answer
from panelist.core.turn.consults import ConsultTools, StartConsult
from panelist.core.turn.inputs import InputGatherer
from panelist.core.turn.model_calls import Bill
from panelist.core.turn.replacing import replace_turn
from panelist.core.turn.round import Round
from panelist.core.turn.tool_calls import ToolCalls
from panelist.core.turn.toolbox import Toolbox

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnWriter:
    """Writes the turns of one room."""

    lease: RoomLease
    feed: OutboxFeed
    signs: ActivitySigns
    listeners: Listeners
    mcp: McpServers
    shared_files: Callable[[], SharedFiles]
    """Returns the current files, which change when the team file is reloaded."""
    start_consult: StartConsult
    unsaved: MutableMapping[str, Turn]
    """Finished turns that the store failed to take. They outlive the runner, so that a room which
    is tried again does not pay for them twice."""

    async def write(self, round_: Round, turn: Turn, *, resumed: bool) -> bool:
        """Write and store the turn. Return False if a budget has run out for every agent."""
        if finished := self.unsaved.get(turn.id):
            await self.commit(round_.task, finished)
            return True
        self.listeners.emit(TurnStarted(turn.room, turn.task, turn.id, turn.agent, turn.caller))
        bill, affordable = Bill(turn=turn.id), True
        try:
            answer = await self._answer(round_, turn, bill, resumed)
        except (StoreError, Fenced):
            raise
        except Exception as error:
            affordable = not (isinstance(error, OverBudget) and error.everyone)
            turn = replace(turn, state="failed", text=_describe_failure(turn, error))
        else:
            if answer.text == PASS:
                turn = replace(turn, state="passed")
            else:
                turn = replace(turn, state="written", text=answer.text, cut=answer.cut)
        turn = replace(turn, model=bill.model, tokens=bill.tokens, micros=bill.micros)
        await self.commit(round_.task, turn)
        return affordable

    async def commit(self, task: Task, turn: Turn) -> None:
        """Store a turn's outcome and, if the room will see it, add it to the history."""
        store, turn = self.lease.store, replace(turn, ended_at=now())
        self.unsaved[turn.id] = turn
        async with self.lease.write():
            ended_now = await store.turns.end(turn)
            if ended_now and turn.state == "written" and turn.kind == "reply":
                if "retry" in task.options:
                    await replace_turn(store, task.options["retry"], turn)
                await store.history.add_turn(turn)
        self.unsaved.pop(turn.id, None)
        if not ended_now:  # it was stopped meanwhile
            return
        self.feed.changed.fire()
        self.listeners.emit(
            TurnEnded(turn.room, turn.task, turn.id, turn.agent, turn.caller, turn.state, turn.text)
        )

    async def _answer(self, round_: Round, turn: Turn, bill: Bill, resumed: bool) -> Answer:
        agent = _agent_of(round_, turn)
        files = self.shared_files()
        if agent.files:  # The manager, or an agent made in chat, may share a name with their owner.
            files = files.for_agent(agent.name)
        if not turn.caller:
            self.signs.show(round_.task, agent.persona)
        gatherer = InputGatherer(self.lease.store, files, round_, turn, agent)
        report_first_word = cache(partial(self._report_first_word, round_.task, turn))
        if agent.function:
            text = await function_answer(agent, gatherer)
            report_first_word()
            return Answer(text)

        calls = await self._tool_calls(round_, turn, agent, files)
        if resumed:
            await calls.resume()
        answer = ModelAnswer(round_, agent, gatherer, calls)
        self.feed.drafts[turn.id] = answer.draft
        grew = TurnGrew(turn.room, turn.task, turn.id, answer.draft)

        def on_growth() -> None:
            report_first_word()  # it is cached, so only the first call reports
            self.listeners.emit(grew)

        return await answer.complete(bill, on_growth)

    async def _tool_calls(
        self, round_: Round, turn: Turn, agent: Agent, files: SharedFiles
    ) -> ToolCalls:
        toolbox = Toolbox(self.lease.store, files, round_, turn)
        consulting = ConsultTools(self.lease, self.start_consult, round_, turn, agent)
        await toolbox.fill(agent, self.mcp, consulting.tools())
        return ToolCalls(
            lease=self.lease,
            feed=self.feed,
            signs=self.signs,
            listeners=self.listeners,
            toolbox=toolbox,
            limits=round_.team.limits,
            task=round_.task,
            turn=turn,
            agent=agent,
        )

    def _report_first_word(self, task: Task, turn: Turn) -> None:
        if turn.round == 0 and not turn.caller:
            seconds = (now() - task.created_at) / SECOND
            self.listeners.emit(FirstWord(task.room, task.id, seconds))


def _agent_of(round_: Round, turn: Turn) -> Agent:
    team = round_.team
    if round_.task.options.get("summary"):
        # The manager's model writes the summary, even if a function is the manager.
        return team.manager.model_copy(update={"function": None, "prompt": "", "tools": ()})
    agent = team.find(turn.agent)
    if agent is None:
        raise PanelistError("it has left the team")
    return agent


def _describe_failure(turn: Turn, error: Exception) -> str:
    if isinstance(error, PanelistError):
        cause = str(error)
    else:
        log.error("The turn of %s failed", turn.agent, exc_info=error)
        cause = describe_error(error)
    return failure_notice(turn, cause)
