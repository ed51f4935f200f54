"""The history as one round sees it: a rolling summary, then the latest messages.

Old messages go into the summary many at a time. Between two summaries a prompt grows only at its
end, so providers can bill the rest as a cached prefix.
"""

import asyncio
import logging
from dataclasses import replace
from functools import partial

from panelist.core.models.failures import ModelFailure
from panelist.core.prompts.replies import Cleaner
from panelist.core.prompts.side_calls import summary_request
from panelist.core.prompts.transcript import Transcript, body, tokens
from panelist.core.runtime.budgets import OverBudget
from panelist.core.runtime.lease import RoomLease
from panelist.core.store.history import Entry
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.team import Agent, Team
from panelist.core.turn.attachments import Attachments
from panelist.core.turn.model_calls import ModelCaller

log = logging.getLogger(__name__)

KEPT_VERBATIM = 50
SUMMARISE_AT = 150
_LOADED = 200
_RECENT = 20
_FEWEST_WORTH_A_CALL = 4
_LONGEST_SUMMARY = 4000
# These are shares of a prompt's budget. The last tenth is left for the summary and the tools.
_AFTER_SUMMARY, _CROWDED, _FULL = 0.6, 0.8, 0.9


class HistoryWindow:
    def __init__(
        self,
        lease: RoomLease,
        caller: ModelCaller,
        summarising: asyncio.Lock,
        task: Task,
        team: Team,
        state: RoomState,
        cutoff: int,
    ) -> None:
        """`summarising` belongs to the room, so that only one summary is written at a time."""
        self._lease = lease
        self._store = lease.store
        self._caller = caller
        self._summarising = summarising
        self._task = task
        self._team = team
        self._cutoff = cutoff
        self._summary_failed = False
        self.state = state
        self.entries: list[Entry] = []
        self.summary_due: tuple[Agent, int] | None = None
        """The arguments for a `summarise` that can wait until the round is over."""

    async def load(self, attachments: Attachments) -> None:
        """Read the messages, and the files of the recent ones that have not been read yet."""
        history, task, state = self._store.history, self._task, self.state
        self.entries = await history.latest(
            state, _LOADED, cutoff=self._cutoff, after=state.summary_upto, hears=task.reply_room
        )
        if task.message and self.task_entry is None:
            asked = await history.get(task.room, task.message)
            if asked:
                self.entries.insert(0, asked)
        for index, entry in enumerate(self.entries):
            if entry.files and not entry.file_text:
                is_task = entry.id == task.message
                if is_task or index >= len(self.entries) - _RECENT:
                    self.entries[index] = await attachments.read(entry, tell=is_task)

    @property
    def summary(self) -> str:
        return self.state.summary

    @property
    def task_entry(self) -> Entry | None:
        return next((e for e in reversed(self.entries) if e.id == self._task.message), None)

    @property
    def overtaken(self) -> bool:
        """Whether something other than this discussion's turns was said after the task."""
        task = self._task
        others = [entry for entry in self.entries[-_RECENT:] if entry.task != task.id]
        return bool(task.message and others and others[-1].id != task.message)

    def unanswered(self) -> list[Entry]:
        """Return the task, and what people wrote just before it that no agent has answered."""
        ids = [entry.id for entry in self.entries]
        if self._task.message not in ids:
            return []
        start = end = ids.index(self._task.message)
        while start and end - start < 3 and not self.entries[start - 1].by_agent:
            start -= 1
        return self.entries[start : end + 1]

    async def fit(self, agent: Agent, budget: int) -> None:
        """Summarise now if the messages do not fit in `budget`.

        If they still fit but soon will not, the summary is only marked as due, so that nobody
        waits for it.
        """
        size = sum(self._sizes())
        if size > budget * _FULL:
            await self.summarise(agent, budget)
        elif self._crowded(size, budget):
            self.summary_due = agent, budget

    async def summarise(self, agent: Agent, budget: int) -> None:
        """Summarise the older messages, unless another summary has made room meanwhile."""
        async with self._summarising:
            await self._adopt_newer_summary()
            sizes = self._sizes()
            if self._summary_failed or not self._crowded(sum(sizes), budget):
                return
            keep = min(KEPT_VERBATIM, len(sizes))
            while keep > 4 and sum(sizes[-keep:]) > budget * _AFTER_SUMMARY:
                keep -= 1
            old = self.entries[:-keep]
            if len(old) < _FEWEST_WORTH_A_CALL:  # the transcript shortens what does not fit
                return
            if summary := await self._write_summary(agent, old):
                await self._save(summary, old)
                self._adopt(summary, old[-1].position)
            else:
                self._summary_failed = True

    def _sizes(self) -> list[int]:
        message = self._task.message
        return [0 if entry.id == message else tokens(body(entry)) + 5 for entry in self.entries]

    def _crowded(self, size: int, budget: int) -> bool:
        return len(self.entries) >= SUMMARISE_AT or size > budget * _CROWDED

    async def _adopt_newer_summary(self) -> None:
        stored = await self._store.rooms.get(self.state.room)
        if self.state.summary_upto < stored.summary_upto <= self._cutoff:
            self._adopt(stored.summary, stored.summary_upto)

    def _adopt(self, summary: str, upto: int) -> None:
        message = self._task.message
        self.state = replace(self.state, summary=summary, summary_upto=upto)
        self.entries = [e for e in self.entries if e.position > upto or e.id == message]

    async def _save(self, summary: str, old: list[Entry]) -> None:
        """Store the summary, unless a message that it retells was edited or erased meanwhile."""
        store, task, upto = self._store, self._task, old[-1].position
        async with self._lease.write():
            state = await store.rooms.get(task.room)
            stored = await store.history.latest(
                self.state, len(old), cutoff=upto, hears=task.reply_room
            )
            retold = {entry for entry in old if entry.id != task.message}
            if state.summary == self.summary and set(stored) >= retold:
                await store.rooms.set_summary(self.state, summary, upto)

    async def _write_summary(self, agent: Agent, old: list[Entry]) -> str:
        transcript = Transcript(self._team, old, summary=self.summary)
        try:
            answer = await self._caller.side_call(agent, partial(summary_request, transcript))
        except (ModelFailure, OverBudget) as error:
            log.warning("The summary was not renewed, so old messages are left out: %s", error)
            return ""
        return Cleaner((), ()).final(answer)[:_LONGEST_SUMMARY]
