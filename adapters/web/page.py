"""One open browser tab, and the messages that it has been sent."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from panelist.adapters.common.local import decision_in
from panelist.adapters.web import views
from panelist.adapters.web.views import View
from panelist.core.chat.decisions import Decision
from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.store.transcripts import ShownMessage
from panelist.core.team import Team

PAGE_SIZE = 200


class Page:
    def __init__(self) -> None:
        self.room: Room | None = None
        self.outbox: asyncio.Queue[View] = asyncio.Queue()
        """The events that wait to be written to the tab's socket."""
        self._limit = PAGE_SIZE
        self._stored: list[ShownMessage] = []
        self._decisions: dict[str, Decision | None] = {}
        """The decision of each verdict among the messages, by its turn's id."""
        self._has_earlier = False
        self._sent: dict[str, ShownMessage] | None = None
        self._sent_team: Team | None = None
        self._reading = asyncio.Lock()

    async def enter(self, room: Room, pages: int) -> None:
        """Show this many pages of this room from now on. The next `reload` sends them all."""
        async with self._reading:
            self.room, self._limit = room, pages * PAGE_SIZE
            self._stored, self._sent = [], None

    def send(self, kind: str, /, **fields: Any) -> None:
        """Queue an event about the page's room. The tab ignores it if it has left that room."""
        room = self.room.channel if self.room else ""
        self.outbox.put_nowait({"type": kind, "room": room, **fields})

    async def reload(self, store: Store, drafts: Mapping[str, str], team: Team) -> None:
        """Read the room from the store, and send what has changed."""
        # Without the lock, an earlier read could finish last and undo a later one.
        async with self._reading:
            if self.room is None:
                return
            stored = await store.transcripts.latest(self.room, self._limit + 1)
            # A verdict is posted by the manager, which is not one of the team's agents.
            self._decisions = {
                message.id: await decision_in(store, message.id)
                for message in stored
                if message.kind == "reply" and message.name not in team.names
            }
            self._has_earlier = len(stored) > self._limit
            self._stored = in_reading_order(stored[-self._limit :])
            self.draw(drafts, team)

    def draw(self, drafts: Mapping[str, str], team: Team) -> None:
        """Send the order of the messages, and each message that the tab does not have yet."""
        shown = {}
        replies = [message for message in self._stored if message.kind == "reply"]
        for message in self._stored:
            if message.cut and message.task != replies[-1].task:
                message = message._replace(cut=False)  # Only the latest discussion can continue.
            if not message.text and message.id in drafts:
                shown[message.id] = message._replace(text=drafts[message.id])
            elif message.text or (message.files and message.state != "planned"):
                shown[message.id] = message
        # An agent's name and face come from the team, so a change of the team changes every view.
        sent = self._sent if team == self._sent_team else None
        changed = [
            views.message(message, team, self._decisions.get(message.id))
            for message in shown.values()
            if sent is None or sent.get(message.id) != message
        ]
        if changed or sent is None or list(sent) != list(shown):
            self.send("messages", order=list(shown), messages=changed, more=self._has_earlier)
        self._sent, self._sent_team = shown, team


def in_reading_order(messages: Sequence[ShownMessage]) -> list[ShownMessage]:
    """Move each notice that came up while a reply was being written to just before that reply.

    A reply takes its position when it is planned, so a request to approve one of its tool calls
    is stored after it.
    """
    ordered: list[ShownMessage] = []
    for message in messages:
        place = len(ordered)
        if message.kind == "notice" and message.task:
            for index, earlier in enumerate(ordered):
                if _was_being_written(earlier, message):
                    place = index
                    break
        ordered.insert(place, message)
    return ordered


def _was_being_written(turn: ShownMessage, notice: ShownMessage) -> bool:
    if turn.kind != "reply" or turn.task != notice.task:
        return False
    return turn.state == "planned" or notice.started_at < turn.ended_at
