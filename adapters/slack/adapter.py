"""The Slack adapter: connects this package's parts to the core's contract."""

import asyncio
import logging
from collections.abc import Mapping, Sequence

from aiohttp import web

from panelist.adapters.common.queues import OrderedQueues
from panelist.adapters.slack import files
from panelist.adapters.slack.activity import Activity
from panelist.adapters.slack.api import Api, is_direct
from panelist.adapters.slack.autocomplete import Autocomplete
from panelist.adapters.slack.catch_up import CatchUp
from panelist.adapters.slack.channels import Channels
from panelist.adapters.slack.check import check
from panelist.adapters.slack.commands import Commands, reply_messages
from panelist.adapters.slack.connection import HttpConnection, SocketConnection
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.dispatch import bolt_app
from panelist.adapters.slack.events import Events
from panelist.adapters.slack.incoming import Incoming
from panelist.adapters.slack.listed_ids import CHANNEL_ID, id_problems
from panelist.adapters.slack.markdown import render_reply
from panelist.adapters.slack.markup import render
from panelist.adapters.slack.posts import Posts
from panelist.adapters.slack.status import ThreadStatus
from panelist.adapters.slack.streams import Streams
from panelist.core.adapter import Adapter, Finding, Inbox, Refused
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Message, Person, Place, Room
from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.support.concurrency import BackgroundTasks
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import protect
from panelist.core.team import Team

log = logging.getLogger(__name__)


