"""Turns Discord's message objects into the core's messages, with text that a model can read."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import discord

from panelist.adapters.discord.autocomplete import Autocomplete
from panelist.adapters.discord.bodies import SUPPRESS_EMBEDS
from panelist.adapters.discord.content import all_text, quoted
from panelist.adapters.discord.directory import Directory, name_of, time_of
from panelist.adapters.discord.files import PASTE, Files, snapshots
from panelist.adapters.discord.members import Members
from panelist.adapters.discord.reposts import Reposts
from panelist.adapters.discord.rest import Json, Rest
from panelist.adapters.discord.webhooks import Webhooks
from panelist.core.adapter import Inbox, Refused
from panelist.core.chat.messages import Attachment, Message, Person, Room
from panelist.core.team import APP_NAME

_SPOKEN_TYPES = (0, 19, 20, 23)
"""Messages, replies and other apps' answers to commands. Other types announce joins or pins."""
_REPLY, _THREAD_STARTER = 19, 21
_NO_TARGET = "In reply to a message that is no longer there, or that agents may not read."
_LINK = re.compile(r"```.*?```|`[^`]+`|(?P<link>(?<!<)https?://\S)", re.DOTALL)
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

    def readable(self, text: str) -> str:
        """Replace Discord's tokens by words."""
        return self._replaced(text, lambda name: f"@{name}")

    def as_typed(self, text: str) -> str:
        """Like `readable`, but no person is mentioned, since one may share an agent's name.

        A text for the app may be a command that keeps it, such as a note, so there the names stay.
        """
        without_people = self._replaced(text, lambda name: "")
        is_for_app = without_people.lstrip().startswith(f"@{APP_NAME}")
        return self.without_people_mentions(text) if is_for_app else without_people

    def without_people_mentions(self, text: str) -> str:
        return self._replaced(text, lambda name: name.replace("@", ""))

    def _replaced(self, text: str, for_person: Callable[[str], str]) -> str:
        text = _QUOTE_TO_THE_END.sub(lambda m: quoted(m["quoted"]) if m["quoted"] else m[0], text)
        return _TOKEN.sub(lambda token: self._word(token, for_person), text)

    def mentions_people(self, text: str) -> bool:
        tokens = (token for token in _TOKEN.finditer(text) if token["kind"] not in (None, "#"))
        return any(token["id"] not in self.team for token in tokens)

    def _word(self, token: re.Match[str], for_person: Callable[[str], str]) -> str:
        if token["time"]:
            with suppress(ValueError, OverflowError, OSError):
                return f"{datetime.fromtimestamp(int(token['time']), UTC):%Y-%m-%d %H:%M} UTC"
        id = token["id"]
        if not id:
            return token["emoji"] or token["command"] or token[0]
        if token["kind"] == "#":
            channel = self.guild and self.guild.get_channel_or_thread(int(id))
            if isinstance(channel, discord.Thread) and channel.is_private():
                return "#private-thread"
            return f"#{channel.name if channel else 'unknown-channel'}"
        role = self.guild and self.guild.get_role(int(id))
        name = self.team.get(id) or self.people.get(id) or (role.name if role else "unknown")
        # A token may touch its neighbours, where `@name` would read as an address.
        before, after = token.string[: token.start()][-1:], token.string[token.end() :][:2]
        left = " " if re.match(r"[^\s(\[*_~|\"']", before) else ""
        right = " " if re.match(r"[^\W_]|@|[-./]\w", after) else ""
        word = f"@{name}" if id in self.team else for_person(name.removeprefix("@"))
        return f"{left}{word}{right}" if word else " "


