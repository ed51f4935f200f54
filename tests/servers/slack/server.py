"""The loopback Slack, as tests drive it."""

import asyncio
import html
from collections import defaultdict, deque
from dataclasses import replace

from aiohttp import web

from panelist.adapters.slack.manifest import manifest
from panelist.core.support.clock import SECOND, now
from tests.servers.platform import PlatformServer, Seen
from tests.servers.ports import free_port
from tests.servers.slack.delivery import SIGNING_SECRET, Delivery
from tests.servers.slack.interactions import Interactions, escaped
from tests.servers.slack.methods import WebApi
from tests.servers.slack.rules import (
    KINDS,
    METHODS,
    Quirks,
    RateLimits,
    Refusal,
    controls_of,
    refuse,
)
from tests.servers.slack.workspace import APP, BOT_USER, TEAM, Workspace

BOT_TOKEN, APP_TOKEN = "xoxb-loopback-0123456789", "xapp-loopback-0123456789"
_MAKES_A_MESSAGE = ("chat.postMessage", "chat.startStream", "files.completeUploadExternal")
_CHANNEL_TYPES = {"public_channel": "channel", "private_channel": "group"}
_REACTION_NAMES = {"🛑": "octagonal_sign", "⛔": "no_entry", "🔁": "repeat", "👍": "+1"}
_SIGN_IN_PAGE = "<!DOCTYPE html><html><title>Slack</title>Sign in to your workspace</html>"


