"""Gives the built-in tools what they need of the turn that calls them."""

from dataclasses import dataclass

from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.notes import NoteRefused
from panelist.core.store.turns import Turn
from panelist.core.team import Web
from panelist.core.tools.tool import ToolError
from panelist.core.turn.toolbox import Toolbox


@dataclass(frozen=True, slots=True, kw_only=True)
class CallAccess:
    """Implements `TurnAccess`, where each method is described, for one call."""

    lease: RoomLease
    feed: OutboxFeed
    toolbox: Toolbox
    turn: Turn
    call_id: str

    @property
    def web(self) -> Web:
        return self.toolbox.round.team.web

    @property
    def longest_result(self) -> int:
        return self.toolbox.round.team.limits.tool_output

    async def keep_note(self, text: str) -> int:
        store, task, agent = self.lease.store, self.toolbox.round.task, self.turn.agent
        notice_id = f"{self.call_id}n"
        try:
            async with self.lease.write():
                await self.lease.require_planned(self.turn)
                state = await store.rooms.get(task.room)
                note = await store.notes.add(state, task.author, agent, text)
                if await store.turns.get(notice_id) is None:  # a restart may repeat the call
                    announcement = (
                        f"{agent} kept note {note.number} for this channel: {note.text}\n\n"
                        f"To remove it, write `@panel forget {note.number}`."
                    )
                    await self.feed.notice(task, announcement, notice_id=notice_id)
        except NoteRefused as refusal:
            raise ToolError(str(refusal)) from None
        return note.number
