"""One task's discussion: write the planned turns, ask who is next, and repeat until nobody is."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from panelist.core.adapter import Adapter
from panelist.core.chat.codes import Code
from panelist.core.discussion.choosing import choose, view_of
from panelist.core.discussion.deciding import record_decision
from panelist.core.discussion.opening import open_task
from panelist.core.discussion.side_work import SideWork
from panelist.core.events import Listeners
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.notices import NOTHING_SAID
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.store_retries import until_stored
from panelist.core.speakers import keeps_state, state_key_of
from panelist.core.speakers.view import Choice, View
from panelist.core.store.history import END
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.turns import Turn
from panelist.core.support.concurrency import together
from panelist.core.support.secrets import storable
from panelist.core.team import Team
from panelist.core.turn.attachments import Attachments, is_only_files
from panelist.core.turn.round import Round, RoundLoader, turns_left
from panelist.core.turn.writer import TurnWriter

STOPPED = "it was stopped"


@dataclass(slots=True, kw_only=True)
class Discussion:
    lease: RoomLease
    feed: OutboxFeed
    adapter: Adapter
    listeners: Listeners
    rounds: RoundLoader
    writer: TurnWriter
    side_work: SideWork
    locks: Mapping[str, asyncio.Lock]
    """The room's discussions hold one of these, by name, while they change what they share."""
    team: Team
    task: Task
    _attachments: Attachments | None = None

    async def run(self) -> None:
        """Return once the task is done. Every step is stored, so a restart calls this again."""
        store = self.lease.store
        turns: list[Turn] = []
        if self.task.state == "queued":
            self.task = await open_task(
                self.lease, self.adapter, self.task, self.team, self.locks["earlier"]
            )
            if await self._end_if_nothing_to_discuss():
                return
        else:
            turns = await store.turns.of(self.task.id)
        if self.task.mode not in self.team.modes:  # the team file no longer has that mode
            self.task = replace(self.task, mode=self.team.speaker)

        while True:
            planned = [turn for turn in turns if turn.kind == "reply" and turn.state == "planned"]
            resumed = bool(planned)
            # Discussions that run side by side take turns to move the room's speaker state.
            state_lock = self.locks[state_key_of(self.task)]
            async with state_lock if keeps_state(self.task, self.team) else nullcontext():
                state = await store.rooms.get(self.task.room)
                planned = planned or await self._plan(state, turns)
            if not planned:
                return
            if not await self._write_round(state, planned, resumed=resumed):
                await self.end("a budget was spent")
                return
            turns = await store.turns.of(self.task.id)

    async def load_round(self, state: RoomState, cutoff: int) -> Round:
        if state.summary_upto > cutoff:  # the summary retells what came after this round
            state = replace(state, summary="", summary_upto=0)
        # This is made late, because its notices go to the room that opening the task chose.
        self._attachments = self._attachments or self.rounds.attachments_for(self.task)
        return await self.rounds.load(self.task, self.team, state, cutoff, self._attachments)

    async def write_turn(self, round_: Round, turn: Turn, *, resumed: bool) -> bool:
        """A failure of the store delays this turn alone, and not those that are written with it."""

        async def attempt() -> bool:
            nonlocal resumed
            was_begun, resumed = resumed, True
            return await self.writer.write(round_, turn, resumed=was_begun)

        return await until_stored(attempt, self.listeners)

    async def end(self, ending: str, notice: str = "") -> None:
        async with self.lease.write():
            await self._mark_running()
            if notice:
                await self.feed.notice(self.task, notice)
            await self.lease.store.tasks.end(self.task, storable(ending))

    async def _end_if_nothing_to_discuss(self) -> bool:
        store, task = self.lease.store, self.task
        if task.options.get("summary"):
            state = await store.rooms.get(task.room)
            in_threads = self.team.share_threads and not task.room.thread
            if not await store.history.latest(state, 1) and not (
                in_threads and await store.search.has_shared_history(state)
            ):
                await self.end("there was nothing to sum up", NOTHING_SAID)
                return True
        elif await is_only_files(store, task):
            round_ = await self.load_round(await store.rooms.get(task.room), END)
            if round_.history.nothing_was_read:  # reading them has told the room why
                await self.end("its files could not be read")
                return True
        return False

    async def _write_round(self, state: RoomState, turns: list[Turn], *, resumed: bool) -> bool:
        """Return False if a budget has run out for every agent."""
        round_ = await self.load_round(state, turns[0].cutoff)
        affordable = await together(
            *(self.write_turn(round_, turn, resumed=resumed) for turn in turns)
        )
        if not all(affordable):
            return False
        self.side_work.summarise_if_due(round_.history)
        return True

    async def _mark_running(self) -> None:
        if self.task.state == "queued":
            await self.lease.store.tasks.start(self.task)
            self.task = replace(self.task, state="running")

    async def _plan(self, state: RoomState, turns: list[Turn]) -> list[Turn]:
        """Store the next round with the speaker function's new state, or end the discussion."""
        store, key = self.lease.store, state_key_of(self.task)
        load_latest = partial(self.load_round, state, END)
        caller = partial(self.rounds.new_caller, self.task, self.team, state)
        view = view_of(
            store,
            self.task,
            self.team,
            state,
            turns,
            load_latest,
            caller,
            holds_votes=self.adapter.holds_votes,
        )
        choice = await choose(store, self.task, view, state)
        async with self.lease.write():
            await self._mark_running()
            if choice.state is not None and choice.state != state.settings.get(key, {}):
                await store.rooms.configure(self.task.room, {key: choice.state})
            stored = await store.tasks.get(self.task.id)
            if stored is None or stored.stopped:
                await self.end(STOPPED)
                return []
            if choice.decision:
                await record_decision(store, self.feed, self.task, state, choice.decision)
            if self.side_work.consults:  # one of them may have taken a turn meanwhile
                turns = await store.turns.of(self.task.id)
            planned = await self._carry_out(view, choice, turns_left(self.task, self.team, turns))
        self.feed.changed.fire()
        return planned

    async def _carry_out(self, view: View, choice: Choice, turns_allowed: int) -> list[Turn]:
        """Return the turns that remain to be written. If there are none, the discussion ends."""
        speakers = [self.team.manager.name] if choice.closing else list(choice.agents)
        if not speakers:
            await self.end(choice.reason, choice.notice or await self._silence_notice(view, choice))
            return []
        if not turns_allowed and not choice.decision:  # a count that is stored must be posted
            await self.end(Code.TURN_LIMIT, self._turn_limit_notice())
            return []
        planned = await self._add_turns(view, choice, speakers[: turns_allowed or 1])
        if choice.closing:
            closing = replace(planned[0], state="written", text=storable(choice.closing))
            await self.writer.commit(self.task, closing)
            await self.end(choice.reason)
            return []
        return planned

    async def _add_turns(self, view: View, choice: Choice, speakers: list[str]) -> list[Turn]:
        store, task = self.lease.store, self.task
        redone = await store.turns.get(task.options["retry"]) if "retry" in task.options else None
        if redone:
            turn = _in_place_of(redone, task, choice)
            await store.turns.add(turn)
            return [turn]
        cutoff = await store.rooms.reserve(task.room, task.reply_room, len(speakers))
        turns = [
            Turn(
                id=new_id(),
                task=task.id,
                room=task.room,
                reply_room=task.reply_room,
                kind="reply",
                agent=name,
                round=view.turns[-1].round + 1 if view.turns else 0,
                position=cutoff + number,
                cutoff=cutoff,
                reason=storable(choice.reason),
                instruction=storable(choice.instruction),
            )
            for number, name in enumerate(speakers, 1)
        ]
        for turn in turns:
            await store.turns.add(turn)
        return turns

    async def _silence_notice(self, view: View, choice: Choice) -> str:
        """Return what to tell a person who addressed the team and would otherwise see nothing."""
        if self.task.options.get("listening") or self.task.bot:
            return ""
        if not view.turns:
            return "" if self.adapter.local else f"Nobody answered: {choice.reason}."
        for turn in view.turns:
            if turn.state != "passed" or await self.lease.store.files.of(turn.id):
                return ""
        return f"{' and '.join(dict.fromkeys(view.spoken))} had nothing to add."

    def _turn_limit_notice(self) -> str:
        if self.task.options.get("told_of_cap"):
            return ""
        return (
            f"The discussion reached its limit of {self.team.max_turns} turns. "
            "Mention an agent to go on."
        )


def _in_place_of(old: Turn, task: Task, choice: Choice) -> Turn:
    """Return a planned turn that sees what the old one saw, and stands where it stood."""
    return Turn(
        id=new_id(),
        task=task.id,
        room=task.room,
        reply_room=old.reply_room,
        kind="reply",
        agent=old.agent,
        position=old.position,
        cutoff=old.cutoff,
        reason=choice.reason,
        instruction=old.instruction,
    )