class SlackServer(Interactions, PlatformServer):
    """`http=True` delivers signed requests in place of Socket Mode. Other keywords set `Quirks`.

    The app has the scopes and events of our manifest. `say` returns before the acknowledgement;
    `delivery.acks` has it once it came.
    """

    name = "slack"

    def __init__(self, *, harsh=True, rate_limits=True, latency=0, http=False, **quirks):
        self.quirks = replace(Quirks() if harsh else Quirks.best_case(), **quirks)
        self.latency, self.http, self.free_plan = latency, http, False
        self.space = Workspace()
        self.scopes, self.scopes_used = set(manifest()["oauth_config"]["scopes"]["bot"]), set()
        self.events = set(manifest()["settings"]["event_subscriptions"]["bot_events"])
        self.pings, self.whispers, self.refusals = self.space.pings, [], []
        self.calls = []
        """(method, arguments) of every request."""
        self.errors = {}
        """Maps a method to the error that it answers with until the entry is removed."""
        self.holds = {}
        """Maps a method to an `asyncio.Event` that its calls wait for."""
        self.reactions, self.forms, self.private = set(), [], {}
        self.statuses, self.sessions = {}, {}
        """The status line, and the state of the agent session, of each thread that has one."""
        self.fetched_links = set()
        """The addresses in our messages that Slack was free to fetch for a preview."""
        self.triggers, self._hooks = {}, {}
        self._limits = RateLimits(self.quirks) if rate_limits else None
        self._api = WebApi(self)
        self._faults = defaultdict(deque)
        self._adapter = None
        self.add_person("alice", is_admin=True)
        for name in ("bob", "carol"):
            self.add_person(name)
        for name in ("general", "random"):
            self.add_channel(name)

    async def __aenter__(self):
        self.delivery = Delivery(self.quirks)
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_route("*", "/api/{method}", self._serve_api)
        app.router.add_get("/link", self.delivery.serve_socket)
        app.router.add_get("/files/{id}", self._serve_file)
        app.router.add_post("/upload/{id}", self._serve_upload)
        app.router.add_post("/respond/{hook}", self._serve_response)
        app.router.add_post("/slack/events", self._serve_adapter)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        if self.http:
            self.gateway_port = free_port()
            self.delivery.request_url = f"http://127.0.0.1:{self.gateway_port}/slack/events"
        return self

    async def __aexit__(self, *_):
        await self.delivery.close()
        await self._runner.cleanup()

    async def _serve_adapter(self, request):
        return await self._adapter.handle(request.clone(client_max_size=2**20))

    async def _serve_api(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        args = {**request.query, **await (request.json() if is_json else request.post())}
        self.calls.append((method, args))
        faults = self._faults[method]
        if not faults and method in _MAKES_A_MESSAGE:
            faults = self._faults[None]
        fault = faults.popleft() if faults else ""
        headers = {"x-oauth-scopes": ",".join(sorted(self.scopes))}
        if fault == "429":
            refusal = {"ok": False, "error": "ratelimited"}
            return web.json_response(refusal, status=429, headers={"Retry-After": "1"})
        try:
            answer = {} if fault == "500" else await self._run(request, method, args)
        except Refusal as refusal:
            self.refusals.append((refusal.status, refusal.error))
            if "wait" in refusal.fields:
                headers["Retry-After"] = str(refusal.fields.pop("wait"))
            body = {"ok": False, "error": refusal.error, **refusal.fields}
            return web.json_response(body, status=refusal.status, headers=headers)
        if fault == "hang-stored":
            await asyncio.Future()
        if fault == "drop-stored":
            request.transport.abort()
        if fault:
            return web.Response(status=500, text="<html>Server Error</html>")
        if self.latency and method in _MAKES_A_MESSAGE:
            await asyncio.sleep(self.latency)
        return web.json_response({"ok": True, **answer}, headers=headers)

    async def _run(self, request, method, args):
        refuse(method not in METHODS, "unknown_method")
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        refuse(token not in (BOT_TOKEN, APP_TOKEN), "invalid_auth" if token else "not_authed")
        refuse((token == APP_TOKEN) != method.startswith("apps."), "not_allowed_token_type")
        if method in self.holds:
            await self.holds[method].wait()
        refuse(method in self.errors, self.errors.get(method))
        if self._limits:
            self._limits.admit(method, args.get("channel"))
        return self._api.call(method, args)

    async def _serve_file(self, request):
        file = self.space.files[request.match_info["id"]]
        allowed = request.headers.get("Authorization") == f"Bearer {BOT_TOKEN}"
        if not allowed or "files:read" not in self.scopes:
            return web.Response(text=_SIGN_IN_PAGE, content_type="text/html")
        self.scopes_used.add("files:read")
        if "moved" not in request.query:
            raise web.HTTPFound(file.get("redirect", f"{request.path}?moved=1"))
        media = file["wire"]["mimetype"] or "application/octet-stream"
        return web.Response(body=file["bytes"], headers={"Content-Type": media})

    async def _serve_upload(self, request):
        self.space.files[request.match_info["id"]]["bytes"] = await request.read()
        return web.Response(text="OK")

    def add_file(self, name, media_type, data):
        id = self.space.new_id("F")
        wire = {"id": id, "name": name, "mimetype": media_type, "size": len(data or b"")}
        wire["url_private_download"] = f"{self.url}/files/{id}"
        self.space.files[id] = {"wire": wire, "bytes": data}
        return wire

    def emit(self, event, subscription=None):
        """Send any event, if the app subscribes to it. The task ends when that is settled."""
        if subscription and subscription not in self.events:
            return None
        channel = self.space.channels.get(event.get("channel"))
        payload = {"type": "event_callback", "team_id": TEAM, "api_app_id": APP}
        payload.update(event_id=self.space.new_id("Ev"), event_time=now() // SECOND)
        payload.update(is_ext_shared_channel=bool(channel and channel.shared))
        return self.delivery.event({**payload, "event": {"event_ts": event.get("ts"), **event}})

    def _emit_message(self, channel, event):
        kind = self.space.channels[channel].kind
        channel_type = _CHANNEL_TYPES.get(kind, kind)
        event = {"type": "message", **event, "channel": channel, "channel_type": channel_type}
        return self.emit(event, f"message.{KINDS[kind]}")

    def announce(self, message):
        direct = self.space.channels[message.channel].kind == "im"
        if f"<@{BOT_USER}>" in message.wire["text"] and not message.ours and not direct:
            mention = {**message.wire, "type": "app_mention", "channel": message.channel}
            self.emit(mention, "app_mention")
        if not self.space.channels[message.channel].member:
            return None
        return self._emit_message(message.channel, message.wire)

    def announce_change(self, message, before):
        event = {"subtype": "message_changed", "hidden": True, "ts": self.space.new_ts()}
        event.update(message=dict(message.wire), previous_message=before)
        return self._emit_message(message.channel, event)

    def announce_deletion(self, message):
        event = {"subtype": "message_deleted", "hidden": True, "ts": self.space.new_ts()}
        event.update(deleted_ts=message.ts, previous_message=message.wire)
        return self._emit_message(message.channel, event)

    def environment(self):
        variables = {"SLACK_BOT_TOKEN": BOT_TOKEN, "PANELIST_SLACK_API_URL": f"{self.url}/api/"}
        if not self.http:
            return {**variables, "SLACK_APP_TOKEN": APP_TOKEN}
        port = str(self.gateway_port)
        return {**variables, "SLACK_SIGNING_SECRET": SIGNING_SECRET, "PANELIST_PORT": port}

    def adapter(self):
        from panelist.adapters.slack.adapter import SlackAdapter

        way_in = {"signing_secret": SIGNING_SECRET} if self.http else {"app_token": APP_TOKEN}
        self._adapter = SlackAdapter(BOT_TOKEN, api_url=f"{self.url}/api/", **way_in)
        if self.http:
            self.delivery.request_url = f"{self.url}/slack/events"
        return self._adapter

    async def connected(self):
        async with asyncio.timeout(120):
            while not await self.delivery.reachable():
                await asyncio.sleep(0.02)

    def id_of(self, name):
        return self._channel_id(name, "alice")

    def _channel_id(self, name, by):
        return self.space.ids[f"dm:{by}" if name == "dm" else name]

    def mention(self, name):
        if name in self.space.ids:
            return f"<@{self.id_of(name)}>"
        [group] = (group for group in self.space.groups.values() if group["handle"] == name)
        return f"<!subteam^{group['id']}|@{name}>"

    def add_person(self, name, **fields):
        """`fields` are those of users.info: `is_restricted` for a guest, `team_id`, `is_admin`."""
        self.space.add_channel(f"dm:{name}", "im")
        return self.space.add_user(name, **fields)

    def add_channel(self, name, **fields):
        return self.space.add_channel(name, **fields)

    async def say(
        self, text, *, by="alice", channel="general", thread="", files=(), bot=False, **wire
    ):
        """`wire` adds fields to the message, such as `blocks`, `attachments` or `subtype`.

        A bot has the id `id_of(by)`, whether or not a person has that name.
        """
        if by not in self.space.ids:
            self.add_person(by, is_bot=bot)
        user = self.space.users[self.id_of(by)]
        message = {"text": escaped(text), "user": user["id"], "team": user["team_id"]}
        if bot:
            message.update(bot_id=f"B{user['id']}", app_id="A0OTHER", bot_profile={"name": by})
        if thread:
            message["thread_ts"] = thread
        if files:
            message.update(subtype="file_share", files=[self.add_file(*file) for file in files])
        stored = self.space.add_message(self._channel_id(channel, by), message | wire)
        self.announce(stored)
        await asyncio.sleep(0)
        return stored.ts

    async def _settled(self, delivery):
        if delivery:
            await asyncio.wait([delivery], timeout=3)

    async def redeliver(self, message_id):
        await self._settled(self.announce(self.space.messages[message_id]))

    async def edit(self, message_id, text):
        message = self.space.messages[message_id]
        before = dict(message.wire)
        message.wire.update(text=escaped(text), edited={"ts": self.space.new_ts()})
        await self._settled(self.announce_change(message, before))

    async def change(self, message_id, **wire):
        """Change a message's fields as Slack itself does, to add a link's preview for example."""
        message = self.space.messages[message_id]
        before = dict(message.wire)
        message.wire.update(wire)
        await self._settled(self.announce_change(message, before))

    async def delete(self, message_id):
        message = self.space.messages[message_id]
        if not message.wire.get("reply_count"):
            self.space.remove_message(message)
            return await self._settled(self.announce_deletion(message))
        before = dict(message.wire)
        message.wire.update(subtype="tombstone", text="This message was deleted.", user="USLACKBOT")
        return await self._settled(self.announce_change(message, before))

    async def react(self, message_id, emoji="🛑", *, by="alice"):
        name = _REACTION_NAMES[emoji]
        channel = self.space.messages[message_id].channel
        event = {"type": "reaction_added", "user": self.id_of(by), "reaction": name}
        event.update(item={"type": "message", "channel": channel, "ts": message_id})
        self.scopes_used.add("reactions:read")
        await self._settled(self.emit({**event, "event_ts": self.space.new_ts()}, "reaction_added"))

    def seen(self, channel="general"):
        """`channel="dm"` is alice's direct message, and "dm:bob" is bob's."""
        messages = self.space.channels[self.id_of(channel)].messages.values()
        return [self._seen(message, channel) for message in messages if message.ours]

    def _seen(self, message, channel):
        wire = message.wire
        controls = controls_of(wire.get("blocks", []))
        return Seen(
            id=message.ts,
            channel=channel,
            thread="" if message.thread == message.ts else message.thread,
            name=wire.get("username", ""),
            avatar=next(iter(wire.get("icons", {}).values()), ""),
            text=wire["text"] if message.markdown else html.unescape(wire["text"]),
            files=[(f["name"], self.space.files[f["id"]]["bytes"]) for f in wire.get("files", [])],
            buttons=[c["text"]["text"] for c in controls if c["type"] == "button"],
            streaming=message.streaming,
        )

    def fail_next(self, fault, times=1, method=None):
        """With `method`, fail the next calls of that method, whatever it does."""
        self._faults[method].extend([fault] * times)

    def called(self, method):
        """The arguments of each call of this method."""
        return [args for name, args in self.calls if name == method]

    async def drop_sockets(self):
        self.delivery.drop()

    async def disconnect(self, reason="refresh_requested"):
        """Ask every socket to leave, as Slack does every few hours."""
        for link in list(self.delivery.sockets):
            await link.send_json({"type": "disconnect", "reason": reason})