class SlackAdapter(Adapter):
    """One Slack app in one workspace. It uses Socket Mode if given an `app_token`, else HTTP."""

    platform = "slack"
    reply_in = "thread"
    preview_interval = 0.7

    def __init__(
        self,
        bot_token: str,
        *,
        app_token: str | None = None,
        signing_secret: str | None = None,
        api_url: str = "https://slack.com/api/",
    ) -> None:
        for secret in (bot_token, app_token, signing_secret):
            protect((secret or "").strip())
        self._connection: SocketConnection | HttpConnection
        if app_token and app_token.strip():
            self._connection = SocketConnection(app_token, api_url)
        elif signing_secret and signing_secret.strip():
            self._connection = HttpConnection(signing_secret)
        else:
            raise ConfigError(
                "SLACK_BOT_TOKEN needs SLACK_APP_TOKEN beside it for Socket Mode, "
                "or SLACK_SIGNING_SECRET for HTTP"
            )
        self._api = Api(bot_token, api_url)
        self._background = BackgroundTasks("Slack")
        self._channels = Channels(self._api, self._background)
        self._directory = Directory(self._api, self._channels, self._background)
        self._streams = Streams(self._api, self._directory, self._background)
        self._posts = Posts(self._api, self._streams)
        self._activity = Activity(self._api, self._background)
        self._status = ThreadStatus(self._api, self._background)
        self._catch_up: CatchUp | None = None

    @property
    def ready(self) -> bool:
        return self._connection.ready

    @property
    def caught_up(self) -> bool:
        """Whether every channel has been read since the last gap in the connection."""
        return self._catch_up is not None and self._catch_up.finished

    async def open(self, inbox: Inbox) -> None:
        await super().open(inbox)
        self._autocomplete = Autocomplete(self._api, inbox, self._background)
        self._incoming = Incoming(self._api, inbox, self._directory, self._autocomplete)
        await self._api.sign_in()

    async def listen(self) -> None:
        api, inbox, incoming, background = self._api, self.inbox, self._incoming, self._background
        self._catch_up = catch_up = CatchUp(api, inbox, incoming, self._channels, background)
        queues = OrderedQueues(background)
        events = Events(inbox, incoming, self._directory, self._channels, catch_up, queues)
        commands = Commands(api, inbox, incoming, self._directory, self._autocomplete, background)
        self._autocomplete.sync()
        background.start(self._warn_of_unknown_ids())
        try:
            await self._connection.listen(
                bolt_app(api, events, commands, self._status), catch_up.begin
            )
        finally:
            await catch_up.close()

    async def catch_up(self) -> None:
        if self._catch_up and self.ready:
            await self._catch_up.begin()

    async def _warn_of_unknown_ids(self) -> None:
        team = await self.inbox.team_in(self._incoming.room(""))
        async for problem in id_problems(self._api, team):
            log.warning("Slack: %s", problem.detail)

    async def handle(self, request: web.Request) -> web.Response:
        """Serve `/slack/events`: events, slash commands and interactions."""
        if isinstance(self._connection, HttpConnection):
            return await self._connection.handle(request)
        return web.Response(status=404, text="Slack's events arrive over Socket Mode here.")

    async def close(self) -> None:
        self._streams.close()
        await self._background.close()
        await self._connection.close()
        await self._api.close()

    async def check(self, team: Team) -> list[Finding]:
        try:
            return await check(self._api, self._connection, team)
        finally:
            if not hasattr(self, "inbox"):
                await self.close()

    def is_direct(self, room: Room) -> bool:
        return is_direct(room.channel)

    async def describe(self, room: Room) -> Place:
        channel = await self._channels.get(room.channel)
        return Place(channel.name, self._incoming.mrkdwn().line(channel.topic))

    async def access_problems(self, room: Room) -> list[str]:
        return await self._channels.access_problems(room.channel)

    async def find_room(self, channel_id: str) -> Room | None:
        return self._incoming.room(channel_id) if CHANNEL_ID.fullmatch(channel_id) else None

    async def refresh_person(self, room: Room, person: Person) -> Person | None:
        if await self._directory.has_left(person.id):
            return None
        return await self._incoming.person(room, person.id, {"user_name": person.name})

    async def team_changed(self) -> None:
        self._background.start(self._warn_of_unknown_ids())
        # Slack lets only 20 groups be made a minute, so a long sync goes on after this returns.
        await asyncio.wait([self._autocomplete.sync()], timeout=2)

    def render(
        self, markdown: str, room: Room, persona: Persona | None, people: Mapping[str, str]
    ) -> list[Part]:
        if persona is None:
            return render(markdown, people)
        return render_reply(markdown, people, streamed=self._streams.has_open_in(room))

    async def open_thread(self, room: Room, message_id: str) -> None:
        if (await self._channels.get(room.channel)).forbids_threads:
            raise Refused("the channel does not allow threads")

    async def post(self, post: Post) -> str:
        if post.buttons:
            # The agents now wait for a person.
            await self._status.end(post.room)
        ts = await self._posts.post(post)
        self._status.note_post(post.room)
        return ts

    async def find(self, post: Post, since: int, known: frozenset[str]) -> list[str]:
        return await self._posts.find(post, since, known)

    def can_preview(self, room: Room, started: bool) -> bool:
        return self._streams.can_preview(room, started)

    async def preview(self, post: Post, message_id: str | None) -> str:
        if message_id is None:
            return await self._streams.start(post)
        await self._streams.extend(post, message_id)
        return message_id

    async def finish(self, post: Post, message_id: str) -> None:
        await self._posts.finish(post, message_id)
        self._status.note_post(post.room)

    async def remove(self, room: Room, message_id: str) -> None:
        await self._posts.remove(room, message_id)

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        for message in reply_messages(reply, room.thread):
            place = {"channel": room.channel, "thread_ts": room.thread or None}
            await self._api.call("chat.postEphemeral", **place, user=person.id, **message)

    async def activity(
        self, room: Room, message_id: str, persona: Persona | None, tool: str = ""
    ) -> None:
        await self._activity.show(room, message_id, persona, tool)
        if persona:
            self._status.show(room, persona, tool)

    async def idle(self, room: Room, message_id: str) -> None:
        await self._status.end(room)
        await self._activity.end(room, message_id)

    async def earlier(self, room: Room, before: str, limit: int) -> Sequence[Message]:
        return await self._incoming.earlier(room, before, limit)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.download(self._api, attachment, limit)
