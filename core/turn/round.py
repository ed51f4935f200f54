"""Everything that the turns of one round have in common."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from panelist.core.runtime.lease import Claim
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.team import Agent, Team
from panelist.core.turn.attachments import Attachments
from panelist.core.turn.history import Memory
from panelist.core.turn.model_calls import Asker


@dataclass(frozen=True, slots=True)
class Scene:
    claim: Claim
    task: Task
    team: Team
    asker: Asker
    memory: Memory
    files: Attachments
    start_consult: Callable[[Turn], asyncio.Task[None]]
    """Runs a planned consult, unless it is running already."""

    @property
    def briefs(self) -> list[str]:
        """The standing instructions of the team and of the room."""
        return [self.team.instructions.strip(), self.memory.state.settings.get("instructions", "")]

    @property
    def present(self) -> list[Agent]:
        return self.memory.state.present(self.team)


def cap_of(task: Task, team: Team) -> int:
    """The most turns, consults included, that the task's discussion may have."""
    return int(task.options.get("max_turns", team.max_turns))
