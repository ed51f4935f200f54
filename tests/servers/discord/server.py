"""The loopback Discord, with the methods that tests use to act as people and to look at rooms."""

import asyncio
import base64
import re
from fnmatch import fnmatch
from urllib.parse import parse_qs, quote, urlsplit

from aiohttp import web

from panelist.adapters.discord.invite import invite_link
from tests.servers.discord import api, guilds, messages  # noqa: F401
from tests.servers.discord.gateway import Gateway
from tests.servers.discord.limits import Limits
from tests.servers.discord.people import PeopleActions, controls_of
from tests.servers.discord.world import (
    CATEGORY,
    DM,
    FORUM,
    PERMISSIONS,
    PRIVATE_THREAD,
    TEXT,
    Quirks,
    World,
)
from tests.servers.platform import PlatformServer, Seen
from tests.support import until

FAULTS = ("429", "404", "500", "500-stored", "drop-stored", "hang-stored")


class DiscordServer(PeopleActions, PlatformServer):
    """The bot has exactly the permissions that the product's invite link asks for.

    `quirks` sets the unverified behaviours one by one, in place of `harsh`; `clock_skew` is how
    many seconds Discord's clock runs ahead of ours. Where a method takes a channel's name, a
    thread's id will do too.
    """

    name = "discord"

    def __init__(self, *, harsh=True, rate_limits=True, latency=0.0, quirks=None, clock_skew=0):
        invited = int(parse_qs(urlsplit(invite_link("1" * 18)).query)["permissions"][0])
        self.world = World(quirks or (Quirks.harsh() if harsh else Quirks()), clock_skew, invited)
        head = base64.b64encode(self.world.application_id.encode()).decode().rstrip("=")
        self.token = f"{head}.loopback.not-a-real-token-0123456789"
        self.gateway = Gateway(self.world, self.token)
        self.limits = Limits(rate_limits)
        self.latency = latency
        self.pings, self.whispers, self.refusals = [], [], []
        self.calls = []
        """Every API request, as an `api.Call`."""
        self.downloads = []
        """The headers of every request for a file."""
        self.typing = []
        self.reactions = set()
        """(message id, emoji) of the bot's reactions."""
        self.refused_names = set()
        """Words that Discord has newly banned from personas' names."""
        self.closed_dms = set()
        self.link_seconds = 86_400
        """How long a file's signed address lasts."""
        self.ours, self.avatars, self.nonces, self.interactions = {}, {}, {}, {}
        self.opened, self.whispered = set(), set()
        self.closing = asyncio.Event()
        self._faults = []
        for name in ("general", "random"):
            self.add_channel(name)

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 1024 * 1024)
        api.install(app, self)
        app.router.add_get("/gateway/", self.gateway.serve)
        app.router.add_get("/attachments/{channel}/{id}/{name}", self._file)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.origin}/api/v10"
        self.gateway.url = f"{self.origin.replace('http', 'ws')}/gateway/"
        return self

    async def __aexit__(self, *_):
        self.closing.set()
        self.gateway.drop()
        await self._runner.cleanup()

    def environment(self):
        return {"DISCORD_TOKEN": self.token, "PANELIST_DISCORD_API_URL": self.url}

    def adapter(self, **options):
        from panelist.adapters.discord.adapter import DiscordAdapter

        return DiscordAdapter(self.token, api_url=self.url, **options)

    async def connected(self):
        await until(lambda: any(session.link for session in self.gateway.hearing()))

    def id_of(self, name):
        named = [c.id for c in self.world.channels.values() if c.name == name and not c.parent]
        return named[0] if named else self.world.user(name, bot=name not in self.world.users)["id"]

    def mention(self, name):
        if name == "app" or name in self.world.users:
            return f"<@{self.world.users.get(name, self.world.bot)['id']}>"
        assert self.role(name), f"there is no role {name!r} yet"
        return f"<@&{self.role(name)['id']}>"

    def role(self, name):
        return next((role for role in self.world.roles.values() if role["name"] == name), None)

    def add_role(self, name, **more):
        role = self.world.add_role(name, **more)
        self.gateway.emit("GUILD_ROLE_CREATE", {"guild_id": self.world.guild_id, "role": role})
        return role

    def give_role(self, person, role):
        """Give a person a role, which is made if it is new. Return its id."""
        role_id = (self.role(role) or self.add_role(role))["id"]
        self.world.held_roles.setdefault(self.id_of(person), []).append(role_id)
        return role_id

    def add_category(self, name, *channels):
        """Put channels in a new category, and return its id. Call it before the client connects."""
        category = self.add_channel(name, type=CATEGORY)
        for channel in channels:
            self.channel(channel).category = category
        return category

    def add_channel(self, name, *, forum=False, type=TEXT, topic=None):
        channel = self.world.add_channel(name, FORUM if forum else type, topic=topic)
        self.gateway.emit("CHANNEL_CREATE", self.world.channel_json(channel))
        return channel.id

    def channel(self, name, by="alice"):
        if name == "dm":
            return self.world.direct(by)
        return self.world.channels.get(name) or self.world.channels[self.id_of(name)]

    def thread(self, parent, name, type, id=None):
        thread = self.world.add_channel(name, type, id, parent=parent)
        self.gateway.emit(
            "THREAD_CREATE", self.world.channel_json(thread) | {"newly_created": True}
        )
        return thread

    def private_thread(self, channel="general", *, with_bot=True):
        """Start a private thread, and return its id."""
        if not with_bot:
            parent = self.channel(channel)
            return self.world.add_channel(
                "private", PRIVATE_THREAD, parent=parent, has_bot=False
            ).id
        return self.thread(self.channel(channel), "private", PRIVATE_THREAD).id

    def archive(self, thread_id, archived=True, *, locked=False):
        thread = self.world.channels[thread_id]
        thread.archived, thread.locked = archived, locked
        self.gateway.emit("THREAD_UPDATE", self.world.channel_json(thread))

    def deny(self, *permissions, channel=None):
        """Take permissions from the bot: in one channel, or in the whole server."""
        bits = sum(PERMISSIONS[name] for name in permissions)
        if channel:
            self.channel(channel).denied |= bits
            self.gateway.emit("CHANNEL_UPDATE", self.world.channel_json(self.channel(channel)))
        else:
            role = self.world.bot_role
            role["permissions"] = str(int(role["permissions"]) & ~bits)
            self.gateway.emit("GUILD_ROLE_UPDATE", {"guild_id": self.world.guild_id, "role": role})

    def add_webhook(self, channel="general"):
        """Add a webhook that an admin made for something else."""
        return messages.add_webhook(self, self.id_of(channel), "CI", self.world.owner, None)

    def move_webhooks(self, channel="general", *, to=None):
        """Move a channel's webhooks to another channel or, with none, delete them."""
        source = self.id_of(channel)
        for hook in [h for h in self.world.webhooks.values() if h["channel_id"] == source]:
            if to:
                hook["channel_id"] = self.id_of(to)
            else:
                del self.world.webhooks[hook["id"]]
        self.gateway.emit(
            "WEBHOOKS_UPDATE", {"guild_id": self.world.guild_id, "channel_id": source}
        )

    def seen(self, channel="general"):
        found = [
            Seen(
                id=message["id"],
                channel=channel,
                thread=place.id if place.parent else "",
                name=message["author"]["username"] if message["id"] in self.avatars else "",
                avatar=self.avatars.get(message["id"], ""),
                text=message["content"],
                files=[(f["filename"], self.world.files[f["id"]]) for f in message["attachments"]],
                buttons=[item["label"] for item in controls_of(message) if item["type"] == 2],
            )
            for place in self.world.channels.values()
            if place.top.name == channel
            for message in place.messages.values()
            if message["id"] in self.ours and message["id"] not in self.whispered
        ]
        return sorted(found, key=lambda message: int(message.id))

    def fail_next(self, fault, times=1, *, on=None):
        """`on`, such as "GET /channels/*/messages", aims the fault at other calls than posts.

        A `fault` of None lets a call pass, so that a later one can be failed.
        """
        assert fault in (None, *FAULTS)
        self._faults += [(fault, on)] * times

    def next_fault(self, call, posts):
        for fault, on in self._faults:
            if fnmatch(f"{call.method} {call.path}", on) if on else posts:
                self._faults.remove((fault, on))
                return fault
        return None

    def called(self, pattern):
        """Return the calls so far that match, such as "POST /webhooks/*"."""
        return [call for call in self.calls if fnmatch(f"{call.method} {call.path}", pattern)]

    async def drop_sockets(self):
        self.gateway.drop()

    def announce(self, event, channel, data):
        if not self.world.allows("view_channel", channel):
            return
        data = self.signed(data) if "author" in data else data
        if channel.type != DM:
            data = {**data, "guild_id": self.world.guild_id}
            if "author" in data and "webhook_id" not in data:
                member = self.world.member(data["author"])
                data["member"] = {key: value for key, value in member.items() if key != "user"}
        self.gateway.emit(event, data, channel.type != DM)

    def erase(self, channel, message_id):
        del channel.messages[message_id]
        self.announce("MESSAGE_DELETE", channel, {"id": message_id, "channel_id": channel.id})

    def publish(self, channel, call):
        """Put a command's public answer in the channel."""
        app = self.world.application_id
        more = {"type": 20, "webhook_id": app, "application_id": app}
        return messages.create(self, channel, call, self.world.bot, ("users",), **more)

    def note_crowd_pings(self, message):
        self.pings += [self.world.roles[id]["name"] for id in message["mention_roles"]]
        if message["mention_everyone"]:
            self.pings += re.findall("@(everyone|here)", message["content"])

    def upload(self, channel, name, media_type, data):
        id = self.world.new_id()
        self.world.files[id] = data
        url = f"{self.origin}/attachments/{channel.id}/{id}/{quote(name)}"
        file = {"id": id, "filename": name, "size": len(data), "url": url, "proxy_url": url}
        return {**file, "content_type": media_type} if media_type else file

    def signed(self, message):
        """Return the message with freshly signed addresses for its files."""
        ends = f"?ex={int(self.world.now() + self.link_seconds):x}"
        files = [{**file, "url": file["url"] + ends} for file in message["attachments"]]
        return {**message, "attachments": files}

    async def _file(self, request):
        self.downloads.append(dict(request.headers))
        if int(request.query.get("ex", "f" * 9), 16) < self.world.now():
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=self.world.files[request.match_info["id"]])
