"""Implements the core's adapter contract for Discord."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.discord import access, check, markup
from panelist.adapters.discord.activity import Activity
from panelist.adapters.discord.autocomplete import Autocomplete
from panelist.adapters.discord.connection import Client, Connection
from panelist.adapters.discord.directory import PLATFORM, Directory
from panelist.adapters.discord.errors import FAILURES, Rejected
from panelist.adapters.discord.events import Events
from panelist.adapters.discord.files import Files
from panelist.adapters.discord.history import preceding
from panelist.adapters.discord.incoming import Reader
from panelist.adapters.discord.members import Members
from panelist.adapters.discord.personas import name_problems
from panelist.adapters.discord.pictures import Pictures
from panelist.adapters.discord.posts import Posts
from panelist.adapters.discord.rest import Rest
from panelist.adapters.discord.webhooks import Webhooks
from panelist.core.adapter import Adapter, Finding, Inbox, Refused, RetryLater
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Message, Person, Place, Room
from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import protect
from panelist.core.team import Team

_log = logging.getLogger(__name__)
_THREAD_EXISTS = 160004
_PUBLIC_THREAD = 11
_NOWHERE = Room(PLATFORM, "none", "")
"""A room in no workspace. Its team is that of the team file, without agents made in chat."""


class DiscordAdapter(Adapter):
    platform = PLATFORM
    reply_in = "channel"
    preview_interval = 1.0
    shows_pictures = True

    def __init__(
        self,
        token: str,
        *,
        api_url: str = "https://discord.com/api/v10",
        shard_ids: Sequence[int] | None = None,
        shard_count: int | None = None,
    ) -> None:
        token = token.strip().removeprefix("Bot ")
        protect(token)
        self.rest = Rest(token, api_url)
        self._directory = Directory(self.rest, Client())
        self.connection = Connection(self.rest, self._directory, shard_ids, shard_count)
        self._files = Files(self.rest)
        self._activity = Activity(self.rest)
        self.typing = self._activity.typing
        self._events: Events | None = None

    @property
    def ready(self) -> bool:
        return self.connection.ready

    async def open(self, inbox: Inbox) -> None:
        self.inbox = inbox
        if problems := name_problems(await inbox.team_in(_NOWHERE)):
            raise ConfigError(problems[0])
        await self._directory.sign_in()
        self._webhooks = Webhooks(self.rest, self._directory, inbox)
        self._autocomplete = Autocomplete(self.rest, self._directory, inbox)
        self._members = Members(self.rest, self._directory, inbox)
        self._reader = Reader(
            rest=self.rest,
            directory=self._directory,
            webhooks=self._webhooks,
            autocomplete=self._autocomplete,
            members=self._members,
            files=self._files,
            inbox=inbox,
        )
        self._posts = Posts(self.rest, self._webhooks, Pictures(self.rest, self._directory))

    async def listen(self) -> None:
        self._events = events = Events(
            rest=self.rest,
            directory=self._directory,
            webhooks=self._webhooks,
            autocomplete=self._autocomplete,
            members=self._members,
            reader=self._reader,
            inbox=self.inbox,
        )
        routing = asyncio.create_task(events.run())
        events.background.start(self._warn_about_team())
        try:
            await self.connection.run(events.put)
        finally:
            self._events = None
            await cancel([routing])
            await events.background.close()

    async def close(self) -> None:
        await self.typing.close()
        await self.rest.close()

    async def check(self, team: Team) -> list[Finding]:
        try:
            return await check.check(self.rest, self._directory, team)
        finally:
            if not hasattr(self, "inbox"):
                await self.close()

    def is_direct(self, room: Room) -> bool:
        return not room.workspace

    def is_private_thread(self, room: Room) -> bool:
        return self._directory.is_private_thread(room)

    def parents_of(self, room: Room) -> Sequence[str]:
        category = self._directory.category_of(room)
        return [category] if category else []

    async def describe(self, room: Room) -> Place:
        return await self._directory.describe(room)

    async def access_problems(self, room: Room) -> list[str]:
        return await access.problems_in(self.rest, self._directory, room)

    async def find_room(self, channel_id: str) -> Room | None:
        return await self._directory.find_room(channel_id)

    async def refresh_person(self, room: Room, person: Person) -> Person | None:
        return await self._members.refresh(room, person)

    async def team_changed(self) -> None:
        if events := self._events:
            for guild in self._directory.client.guilds:
                events.sync_roles(str(guild.id))
            events.background.start(self._warn_about_team())

    async def _warn_about_team(self) -> None:
        team = await self.inbox.team_in(_NOWHERE)
        if access.is_open_to_strangers(self._directory, team):
            _log.warning("Discord: %s", access.PUBLIC_BOT)
        unknown_ids = await access.unknown_ids(self.rest, self._directory, team)
        for problem in name_problems(team) + unknown_ids:
            _log.warning("Discord: %s", problem)

    def render(
        self, markdown: str, room: Room, persona: Persona | None, people: Mapping[str, str]
    ) -> list[Part]:
        granted = self._directory.permissions(self._directory.cached_guild(room.workspace), room)
        return markup.render(markdown, people, attach=granted is None or granted.attach_files)

    async def post(self, post: Post) -> str:
        if post.buttons:
            # The agents now wait for a person.
            self.typing.stop_all(post.room)
        return await self._posts.create(post)

    async def find(self, post: Post, since: int, known: frozenset[str]) -> list[str]:
        return await self._posts.find(post, since, known)

    def can_preview(self, room: Room, started: bool) -> bool:
        return self._posts.can_preview(room, started)

    async def preview(self, post: Post, message_id: str | None) -> str:
        return await self._posts.preview(post, message_id)

    async def finish(self, post: Post, message_id: str) -> None:
        await self._posts.finish(post, message_id)

    async def remove(self, room: Room, message_id: str) -> None:
        await self._posts.remove(room, message_id)

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        await self._activity.whisper(room, person, reply, about)

    async def activity(
        self, room: Room, message_id: str, persona: Persona | None, tool: str = ""
    ) -> None:
        with suppress(*FAILURES):
            if persona is None:
                await self._activity.mark_seen(room, message_id)
            elif tool:
                await self._activity.show_tool(room, message_id, persona, tool)
            else:
                await self._activity.show_turn(room, message_id, persona)
                # The webhook is fetched while the model works, so its first words need not wait.
                await self._webhooks.get(room)

    async def idle(self, room: Room, message_id: str) -> None:
        self.typing.stop(room, message_id)
        with suppress(*FAILURES):
            await self._activity.unmark_seen(room, message_id)

    async def open_thread(self, room: Room, message_id: str) -> None:
        if not room.workspace:
            raise Refused("a direct message on Discord has no threads")
        path = f"/channels/{room.channel}/messages/{message_id}"
        data = await self.rest.try_send("GET", path)
        first = data and await self._reader.read(room.top, data, context_only=True)
        opening = first.text.partition("\n\n")[0] if first else ""
        name = " ".join(opening.split())[:80] or "Discussion"
        try:
            await self.rest.send_with_retries("POST", f"{path}/threads", {"name": name})
        except OutcomeUnknown:
            raise RetryLater from None
        except Rejected as error:
            if error.code != _THREAD_EXISTS:
                raise Refused(
                    f"Discord opened no thread in channel {room.channel}: {error}; "
                    "give the bot Create Public Threads there"
                ) from None
        self._directory.remember_room(
            {"id": message_id, "type": _PUBLIC_THREAD, "parent_id": room.channel, "name": name},
            room.workspace,
        )

    async def earlier(self, room: Room, before: str, limit: int) -> Sequence[Message]:
        try:
            found = await preceding(self.rest, room, before, limit)
            messages = [
                await self._reader.read(place, data, context_only=True) for place, data in found
            ]
        except Rejected as error:
            raise Refused(f"Discord shows no history of channel {room.channel}: {error}") from None
        read = [message for message in messages if message]
        # The first message may be the one that opened the thread. The oldest reply goes instead.
        return read[:1] + read[2:] if len(read) > limit else read

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await self._files.download(attachment, limit)
