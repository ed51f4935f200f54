"""Closes the votes, and asks for the reviews, whose time has come."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Person
from panelist.core.inbox.enqueue import Overloaded, TaskQueue, TaskRequest
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.revisions import revise_notice
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.votes import option_buttons, review_notice_id, vote_notice_id
from panelist.core.runtime.waking import Wake
from panelist.core.speakers.decide.verdict import result_of
from panelist.core.store import Store
from panelist.core.store.decisions import StoredDecision
from panelist.core.support.clock import now
from panelist.core.support.errors import StoreError

log = logging.getLogger(__name__)

LOOK_SECONDS = 2.0


class DecisionDates:
    def __init__(self, store: Store, rosters: Rosters, queue: TaskQueue, wake: Wake) -> None:
        self._store = store
        self._rosters = rosters
        self._queue = queue
        self._wake = wake

    async def watch(self, platforms: Collection[str]) -> None:
        """Act on each date as it comes, until cancelled."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            with suppress(StoreError):  # the dates stay due until the store works again
                await self.run_due(platforms)

    async def run_due(self, platforms: Collection[str]) -> None:
        """Any number of processes may call this at once. Each date is acted on by one of them."""
        for due in await self._store.decisions.due(now()):
            if due.room.platform in platforms:
                try:
                    await self._act_on(due)
                except Overloaded:
                    log.warning("A vote's room has a full queue, so its count has to wait")

    async def _act_on(self, due: StoredDecision) -> None:
        store = self._store
        async with store.db.transaction(due.room.top.key, durable=True):
            if await store.decisions.get(due.id) != due:
                return
            await store.decisions.update(due.id, due.decision, due_at=0)
            if due.decision.state == "voting":
                await self._close_vote(due)
            else:
                await self._ask_for_review(due)

    async def _close_vote(self, due: StoredDecision) -> None:
        asked = await self._store.tasks.get(due.id)
        if asked is None:
            return
        await revise_notice(self._store, vote_notice_id(due.id), "The room's vote has closed.")
        await self._wake(due.room)
        request = TaskRequest(
            origin="command",
            room=due.reply_room,
            author=Person(due.author, ""),
            key=f"close {due.id}",
            agents=asked.addressed,
            options={**asked.options, "mode": "decide", "closes": due.id},
            rate_limited=False,
        )
        await self._queue.enqueue(request, await self._rosters.team_in(due.room))

    async def _ask_for_review(self, due: StoredDecision) -> None:
        decision, command = due.decision, f"outcome {due.id}"
        question = "\n".join(f"> {line}" for line in decision.question.splitlines())
        text = (
            f"It is time to review a decision.\n\n{question}\n\n{result_of(decision)}. "
            f"Which option turned out to be right? Press a button, or write "
            f"`/panel {command} NUMBER`."
        )
        buttons = (*option_buttons(decision, command), Button("None of them", f"{command} 0"))
        room = due.reply_room
        await add_notice(self._store, room, text, None, buttons, review_notice_id(due.id))
        await self._wake(room)
