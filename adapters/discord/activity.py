"""Shows what the app says besides replies: signs of life, tool use and private notices."""

from contextlib import suppress
from urllib.parse import quote

import discord
from cachetools import LRUCache

from panelist.adapters.common.tool_line import ToolLine
from panelist.adapters.discord import components, markup
from panelist.adapters.discord.bodies import body_of
from panelist.adapters.discord.directory import api_channel
from panelist.adapters.discord.errors import FAILURES, Rejected
from panelist.adapters.discord.posts import refusal
from panelist.adapters.discord.rest import Json, Rest
from panelist.adapters.discord.typing_signs import TypingSigns
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Person, Room
from panelist.core.chat.posts import Part, Persona

SEEN = "👀"


class Activity:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self.typing = TypingSigns(rest)
        self._tool_lines: LRUCache[tuple[str, str], ToolLine] = LRUCache(1000)
        """The current turn's line of tools, by task and agent."""
        self._unmarked: LRUCache[str, bool] = LRUCache(10_000)
        """The tasks that got no reaction, because the rate limit had no room."""

    async def mark_seen(self, room: Room, message_id: str) -> None:
        """Show that a task was heard. A task from a slash command has no message to mark."""
        if not message_id:
            return
        paths = _reaction_paths(room, message_id)
        if self._rest.busy("PUT", paths[0]):
            self._unmarked[message_id] = True
        else:
            await self._react("PUT", paths)

    async def unmark_seen(self, room: Room, message_id: str) -> None:
        if message_id and not self._unmarked.pop(message_id, False):
            await self._react("DELETE", _reaction_paths(room, message_id))

    async def _react(self, method: str, paths: list[str]) -> None:
        for path in paths:
            with suppress(Rejected):
                await self._rest.send(method, path)
                return

    async def show_turn(self, room: Room, message_id: str, persona: Persona) -> None:
        self._tool_lines.pop((message_id, persona.name), None)
        await self.typing.start(room, message_id)

    async def show_tool(self, room: Room, message_id: str, persona: Persona, tool: str) -> None:
        """Name a turn's tools in one small line, which stays as a record of what ran."""
        self.typing.resume(room, message_id)
        line = self._tool_lines.setdefault((message_id, persona.name), ToolLine())
        if not line.add(tool):
            return
        name = discord.utils.escape_markdown(persona.display_name)
        body, _ = body_of(Part(f"-# {name} uses {line.markdown}"[:2000]))
        path = f"/channels/{api_channel(room)}/messages"
        if line.message_id:
            await self._rest.try_send("PATCH", f"{path}/{line.message_id}", body)
        elif posted := await self._rest.try_send("POST", path, body):
            line.message_id = str(posted["id"])

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        """Send a direct message if possible. Outside a command, Discord has nothing as private."""
        if person.bot:
            return
        parts = markup.render(reply.text, {}, attach=False)
        rows = components.rows(reply.buttons, reply.menu)
        # A control acts on the room that shows it, so one for this room must appear here.
        if room.workspace and not rows:
            with suppress(Rejected):
                body = {"recipient_id": person.id}
                direct = await self._rest.send_with_retries("POST", "/users/@me/channels", body)
                where = Part(f"{parts[0].text}\n-# In <#{api_channel(room)}>")
                await self._say(str(direct["id"]), [where, *parts[1:]], {})
                return
        extra: Json = {"components": rows} if rows else {}
        if room.workspace:
            extra["message_reference"] = {"message_id": about, "fail_if_not_exists": False}
        try:
            await self._say(api_channel(room), parts, extra)
        except Rejected as error:
            raise refusal(room, error) from None

    async def _say(self, channel_id: str, parts: list[Part], extra: Json) -> None:
        path = f"/channels/{channel_id}/messages"
        await self._rest.send("POST", path, body_of(parts[0])[0] | extra)
        # From here on an error would make the core repeat what was already said.
        with suppress(*FAILURES):
            for part in parts[1:]:
                await self._rest.send("POST", path, body_of(part)[0])


def _reaction_paths(room: Room, message_id: str) -> list[str]:
    """Return the paths to try. A thread's first message is in the channel, except in a forum."""
    places = [room.channel, room.thread] if room.thread == message_id else [api_channel(room)]
    return [f"/channels/{id}/messages/{message_id}/reactions/{quote(SEEN)}/@me" for id in places]
