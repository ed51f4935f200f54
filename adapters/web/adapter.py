"""The web page as an adapter: rooms come from the store, changes go to the pages that show them."""

import asyncio
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from panelist.adapters.web import views
from panelist.adapters.web.transcript import Shown, Transcript
from panelist.adapters.web.views import View
from panelist.core.adapter import Adapter
from panelist.core.chat.controls import USAGES, CommandReply
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.chat.posts import Persona, Post
from panelist.core.store import Store
from panelist.core.support.clock import SECOND, now

OWNER = Person("owner", "User", admin=True)
PAGE_SIZE = 200
_MOST_ROOMS = 200
_SETTLING = 10 * SECOND
"""How long a finished message is kept in memory: the store hears of a post only after the page."""
_COMMAND_WORDS = {usage.name.split()[0] for usage in USAGES}


@dataclass(eq=False, slots=True)
class Page:
    """One open browser tab."""

    room: Room | None = None
    outbox: asyncio.Queue[View] = field(default_factory=asyncio.Queue)


class WebAdapter(Adapter):
    platform = "web"
    local = True
    preview_interval = 0.08
    settle = 0.0

    def __init__(self, store: Store, height: int | None = None) -> None:
        self.pages: set[Page] = set()
        self._transcript = Transcript(store.db)
        self._height = height
        self._fresh: dict[tuple[Room, str], tuple[Shown, int]] = {}
        self._busy: dict[Room, dict[str, View]] = {}
        """What each open task of a room is doing, by its message's id."""

    async def enter(self, page: Page, room: Room, limit: int = PAGE_SIZE) -> None:
        """Draw the room on the page, and keep it up to date from now on."""
        page.room = room
        await self._send_state(page, room)
        team = await self.inbox.team_in(room)
        stored = await self._transcript.latest(room, limit + 1)
        shown = {message.id: message for message in stored[-limit:]}
        self._forget_settled()
        older = stored[0] if len(stored) > limit else None
        for (where, id_), (message, _) in self._fresh.items():
            on_earlier_page = older and (id_ == older.id or message.sent_at < older.sent_at)
            if where == room and not on_earlier_page:
                shown[id_] = message
        messages = [views.message(message, team) for message in shown.values()]
        page.outbox.put_nowait(
            {"type": "messages", "room": room.channel, "messages": messages, "more": bool(older)}
        )
        page.outbox.put_nowait(self._activity(room))

    async def say(self, room: Room, message_id: str, text: str) -> None:
        """Take what was typed: `/panel status` and `/status` are commands."""
        word, *rest = text.split(maxsplit=1)
        if word == "/panel":
            return await self.command(room, "".join(rest) or "menu")
        if word.startswith("/") and word[1:] in _COMMAND_WORDS:
            return await self.command(room, text.strip()[1:])
        message = Message(room, message_id, OWNER, text, direct=True)
        # Shown first, so that no answer can overtake it.
        await self._show(room, Shown(message_id, "person", "", text, message.sent_at))
        try:
            receipt = await self.inbox.receive(message)
        except BaseException:
            await self.remove(room, message_id)
            raise
        return await self._refresh(erased=receipt.outcome == "command" and _erases(text))

    async def command(self, room: Room, line: str, fields: Mapping[str, str] | None = None) -> None:
        reply = await self.inbox.command(room, OWNER, line, fields)
        await self._refresh(erased=_erases(line))
        await self.whisper(room, OWNER, reply, "")

    async def team_changed(self) -> None:
        await self._refresh(erased=False)

    async def _refresh(self, *, erased: bool) -> None:
        if erased:
            self._fresh.clear()
        for page in list(self.pages):
            if page.room:
                await (self.enter if erased else self._send_state)(page, page.room)

    async def post(self, post: Post) -> str:
        await self.finish(post, post.key)
        return post.key

    async def preview(self, post: Post, message_id: str | None) -> str:
        shown = _shown(post, message_id or post.key)
        await self._show(post.room, replace(shown, text=post.markdown, writing=True))
        return shown.id

    async def finish(self, post: Post, message_id: str) -> None:
        await self._show(post.room, _shown(post, message_id))

    async def remove(self, room: Room, message_id: str) -> None:
        self._fresh.pop((room, message_id), None)
        self._broadcast(room, {"type": "removed", "room": room.channel, "id": message_id})

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        self._broadcast(room, {"type": "reply", "room": room.channel, **views.reply(reply)})

    async def activity(
        self, room: Room, message_id: str, persona: Persona | None, tool: str = ""
    ) -> None:
        tasks = self._busy.setdefault(room, {})
        if persona or message_id not in tasks:
            tasks[message_id] = {"agent": persona.display_name, "tool": tool} if persona else {}
        self._broadcast(room, self._activity(room))

    async def idle(self, room: Room, message_id: str) -> None:
        tasks = self._busy.get(room, {})
        tasks.pop(message_id, None)
        if not tasks:
            self._busy.pop(room, None)
        self._broadcast(room, self._activity(room))

    def _activity(self, room: Room) -> View:
        tasks = list(self._busy.get(room, {}).values())
        return {"type": "activity", "room": room.channel, "tasks": tasks}

    async def _send_state(self, page: Page, room: Room) -> None:
        team = await self.inbox.team_in(room)
        menu = (await self.inbox.command(room, OWNER, "menu")).menu
        rooms = await self._transcript.rooms(self.platform, _MOST_ROOMS)
        page.outbox.put_nowait(
            {
                "type": "state",
                "room": room.channel,
                "team": team.name,
                "agents": views.roster(team),
                "menu": [asdict(select) for select in menu],
                "rooms": [{"id": past.channel, "title": title} for past, title in rooms],
                "commands": [asdict(usage) for usage in USAGES],
                "height": self._height,
            }
        )

    async def _show(self, room: Room, shown: Shown) -> None:
        self._forget_settled()
        if earlier := self._fresh.get((room, shown.id)):
            shown = replace(shown, sent_at=earlier[0].sent_at)
        self._fresh[room, shown.id] = shown, now()
        if any(page.room == room for page in self.pages):
            view = views.message(shown, await self.inbox.team_in(room))
            self._broadcast(room, {"type": "message", "room": room.channel, **view})

    def _forget_settled(self) -> None:
        self._fresh = {
            key: (shown, changed)
            for key, (shown, changed) in self._fresh.items()
            if shown.writing or changed > now() - _SETTLING
        }

    def _broadcast(self, room: Room, view: View) -> None:
        for page in self.pages:
            if page.room == room:
                page.outbox.put_nowait(view)


def _erases(command: str) -> bool:
    return {"erase", "confirm"} <= set(command.lower().split())


def _shown(post: Post, message_id: str) -> Shown:
    if post.persona is None:
        return Shown(message_id, "notice", "", post.part.text, now(), post.buttons)
    return Shown(message_id, "agent", post.persona.name, post.part.text, now(), post.buttons)
