"""Passes gateway events to the inbox, in their order of arrival within each channel."""

import asyncio
import logging
from functools import partial

from panelist.adapters.common.queues import OrderedQueues
from panelist.adapters.common.stop_signs import is_retry_emoji, is_stop_emoji
from panelist.adapters.discord import slash
from panelist.adapters.discord.autocomplete import Autocomplete
from panelist.adapters.discord.catch_up import CatchUp
from panelist.adapters.discord.directory import Directory
from panelist.adapters.discord.errors import Rejected
from panelist.adapters.discord.incoming import Reader
from panelist.adapters.discord.interactions import Interactions
from panelist.adapters.discord.members import Members
from panelist.adapters.discord.rest import Json, Rest
from panelist.adapters.discord.retries import keep_trying
from panelist.adapters.discord.webhooks import Webhooks
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Room
from panelist.core.support.concurrency import BackgroundTasks

_log = logging.getLogger(__name__)


class Events:
    def __init__(
        self,
        *,
        rest: Rest,
        directory: Directory,
        webhooks: Webhooks,
        autocomplete: Autocomplete,
        members: Members,
        reader: Reader,
        inbox: Inbox,
    ) -> None:
        self._rest = rest
        self._directory = directory
        self._webhooks = webhooks
        self._autocomplete = autocomplete
        self._members = members
        self._reader = reader
        self._inbox = inbox
        self.background = BackgroundTasks("Discord")
        self._queues = OrderedQueues(self.background)
        self._unrouted: asyncio.Queue[tuple[str, Json]] = asyncio.Queue()
        self._catch_up = CatchUp(rest, directory, reader, inbox, self.background, self._queues)
        self._interactions = Interactions(rest, directory, members, reader, inbox)

    def put(self, name: str, data: Json) -> None:
        """Take an event. This runs in the socket's own task, so it must never wait."""
        if name == "INTERACTION_CREATE":
            self.background.start(self._interactions.handle(data, self._wait_for_earlier_events))
        elif name in ("WEBHOOKS_UPDATE", "CHANNEL_UPDATE"):
            self._webhooks.mark_stale(str(data.get("channel_id") or data.get("id")))
        elif not (name.startswith("MESSAGE") and self._webhooks.known_to_be_ours(data)):
            if name == "MESSAGE_CREATE":
                self._catch_up.live_ids.add(str(data.get("id")))
            self._unrouted.put_nowait((name, data))

    async def run(self) -> None:
        self.background.start(keep_trying(self._register_commands))
        while True:
            name, data = await self._unrouted.get()
            try:
                await keep_trying(partial(self._route, name, data))
            except Exception:
                _log.exception("Discord: could not read a %s event", name)

    def sync_roles(self, guild_id: str) -> None:
        async def job() -> None:
            if guild := self._directory.cached_guild(guild_id):
                await self._autocomplete.sync(guild)

        self._queues.add(f"roles {guild_id}", partial(keep_trying, job))

    async def _register_commands(self) -> None:
        try:
            await slash.sync(self._rest, self._directory.application_id)
        except Rejected as error:
            _log.warning("Discord did not register /panel, though `@panel help` works: %s", error)

    async def _wait_for_earlier_events(self, room: Room) -> None:
        self._catch_up.hurry(room.channel)
        await self._queues.wait(room.channel, 0.5)

    async def _route(self, name: str, data: Json) -> None:
        if name == "READY":
            await self._catch_up.session_started(data)
        elif name == "GUILD_CREATE":
            if not data.get("unavailable"):
                await self._catch_up.guild_arrived(data)
                self.sync_roles(str(data["id"]))
        elif name == "GUILD_DELETE":
            if data.get("unavailable"):
                self._catch_up.guild_went_down(str(data["id"]))
        elif name == "GUILD_ROLE_UPDATE":
            # It may be the bot's own role, with Manage Roles granted at last.
            if str((data["role"].get("tags") or {}).get("bot_id")) == self._directory.user_id:
                self.sync_roles(str(data["guild_id"]))
        else:
            channel_id = str(data["channel_id"])
            room = self._directory.known_room(str(data.get("guild_id") or ""), channel_id)
            # A thread that we had to look up keeps its own queue until that is empty.
            key = room.channel if room and channel_id not in self._queues else channel_id
            self._catch_up.hurry(key)
            self._queues.add(key, partial(keep_trying, partial(self._pass_on, name, data)))

    async def _pass_on(self, name: str, data: Json) -> None:
        if name == "MESSAGE_REACTION_ADD":
            await self._reacted(data)
            return
        room = await self._directory.room(data)
        if name == "MESSAGE_CREATE":
            await self._created(room, data)
        elif name == "MESSAGE_UPDATE":
            await self._updated(room, data)
        else:
            for message_id in data.get("ids") or [data["id"]]:
                await self._inbox.deleted(room, str(message_id))

    async def _created(self, room: Room, data: Json) -> None:
        self._catch_up.live_ids.discard(str(data["id"]))
        message = await self._reader.read(room, data)
        if message and (await self._inbox.receive(message)).task:
            self._catch_up.live_task_started()

    async def _updated(self, room: Room, data: Json) -> None:
        if not {"author", "content"} <= data.keys():
            # Discord has been known to send only the embeds when it adds a link's preview.
            path = f"/channels/{data['channel_id']}/messages/{data['id']}"
            whole = await self._rest.try_send("GET", path) if data.get("embeds") else None
            if whole is None:
                return
            data = whole
        if message := await self._reader.read(room, data):
            await self._inbox.changed(message)

    async def _reacted(self, data: Json) -> None:
        emoji = data["emoji"].get("name") or ""
        if is_stop_emoji(emoji):
            act = self._inbox.stop_by_reaction
        elif is_retry_emoji(emoji):
            act = self._inbox.retry_by_reaction
        else:
            return
        room, member = await self._directory.room(data), data.get("member")
        user = (member or {}).get("user") or {"id": data["user_id"], "username": "someone"}
        person = await self._members.person(room, user, member)
        if not person.bot:
            await act(room, person, str(data["message_id"]))
