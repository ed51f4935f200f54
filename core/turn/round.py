"""A round is the turns that are planned together. They speak in parallel, on the same history."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from panelist.core.adapter import Adapter
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.team import Agent, Team
from panelist.core.turn.attachments import Attachments
from panelist.core.turn.history import HistoryWindow
from panelist.core.turn.model_calls import ModelCaller


@dataclass(frozen=True, slots=True)
class Round:
    task: Task
    team: Team
    history: HistoryWindow
    attachments: Attachments
    caller: ModelCaller

    @property
    def briefs(self) -> list[str]:
        """The standing instructions of the team and of the room."""
        return [self.team.instructions.strip(), self.history.state.settings.get("instructions", "")]

    @property
    def present(self) -> list[Agent]:
        """The agents that are not muted in this room."""
        return self.history.state.present(self.team)


class RoundLoader:
    """Loads the rounds of one room."""

    def __init__(
        self,
        lease: RoomLease,
        feed: OutboxFeed,
        adapter: Adapter,
        new_caller: Callable[[Task, Team, RoomState], ModelCaller],
    ) -> None:
        self._lease = lease
        self._feed = feed
        self._adapter = adapter
        self.new_caller = new_caller
        self._summarising = asyncio.Lock()

    def attachments_for(self, task: Task) -> Attachments:
        """A discussion keeps this for all its rounds, so that it fetches a picture only once."""
        return Attachments(self._lease, self._feed, self._adapter, task)

    async def load(
        self, task: Task, team: Team, state: RoomState, cutoff: int, attachments: Attachments
    ) -> Round:
        caller = self.new_caller(task, team, state)
        history = HistoryWindow(self._lease, caller, self._summarising, task, team, state, cutoff)
        await history.load(attachments)
        return Round(task, team, history, attachments, caller)


def turns_left(task: Task, team: Team, turns: Sequence[Turn]) -> int:
    """Return how many more turns the task's discussion may have. Consults count as turns."""
    limit = task.options.get("max_turns", team.max_turns)
    return max(0, limit - sum(turn.kind != "notice" for turn in turns))
