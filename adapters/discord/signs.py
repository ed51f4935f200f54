"""What the app says besides replies: signs of life, tool use and whispers."""

from contextlib import suppress
from urllib.parse import quote

import discord

from panelist.adapters.common.recent import Recent
from panelist.adapters.discord import components, markup
from panelist.adapters.discord.directory import place_of
from panelist.adapters.discord.posts import body_of, refusal
from panelist.adapters.discord.rest import FAILURES, Json, Rejected, Rest
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Person, Room
from panelist.core.chat.posts import Part, Persona

SEEN = "👀"


class Signs:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self._tools: Recent[tuple[str, str], tuple[str, list[str]]] = Recent(1000)
        """By task and agent: the line that lists this turn's tools, and their names."""
        self._unmarked: Recent[str, bool] = Recent(10_000)

    async def mark(self, room: Room, message_id: str) -> None:
        """Show that a task was heard. One that a slash command made has no message."""
        if not message_id:
            return
        paths = _reaction_paths(room, message_id)
        if self._rest.busy("PUT", paths[0]):
            self._unmarked[message_id] = True
        else:
            await self._react("PUT", paths)

    async def unmark(self, room: Room, message_id: str) -> None:
        if message_id and not self._unmarked.pop(message_id, False):
            await self._react("DELETE", _reaction_paths(room, message_id))

    async def _react(self, method: str, paths: list[str]) -> None:
        for path in paths:
            with suppress(Rejected):
                await self._rest.send(method, path)
                return

    async def turn(self, room: Room, message_id: str, persona: Persona) -> None:
        self._tools.pop((message_id, persona.name), None)
        path = f"/channels/{place_of(room)}/typing"
        if self._rest.has_room("POST", path):
            await self._rest.attempt("POST", path)

    async def tool(self, room: Room, message_id: str, persona: Persona, tool: str) -> None:
        """One small line for each turn that uses tools. It stays, as a record of what ran."""
        key = message_id, persona.name
        line_id, tools = self._tools.get(key, ("", []))
        if tool in tools:
            return
        tools.append(tool)
        self._tools[key] = line_id, tools
        used = ", ".join(f"`{name.replace('`', '')}`" for name in tools)
        name = discord.utils.escape_markdown(persona.display_name)
        body, _ = body_of(Part(f"-# {name} uses {used}"[:2000]))
        path = f"/channels/{place_of(room)}/messages"
        if line_id:
            await self._rest.attempt("PATCH", f"{path}/{line_id}", body)
        elif line := await self._rest.attempt("POST", path, body):
            self._tools[key] = str(line["id"]), tools

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        """Outside a command, Discord has nothing more private than a direct message."""
        if person.bot:
            return
        parts = markup.render(reply.text, {}, attach=False)
        rows = components.rows(reply.buttons, reply.menu)
        # A control acts on the room that shows it, so one for this room must appear here.
        if room.workspace and not rows:
            with suppress(Rejected):
                body = {"recipient_id": person.id}
                direct = await self._rest.insist("POST", "/users/@me/channels", body)
                where = Part(f"{parts[0].text}\n-# In <#{place_of(room)}>")
                await self._say(str(direct["id"]), [where, *parts[1:]], {})
                return
        extra: Json = {"components": rows} if rows else {}
        if room.workspace:
            parts = parts[:1]
            extra["message_reference"] = {"message_id": about, "fail_if_not_exists": False}
        try:
            await self._say(place_of(room), parts, extra)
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
    """A thread's first message lies in the channel, unless the thread is a forum post."""
    places = [room.channel, room.thread] if room.thread == message_id else [place_of(room)]
    return [f"/channels/{id}/messages/{message_id}/reactions/{quote(SEEN)}/@me" for id in places]