class Reader:
    def __init__(
        self,
        *,
        rest: Rest,
        directory: Directory,
        webhooks: Webhooks,
        autocomplete: Autocomplete,
        members: Members,
        files: Files,
        inbox: Inbox,
    ) -> None:
        self._rest = rest
        self._directory = directory
        self._webhooks = webhooks
        self._autocomplete = autocomplete
        self._members = members
        self._files = files
        self._inbox = inbox
        self._reposts = Reposts()

    async def read(self, room: Room, data: Json, *, context_only: bool = False) -> Message | None:
        """Convert a message. Return None for our own posts and for Discord's announcements."""
        if data.get("type", 0) not in _SPOKEN_TYPES or await self._webhooks.is_ours(room, data):
            return None
        return await self.convert(room, data, context_only=context_only)

    async def convert(self, room: Room, data: Json, *, context_only: bool = False) -> Message:
        """With `context_only` the message starts nothing, so its author's rights do not matter."""
        content = data.get("content") or ""
        attachments = self._files.listed(data)
        own_words = content or await self._pasted_text(room, data, attachments)
        text = all_text(data)
        # A forum post is a thread whose first message is inside it, and its title is the thread's.
        is_forum_post = str(data["id"]) == str(data["channel_id"])
        if is_forum_post and (title := await self._directory.thread_title(room)):
            text = _joined(f"Title: {title}", text)
            if "@" in title:
                own_words += f"\n{title}"
        reference = data.get("message_reference") or {}
        reply_to = "" if reference.get("type") else str(reference.get("message_id") or "")
        names = await self._names(room, data, text + own_words)
        text, quote = names.readable(text), None
        if reply_to and data.get("type") == _REPLY:
            quote = await self._quote(room, data, reply_to)
            text = _joined(text, quote.text if quote else _NO_TARGET)
            attachments += quote.attachments if quote else ()
        asks = "@" in own_words and not context_only
        return Message(
            room=room,
            id=str(data["id"]),
            author=await self._author(room, data, asks=asks),
            text=text,
            sent_at=time_of(data["id"]),
            typed=names.as_typed(own_words),
            mentions_people=names.mentions_people(content) or bool(data.get("mention_everyone")),
            direct=not room.workspace,
            reply_to=reply_to,
            thread_started_at=time_of(room.thread) if room.thread else 0,
            attachments=attachments,
            options={"expects_preview": True} if _expects_preview(data) else {},
            reposted=self._reposts.is_repost(data),
            quote=quote,
        )

    async def command_line(self, room: Room, line: str, resolved: Json) -> str:
        """Turn the mentions that were picked while typing a slash command into names."""
        # `erase person` needs the id.
        if "<" not in line or line.startswith("erase "):
            return line
        users, members = resolved.get("users") or {}, resolved.get("members") or {}
        mentions = [{**user, "member": members.get(id)} for id, user in users.items()]
        names = await self._names(room, {"mentions": mentions}, line)
        return names.without_people_mentions(line)

    async def _pasted_text(self, room: Room, data: Json, files: tuple[Attachment, ...]) -> str:
        """Discord's client moves a message that is too long into a file, with its mentions."""
        pasted = [file["filename"] for file in data.get("attachments") or ()] == [PASTE]
        if pasted and self._inbox.admits(room):
            with suppress(Refused):
                paste = await self._files.download(files[0], _LONGEST_PASTE)
                return paste.decode(errors="replace")[:4000]
        return ""

    async def _author(self, room: Room, data: Json, *, asks: bool = False) -> Person:
        user = {**data["author"], **({"bot": True} if data.get("webhook_id") else {})}
        return await self._members.person(room, user, data.get("member"), asks=asks)

    async def _quote(self, room: Room, reply: Json, target_id: str) -> Message | None:
        """Return what a reply repeats of its target, or None if that is gone or may not be read."""
        target = await self._reply_target(reply, target_id)
        if target is None:
            return None
        author = await self._author(room, target)
        if (await self._inbox.team_in(room)).access.bars_person(author):
            return None
        files = [f"[file: {file['filename']}]" for file in target.get("attachments") or ()]
        shown = "\n".join(filter(None, (all_text(target), *files)))
        names = await self._names(room, target, shown)
        return Message(
            room=room,
            id=str(target["id"]),
            author=author,
            text=f"In reply to {author.name}:\n{quoted(names.readable(shown))}",
            sent_at=time_of(target["id"]),
            attachments=self._files.listed(target),
        )

    async def _reply_target(self, data: Json, message_id: str) -> Json | None:
        """Discord sends null for a deleted target, and leaves the key out if it did not look."""
        target: Json | None = data.get("referenced_message")
        if "referenced_message" not in data:
            path = f"/channels/{data['channel_id']}/messages/{message_id}"
            target = await self._rest.try_send("GET", path)
        # In a thread, a placeholder stands for the message from which the thread grew.
        if target and target.get("type") == _THREAD_STARTER:
            return target.get("referenced_message")
        return target

    async def _names(self, room: Room, message: Json, text: str) -> Names:
        sources = (message, *snapshots(message))
        users = [user for source in sources for user in source.get("mentions") or ()]
        people = {str(user["id"]): name_of(user, user.get("member")) for user in users}
        team = {self._directory.user_id: APP_NAME}
        guild = await self._directory.guild(room.workspace)
        if room.workspace:
            team |= await self._autocomplete.names_of_roles(room, guild, set(_ROLE.findall(text)))
        return Names(team, people, guild)


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _expects_preview(data: Json) -> bool:
    """Discord adds a link's preview by a later update, unless it had one ready."""
    if data.get("embeds") or (data.get("flags") or 0) & SUPPRESS_EMBEDS:
        return False
    return any(found["link"] for found in _LINK.finditer(data.get("content") or ""))
