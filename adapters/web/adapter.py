"""The web page's adapter.

A page shows what the store holds, so a post only has to make the open pages look again. The text
of a reply that is still being written is the one thing that is kept here.
"""

from panelist.adapters.web import views
from panelist.adapters.web.page import Page
from panelist.adapters.web.views import View
from panelist.core.adapter import Adapter, Refused
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Person, Room
from panelist.core.chat.posts import Persona, Post
from panelist.core.store import Store

PLATFORM = "web"


def web_room(name: str) -> Room:
    return Room(PLATFORM, "", name)


class WebAdapter(Adapter):
    platform = PLATFORM
    local = True
    preview_interval = 0.08
    shows_pictures = True
    settle = 0.0

    def __init__(self, store: Store) -> None:
        self.pages: set[Page] = set()
        self._store = store
        self._drafts: dict[Room, dict[str, str]] = {}
        """For each room: the text so far of each reply being written, by its turn's id."""
        self._open_tasks: dict[Room, dict[str, View]] = {}
        """For each room: what each open task is doing, by the id of the task's message."""

    async def redraw(self, room: Room) -> None:
        """Bring every page that shows the room up to date with the store."""
        for page in self._pages_in(room):
            team = await self.inbox.team_in(room)
            await page.reload(self._store, self._drafts.get(room, {}), team)

    def send_activity(self, room: Room) -> None:
        tasks = list(self._open_tasks.get(room, {}).values())
        for page in self._pages_in(room):
            page.send("activity", tasks=tasks)

    async def post(self, post: Post) -> str:
        await self.finish(post, post.key)
        return post.key

    async def preview(self, post: Post, message_id: str | None) -> str:
        drafts = self._drafts.setdefault(post.room, {})
        is_first = post.turn not in drafts
        drafts[post.turn] = post.markdown
        if is_first:
            await self.redraw(post.room)
        else:
            team = await self.inbox.team_in(post.room)
            for page in self._pages_in(post.room):
                page.draw(drafts, team)
        return message_id or post.key

    async def finish(self, post: Post, message_id: str) -> None:
        self._drafts.get(post.room, {}).pop(post.turn, None)
        await self.redraw(post.room)

    async def remove(self, room: Room, message_id: str) -> None:
        await self.redraw(room)

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        for page in self._pages_in(room):
            page.send("reply", **views.reply(reply))

    async def team_changed(self) -> None:
        for page in list(self.pages):
            if page.room:
                page.send("team", **views.team(await self.inbox.team_in(page.room)))
                await self.redraw(page.room)

    async def activity(
        self, room: Room, message_id: str, persona: Persona | None, tool: str = ""
    ) -> None:
        tasks = self._open_tasks.setdefault(room, {})
        if persona:
            tasks[message_id] = {"agent": persona.display_name, "tool": tool}
        else:
            tasks.setdefault(message_id, {})
            await self.redraw(room)  # A schedule's task arrives without a request from a page.
        self.send_activity(room)

    async def idle(self, room: Room, message_id: str) -> None:
        tasks = self._open_tasks.get(room, {})
        tasks.pop(message_id, None)
        if not tasks:
            self._open_tasks.pop(room, None)
            self._drafts.pop(room, None)  # An erased reply is never finished.
        await self.redraw(room)
        self.send_activity(room)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        file = await self._store.uploads.get(attachment.ref)
        if file is None:
            raise Refused("it is no longer stored; attach it again")
        if len(file.data) > limit:
            raise Refused(f"it is too large; the limit is {limit // 2**20} MB")
        return file.data

    def _pages_in(self, room: Room) -> list[Page]:
        return [page for page in self.pages if page.room == room]
