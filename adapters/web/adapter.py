"""The web page's adapter. It reads rooms from the store and sends changes to the open tabs."""

import asyncio
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from panelist.adapters.web import views
from panelist.adapters.web.views import View
from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.chat.posts import Persona, Post
from panelist.core.inbox.commands import USAGES
from panelist.core.store import Store
from panelist.core.store.transcripts import ShownMessage
from panelist.core.support.clock import SECOND, now

OWNER = Person("owner", "User", admin=True)
PAGE_SIZE = 200
_MAX_ROOMS = 200
_KEEP_RECENT = 10 * SECOND
"""How long a finished message stays in memory. The store records a post only after the page has
shown it, so a tab that opens in between would otherwise miss it."""
_COMMAND_WORDS = {usage.name.split()[0] for usage in USAGES}


@dataclass(eq=False, slots=True)
class Page:
    """One open browser tab."""

    room: Room | None = None
    outbox: asyncio.Queue[View] = field(default_factory=asyncio.Queue)
    """The events that wait to be written to the tab's socket."""


@dataclass(frozen=True, slots=True)
class _RecentMessage:
    """A message that the store may not have yet."""

    message: ShownMessage
    changed_at: int
    writing: bool


class WebAdapter(Adapter):
    platform = "web"
    local = True
    preview_interval = 0.08
    settle = 0.0

    def __init__(self, store: Store, height: int | None = None) -> None:
        self.pages: set[Page] = set()
        self._transcripts = store.transcripts
        self._height = height
        self._recent: dict[tuple[Room, str], _RecentMessage] = {}
        """The latest messages, by room and message id."""
        self._open_tasks: dict[Room, dict[str, View]] = {}
        """For each room: what each open task is doing, by the id of the task's message."""

    async def enter(self, page: Page, room: Room, limit: int = PAGE_SIZE) -> None:
        """Draw the room on the page, and keep it up to date from now on."""
        page.room = room
        await self._send_state(page, room)
        team = await self.inbox.team_in(room)
        stored = await self._transcripts.latest(room, limit + 1)
        shown = {message.id: (message, False) for message in stored[-limit:]}
        # One message more than the limit was read, to learn whether there is an earlier page.
        older = stored[0] if len(stored) > limit else None
        self._drop_old_messages()
        for (its_room, message_id), recent in self._recent.items():
            on_earlier_page = older is not None and (
                message_id == older.id or recent.message.sent_at < older.sent_at
            )
            if its_room == room and not on_earlier_page:
                shown[message_id] = (recent.message, recent.writing)
        messages = [
            views.message(message, team, writing=writing) for message, writing in shown.values()
        ]
        page.outbox.put_nowait(
            {"type": "messages", "room": room.channel, "messages": messages, "more": bool(older)}
        )
        page.outbox.put_nowait(self._activity_event(room))

    async def say(self, room: Room, message_id: str, text: str) -> None:
        """Handle typed text as a message, or as a command such as `/panel status` or `/status`."""
        word, *rest = text.split(maxsplit=1)
        if word == "/panel":
            return await self.command(room, "".join(rest) or "menu")
        if word.startswith("/") and word[1:] in _COMMAND_WORDS:
            return await self.command(room, text.strip()[1:])
        message = Message(room, message_id, OWNER, text, direct=True)
        # The message is shown before it is stored, so that no reply can appear above it.
        await self._show(
            room, ShownMessage(message_id, "person", "", text, message.sent_at, buttons=())
        )
        try:
            receipt = await self.inbox.receive(message)
        except BaseException:
            await self.remove(room, message_id)
            raise
        return await self._refresh(erased=receipt.outcome == "command" and _erases(text))

    async def command(self, room: Room, line: str, fields: Mapping[str, str] | None = None) -> None:
        """Run a chat command and show its reply."""
        reply = await self.inbox.command(room, OWNER, line, fields)
        await self._refresh(erased=_erases(line))
        await self.whisper(room, OWNER, reply, "")

    async def team_changed(self) -> None:
        await self._refresh(erased=False)

    async def _refresh(self, *, erased: bool) -> None:
        """Update every tab's roster and menus. After an erasure, redraw its messages too."""
        if erased:
            self._recent.clear()
        for page in list(self.pages):
            if page.room is None:
                continue
            if erased:
                await self.enter(page, page.room)
            else:
                await self._send_state(page, page.room)

    async def post(self, post: Post) -> str:
        await self.finish(post, post.key)
        return post.key

    async def preview(self, post: Post, message_id: str | None) -> str:
        shown = _message_of(post, message_id or post.key)
        await self._show(post.room, shown._replace(text=post.markdown), writing=True)
        return shown.id

    async def finish(self, post: Post, message_id: str) -> None:
        await self._show(post.room, _message_of(post, message_id))

    async def remove(self, room: Room, message_id: str) -> None:
        self._recent.pop((room, message_id), None)
        self._broadcast(room, {"type": "removed", "room": room.channel, "id": message_id})

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        self._broadcast(room, {"type": "reply", "room": room.channel, **views.reply(reply)})

    async def activity(
        self, room: Room, message_id: str, persona: Persona | None, tool: str = ""
    ) -> None:
        tasks = self._open_tasks.setdefault(room, {})
        if persona:
            tasks[message_id] = {"agent": persona.display_name, "tool": tool}
        else:
            tasks.setdefault(message_id, {})
        self._broadcast(room, self._activity_event(room))

    async def idle(self, room: Room, message_id: str) -> None:
        tasks = self._open_tasks.get(room, {})
        tasks.pop(message_id, None)
        if not tasks:
            self._open_tasks.pop(room, None)
        self._broadcast(room, self._activity_event(room))

    def _activity_event(self, room: Room) -> View:
        tasks = list(self._open_tasks.get(room, {}).values())
        return {"type": "activity", "room": room.channel, "tasks": tasks}

    async def _send_state(self, page: Page, room: Room) -> None:
        team = await self.inbox.team_in(room)
        menu = (await self.inbox.command(room, OWNER, "menu")).menu
        rooms = await self._transcripts.first_messages(self.platform, _MAX_ROOMS)
        page.outbox.put_nowait(
            {
                "type": "state",
                "room": room.channel,
                "team": team.name,
                "agents": views.roster(team),
                "menu": [asdict(select) for select in menu],
                "rooms": [views.room(past, first_message) for past, first_message in rooms],
                "commands": [asdict(usage) for usage in USAGES],
                "height": self._height,
            }
        )

    async def _show(self, room: Room, shown: ShownMessage, *, writing: bool = False) -> None:
        self._drop_old_messages()
        if earlier := self._recent.get((room, shown.id)):
            shown = shown._replace(sent_at=earlier.message.sent_at)
        self._recent[room, shown.id] = _RecentMessage(shown, now(), writing)
        if any(page.room == room for page in self.pages):
            view = views.message(shown, await self.inbox.team_in(room), writing=writing)
            self._broadcast(room, {"type": "message", "room": room.channel, **view})

    def _drop_old_messages(self) -> None:
        cutoff = now() - _KEEP_RECENT
        self._recent = {
            key: recent
            for key, recent in self._recent.items()
            if recent.writing or recent.changed_at > cutoff
        }

    def _broadcast(self, room: Room, view: View) -> None:
        for page in self.pages:
            if page.room == room:
                page.outbox.put_nowait(view)


def _erases(command: str) -> bool:
    """Whether the command erases history, which the open tabs must then stop showing."""
    return {"erase", "confirm"} <= set(command.lower().split())


def _message_of(post: Post, message_id: str) -> ShownMessage:
    if post.persona is None:
        return ShownMessage(message_id, "notice", "", post.part.text, now(), post.buttons)
    return ShownMessage(message_id, "agent", post.persona.name, post.part.text, now(), post.buttons)
