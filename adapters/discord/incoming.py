"""Turns Discord's message objects into the core's messages, with text that a model can read."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import discord

from panelist.adapters.discord.autocomplete import Autocomplete
from panelist.adapters.discord.directory import Directory, name_of, time_of
from panelist.adapters.discord.files import PASTE, Files, snapshots
from panelist.adapters.discord.rest import Json
from panelist.adapters.discord.webhooks import Webhooks
from panelist.core.adapter import Inbox, Refused
from panelist.core.chat.messages import Message, Room
from panelist.core.team import APP_NAME

_SPOKEN_TYPES = (0, 19, 20, 23)
"""Messages, replies and other apps' answers to commands. Other types announce joins or pins."""
_LONGEST_PASTE = 1_000_000
_TOKEN = re.compile(
    r"```.*?```|``.+?``|`[^`]+`"
    r"|<(?P<kind>@[!&]?|\#)(?P<id>[0-9]{1,20})>"
    r"|<a?(?P<emoji>:\w+:)[0-9]+>"
    r"|<(?P<command>/[\w -]+):[0-9]+>"
    r"|<t:(?P<time>-?[0-9]{1,11})(?::\w)?>",
    re.DOTALL,
)
_ROLE = re.compile(r"<@&([0-9]{1,20})>")
_QUOTE_TO_THE_END = re.compile(r"```.*?```|^>>> (?P<quoted>.*)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Names:
    """What the ids in one message stand for."""

    team: dict[str, str]
    """The app and the agents, by user or role id."""
    people: dict[str, str]
    guild: discord.Guild | None

    def readable(self, text: str, *, people: bool = True) -> str:
        """Replace Discord's tokens by words.

        With `people=False`, mentions of people are left out, since one may share an agent's name.
        """
        text = _QUOTE_TO_THE_END.sub(lambda m: _quoted(m["quoted"]) if m["quoted"] else m[0], text)
        return _TOKEN.sub(lambda token: self._word(token, people), text)

    def mentions_people(self, text: str) -> bool:
        tokens = (token for token in _TOKEN.finditer(text) if token["kind"] not in (None, "#"))
        return any(token["id"] not in self.team for token in tokens)

    def _word(self, token: re.Match[str], people: bool) -> str:
        if token["time"]:
            with suppress(ValueError, OverflowError, OSError):
                return f"{datetime.fromtimestamp(int(token['time']), UTC):%Y-%m-%d %H:%M} UTC"
        id = token["id"]
        if not id:
            return token["emoji"] or token["command"] or token[0]
        if token["kind"] == "#":
            channel = self.guild and self.guild.get_channel_or_thread(int(id))
            return f"#{channel.name if channel else 'unknown-channel'}"
        if id not in self.team and not people:
            return " "
        role = self.guild and self.guild.get_role(int(id))
        name = self.team.get(id) or self.people.get(id) or (role.name if role else "unknown")
        # A token may touch its neighbours, where `@name` would read as an address.
        before, after = token.string[: token.start()][-1:], token.string[token.end() :][:2]
        left = " " if re.match(r"[^\s(\[*_~|\"']", before) else ""
        right = " " if re.match(r"[^\W_]|@|[-./]\w", after) else ""
        return f"{left}@{name.removeprefix('@')}{right}"


class Reader:
    def __init__(
        self,
        directory: Directory,
        webhooks: Webhooks,
        autocomplete: Autocomplete,
        files: Files,
        inbox: Inbox,
    ) -> None:
        self._directory = directory
        self._webhooks = webhooks
        self._autocomplete = autocomplete
        self._files = files
        self._inbox = inbox

    async def read(self, room: Room, data: Json) -> Message | None:
        """Convert a message. Return None for our own posts and for Discord's announcements."""
        if data.get("type", 0) not in _SPOKEN_TYPES or await self._webhooks.is_ours(room, data):
            return None
        content = data.get("content") or ""
        attachments = self._files.listed(data)
        own_words = content
        pasted = [file["filename"] for file in data.get("attachments") or ()] == [PASTE]
        if pasted and not content and self._inbox.admits(room):
            # The client moved the whole message into the file, and its mentions with it.
            with suppress(Refused):
                paste = await self._files.download(attachments[0], _LONGEST_PASTE)
                own_words = paste.decode(errors="replace")[:4000]
        text = _all_text(data)
        names = await self._names(room, data, text + own_words)
        reference = data.get("message_reference") or {}
        replied = reference.get("message_id") if not reference.get("type") else None
        author = {**data["author"], **({"bot": True} if data.get("webhook_id") else {})}
        return Message(
            room=room,
            id=str(data["id"]),
            author=self._directory.person(names.guild, author, data.get("member")),
            text=names.readable(text),
            sent_at=time_of(data["id"]),
            typed=names.readable(own_words, people=False),
            mentions_people=names.mentions_people(content) or bool(data.get("mention_everyone")),
            direct=not room.workspace,
            reply_to=str(replied or ""),
            thread_started_at=time_of(room.thread) if room.thread else 0,
            attachments=attachments,
        )

    async def _names(self, room: Room, data: Json, text: str) -> Names:
        sources = (data, *snapshots(data))
        users = [user for source in sources for user in source.get("mentions") or ()]
        people = {str(user["id"]): name_of(user, user.get("member")) for user in users}
        team = {self._directory.user_id: APP_NAME}
        guild = await self._directory.guild(room.workspace)
        if room.workspace:
            team |= await self._autocomplete.names_of_roles(room, guild, set(_ROLE.findall(text)))
        return Names(team, people, guild)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _all_text(data: Json) -> str:
    pieces = [data.get("content") or ""]
    # Other kinds are link previews, which Discord adds by a later edit.
    pieces += [_embed(e) for e in data.get("embeds") or () if e.get("type", "rich") == "rich"]
    pieces += [f"[sticker: {sticker['name']}]" for sticker in data.get("sticker_items") or ()]
    if poll := data.get("poll"):
        answers = (answer["poll_media"].get("text", "") for answer in poll.get("answers", ()))
        pieces.append(f"[poll: {poll['question'].get('text', '')} ({'; '.join(answers)})]")
    pieces += [f"Forwarded:\n{_quoted(_all_text(source))}" for source in snapshots(data)]
    return "\n\n".join(piece for piece in pieces if piece)


def _embed(embed: Json) -> str:
    lines = [
        (embed.get("author") or {}).get("name"),
        embed.get("title"),
        embed.get("url"),
        embed.get("description"),
        *(f"{field['name']}: {field['value']}" for field in embed.get("fields") or ()),
        (embed.get("footer") or {}).get("text"),
    ]
    return _quoted("\n".join(line for line in lines if line))
