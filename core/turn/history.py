"""The history as one round sees it: a rolling summary, then the latest messages.

Old messages go into the summary many at a time. Between two summaries a prompt grows only at its
end, so providers can bill the rest as a cached prefix.
"""

import asyncio
import logging
from dataclasses import replace
from functools import partial

from panelist.core.files.room_files import RoomFiles, by_name
from panelist.core.files.shared import SharedFiles
from panelist.core.models.failures import ModelFailure
from panelist.core.prompts.cuts import body
from panelist.core.prompts.file_notes import UNREAD, read_notes
from panelist.core.prompts.replies import Cleaner
from panelist.core.prompts.side_calls import summary_request
from panelist.core.prompts.situation import zone_of
from panelist.core.prompts.sizes import tokens
from panelist.core.prompts.stubs import stub_of, texts_behind_stubs
from panelist.core.prompts.threads import with_replies, with_threads
from panelist.core.prompts.transcript import Transcript
from panelist.core.runtime.budgets import OverBudget
from panelist.core.runtime.lease import RoomLease
from panelist.core.store.attachments import StoredFile
from panelist.core.store.history import END, Entry, ThreadMessage
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.team import Agent, Team
from panelist.core.turn.attachments import Attachments
from panelist.core.turn.model_calls import ModelCaller

log = logging.getLogger(__name__)

