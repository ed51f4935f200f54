"""The terminal's adapter. It prints what the core posts."""

import asyncio
from pathlib import Path

from panelist.adapters.common.local import decision_in, save_file
from panelist.adapters.terminal.files import read_file
from panelist.adapters.terminal.screen import Screen
from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Person, Room
from panelist.core.chat.posts import Persona, Post
from panelist.core.store import Store


def terminal_room(name: str) -> Room:
    return Room("terminal", "", name)


class TerminalAdapter(Adapter):
    local = True
    holds_votes = False
    settle = 0

    def __init__(
        self, platform: str, screen: Screen, *, stream: bool, store: Store | None = None
    ) -> None:
        """With a `store`, a verdict is printed together with its decision."""
        self.platform = platform
        self._store = store
        self.preview_interval = 0.03 if stream else None
        self.open_buttons: asyncio.Queue[CommandReply] = asyncio.Queue()
        """Buttons that were posted, and that the owner has not been asked about yet."""
        self.whispered = asyncio.Event()
        """Set when a private notice, such as a refusal, has been printed."""
        self._screen = screen
        self._last_printed = ("", "")

    async def post(self, post: Post) -> str:
        if post.file and post.persona:
            self._screen.file(post.persona, await asyncio.to_thread(save_file, post.file))
        else:
            await self.finish(post, post.key)
        return post.key

    async def preview(self, post: Post, message_id: str | None) -> str:
        message_id = message_id or post.key
        if post.persona:
            self._screen.grow(message_id, post.persona, post.markdown)
        return message_id

    async def finish(self, post: Post, message_id: str) -> None:
        # Printed text cannot be edited, so a repeat is skipped. Only the latest call is repeated.
        if self._last_printed == (message_id, post.part.text):
            return
        decision = await decision_in(self._store, post.turn) if self._store else None
        self._last_printed = (message_id, post.part.text)
        if post.persona:
            self._screen.reply(message_id, post.persona, post.part.text, decision)
        else:
            self._screen.notice(post.part.text)
        if post.buttons:
            self.open_buttons.put_nowait(CommandReply("", buttons=post.buttons))

    async def remove(self, room: Room, message_id: str) -> None:
        self._screen.close()

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        self._screen.notice(reply.text)
        self.whispered.set()

    async def activity(
        self, room: Room, message_id: str, persona: Persona | None, tool: str = ""
    ) -> None:
        if persona and tool:
            self._screen.notice(f"{persona.display_name} is using {tool}")

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await asyncio.to_thread(read_file, Path(attachment.ref), limit)
