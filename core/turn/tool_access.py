"""Gives the built-in tools what they need of the turn that calls them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.notes import NoteRefused
from panelist.core.store.turns import Turn
from panelist.core.team import Web
from panelist.core.team.web import addresses_in
from panelist.core.tools.tool import ToolError
from panelist.core.turn.toolbox import Toolbox

if TYPE_CHECKING:
    from panelist.core.files.queries import QueryResult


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

    async def known_addresses(self) -> list[str]:
        from panelist.core.tools.web.addresses import addresses_at

        store, task, history = self.lease.store, self.toolbox.round.task, self.toolbox.round.history
        known = await store.history.typed_links(history.state, self.turn.cutoff, task.reply_room)
        turns = [self.turn.id, *(entry.id for entry in history.entries if entry.by_agent)]
        known += await store.tool_calls.found_links(turns)
        # The owner wrote a trigger's request. Its event is outside text, but for the listed hosts.
        known += addresses_in(task.options.get("request", ""))
        if (hosts := task.options.get("fetch_hosts")) and history.task_entry:
            known += addresses_at(hosts, history.task_entry.text)
        return known

    async def query(self, sql: str) -> "QueryResult":
        return await self.toolbox.round.history.room_files(self.toolbox.files).query(sql)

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
