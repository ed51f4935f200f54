"""The Slack adapter: connects this package's parts to the core's contract."""

import asyncio
from collections.abc import Mapping, Sequence

from aiohttp import web

from panelist.adapters.slack import files
from panelist.adapters.slack.activity import Activity
from panelist.adapters.slack.api import Api, is_direct
from panelist.adapters.slack.autocomplete import Autocomplete
from panelist.adapters.slack.catch_up import CatchUp
from panelist.adapters.slack.check import check
from panelist.adapters.slack.commands import Commands, reply_messages
from panelist.adapters.slack.connection import HttpConnection, SocketConnection
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.dispatch import bolt_app
from panelist.adapters.slack.incoming import Incoming
from panelist.adapters.slack.markup import render
from panelist.adapters.slack.posts import Posts
from panelist.adapters.slack.streams import Streams
from panelist.core.adapter import Adapter, Finding, Inbox
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Message, Person, Room
from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.support.concurrency import BackgroundTasks
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import protect
from panelist.core.team import Team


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
        self._directory = Directory(self._api, self._background)
        self._streams = Streams(self._api, self._directory, self._background)
        self._posts = Posts(self._api, self._streams)
        self._activity = Activity(self._api, self._background)

    @property
    def ready(self) -> bool:
        return self._connection.ready

    async def open(self, inbox: Inbox) -> None:
        await super().open(inbox)
        self._autocomplete = Autocomplete(self._api, inbox, self._background)
        self._incoming = Incoming(
            self._api, inbox, self._directory, self._autocomplete, self._background
        )
        await self._api.sign_in()

    async def listen(self) -> None:
        commands = Commands(
            self._api,
            self.inbox,
            self._incoming,
            self._directory,
            self._autocomplete,
            self._background,
        )
        app = bolt_app(self._api, self._incoming, commands)
        self._autocomplete.sync()
        catch_up = CatchUp(self._api, self.inbox, self._incoming)
        try:
            await self._connection.listen(app, catch_up.begin)
        finally:
            await catch_up.close()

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

    async def team_changed(self) -> None:
        # Slack lets only 20 groups be made a minute, so a long sync goes on after this returns.
        await asyncio.wait([self._autocomplete.sync()], timeout=2)

    def render(
        self, markdown: str, room: Room, persona: Persona | None, people: Mapping[str, str]
    ) -> list[Part]:
        return render(markdown, people)

    async def post(self, post: Post) -> str:
        return await self._posts.post(post)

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

    async def idle(self, room: Room, message_id: str) -> None:
        await self._activity.end(room, message_id)

    async def earlier(self, room: Room, before: str, limit: int) -> Sequence[Message]:
        return await self._incoming.earlier(room, before, limit)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.download(self._api, attachment, limit)