KEPT_VERBATIM = 50
SUMMARISE_AT = 150
_LOADED = 200
_LOADED_FOR_A_SUMMARY = 2000
_LOADED_REPLIES = 100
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
        self.has_other_threads = False
        """Whether the channel has messages that this room can only search."""
        self.has_older = False
        """Whether the room may have messages that are neither loaded nor summarised."""
        self.attached: list[StoredFile] = []
        self._file_names: dict[tuple[str, int], str] = {}
        self._replies: list[ThreadMessage] = []
        self.summary_due: tuple[Agent, int, bool] | None = None
        """The arguments for a `summarise` that can wait until the round is over."""

    async def load(self, attachments: Attachments | None) -> None:
        """Read the messages. With `attachments`, also the unread files of the recent ones."""
        history, task, state = self._store.history, self._task, self.state
        if self._team.share_threads:
            self.has_other_threads = await self._store.search.has_shared_history(state)
        if task.options.get("summary"):
            await self._load_for_a_summary()
        else:
            self.entries = await self._latest(_LOADED)
            self.has_older = len(self.entries) == _LOADED
            self._replies = await self._replies_to_answers()
        if task.message and self.task_entry is None:
            asked = await history.get(task.room, task.message)
            if asked:
                self.entries.insert(0, asked)
        if attachments:
            await self._read_files(attachments)
        if self.summary or self.has_older or any(entry.file_text for entry in self.entries):
            self.attached = await self._store.attachments.visible(
                state, self._cutoff, task.reply_room
            )
            named = by_name(self.attached).items()
            self._file_names = {(file.message, file.number): name for name, file in named}

    def shown(self, *, stubs: bool) -> list[Entry]:
        """Return the messages for a prompt. With `stubs`, other discussions' long ones are cut."""
        entries = self.entries
        if stubs:
            whole = {entry.id for entry in self.current()}
            entries = [entry if entry.id in whole else self._stub(entry) for entry in entries]
        return with_replies(entries, self._replies)

    def room_files(self, shared: SharedFiles) -> RoomFiles:
        pastes = texts_behind_stubs(self.entries)
        return RoomFiles(self._store, self._task.room, self.attached, shared, pastes)

    @property
    def nothing_was_read(self) -> bool:
        """Whether the task's message has files, and not one of them could be read."""
        notes = read_notes(self.task_entry.file_text) if self.task_entry else []
        return bool(notes) and all(note.kind == UNREAD for note in notes)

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

    def current(self) -> list[Entry]:
        """Return what this discussion is about.

        That is the task, the unanswered messages just before it, and what its author added since.
        """
        ids = [entry.id for entry in self.entries]
        if self._task.message not in ids:
            return []
        start = end = ids.index(self._task.message)
        author = self.entries[end].author
        while start and end - start < 3:
            previous = self.entries[start - 1]
            is_another_task = previous.author != author and previous.text.startswith("@")
            if previous.by_agent or is_another_task:
                break
            start -= 1
        added = [entry for entry in self.entries[end + 1 :] if entry.author == author]
        return self.entries[start : end + 1] + added

    async def fit(self, agent: Agent, budget: int, stubs: bool) -> None:
        """Summarise now if the messages do not fit in `budget`.

        If they still fit but soon will not, the summary is only marked as due, so that nobody
        waits for it.
        """
        if self._task.options.get("summary") and self._spans_more_than_the_room:
            return
        size = sum(self._sizes(stubs))
        if size > budget * _FULL:
            await self.summarise(agent, budget, stubs)
        elif self._crowded(size, budget):
            self.summary_due = agent, budget, stubs

    async def summarise(self, agent: Agent, budget: int, stubs: bool) -> None:
        """Summarise the older messages, unless another summary has made room meanwhile."""
        async with self._summarising:
            await self._adopt_newer_summary()
            sizes = self._sizes(stubs)
            if self._summary_failed or not self._crowded(sum(sizes), budget):
                return
            keep = min(KEPT_VERBATIM, len(sizes))
            while keep > 4 and sum(sizes[-keep:]) > budget * _AFTER_SUMMARY:
                keep -= 1
            unsettled = await self._store.history.first_unsettled(self._task.room, self._task.id)
            old = [entry for entry in self.entries[:-keep] if entry.position < unsettled]
            if len(old) < _FEWEST_WORTH_A_CALL:  # the transcript shortens what does not fit
                return
            if summary := await self._write_summary(agent, old, stubs):
                await self._save(summary, old)
                self._adopt(summary, old[-1].position)
            else:
                self._summary_failed = True

    @property
    def _spans_more_than_the_room(self) -> bool:
        """The rolling summary must not be made from a chosen period, or from other threads."""
        return "since" in self._task.options or self.has_other_threads

    async def _latest(self, limit: int) -> list[Entry]:
        return await self._store.history.latest(
            self.state,
            limit,
            cutoff=self._cutoff,
            after=self.state.summary_upto,
            hears=self._task.reply_room,
            for_task=self._task.id,
        )

    async def _load_for_a_summary(self) -> None:
        """`/panel summary` covers a channel's public threads, and may be limited to a period."""
        since = self._task.options.get("since", 0)
        if since:
            self.state = replace(self.state, summary="", summary_upto=0)
        entries = await self._latest(_LOADED_FOR_A_SUMMARY)
        if self.has_other_threads and not self.state.room.thread:
            said = await self._store.history.in_public_threads(
                self.state, _LOADED_FOR_A_SUMMARY, after=0, cutoff=END, people_only=False
            )
            entries = with_threads(entries, said)
        self.entries = [entry for entry in entries if entry.sent_at >= since]

    async def _replies_to_answers(self) -> list[ThreadMessage]:
        first_answer = next((entry for entry in self.entries if entry.by_agent), None)
        if not (self.has_other_threads and first_answer):
            return []
        return await self._store.history.in_public_threads(
            self.state,
            _LOADED_REPLIES,
            after=first_answer.position,
            cutoff=self._cutoff,
            people_only=True,
        )

    async def _read_files(self, attachments: Attachments) -> None:
        unread = [i for i, entry in enumerate(self.entries) if entry.files and not entry.file_text]
        current = {entry.id for entry in self.current()} if unread else set()
        for index in unread:
            entry = self.entries[index]
            is_recent = index >= len(self.entries) - _RECENT
            if entry.id in current or entry.id == self._task.room.thread or is_recent:
                self.entries[index] = await attachments.read(
                    entry, self._transcribe, tell=entry.id in current
                )

    async def _transcribe(self, data: bytes, name: str) -> str:
        return await self._caller.transcribe(self._team.manager, data, name)

    def _stub(self, entry: Entry) -> Entry:
        return stub_of(entry, self._file_names)

    def _sizes(self, stubs: bool) -> list[int]:
        """The current messages count for nothing, because a summary would not shorten them."""
        current = {
            entry.id
            for entry in self.current()
            if entry.id == self._task.message or entry.file_text
        }
        return [
            0 if entry.id in current else tokens(body(self._stub(entry) if stubs else entry)) + 5
            for entry in self.entries
        ]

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
            stored += [reply.entry for reply in await self._replies_to_answers()]
            retold = {entry for entry in old if entry.id != task.message}
            retold |= {reply.entry for reply in self._replies_upto(upto)}
            if state.summary == self.summary and set(stored) >= retold:
                await store.rooms.set_summary(self.state, summary, upto)

    def _replies_upto(self, position: int) -> list[ThreadMessage]:
        """A summary takes no later reply, because deleting that would not drop the summary."""
        return [reply for reply in self._replies if reply.entry.position <= position]

    async def _write_summary(self, agent: Agent, old: list[Entry], stubs: bool) -> str:
        entries = list(map(self._stub, old)) if stubs else old
        entries = with_replies(entries, self._replies_upto(old[-1].position))
        transcript = Transcript(self._team, entries, summary=self.summary, zone=zone_of(self._team))
        try:
            answer = await self._caller.side_call(agent, partial(summary_request, transcript))
        except (ModelFailure, OverBudget) as error:
            log.warning("The summary was not renewed, so old messages are left out: %s", error)
            return ""
        return Cleaner().final(answer)[:_LONGEST_SUMMARY]
