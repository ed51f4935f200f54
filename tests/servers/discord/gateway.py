"""The gateway: sessions, shards, heartbeats, and RESUME with replay."""

import asyncio
import json
import secrets
import time
import zlib
from contextlib import suppress

from aiohttp import WSMsgType, web

GUILDS, WEBHOOKS, MESSAGES, REACTIONS = 1 << 0, 1 << 5, 1 << 9, 1 << 10
DIRECT_MESSAGES, DIRECT_REACTIONS, CONTENT = 1 << 12, 1 << 13, 1 << 15
RESUMABLE_SECONDS = 120


def _intent(event, in_guild):
    if event.startswith("MESSAGE_REACTION"):
        return REACTIONS if in_guild else DIRECT_REACTIONS
    if event.startswith("MESSAGE"):
        return MESSAGES if in_guild else DIRECT_MESSAGES
    return WEBHOOKS if event == "WEBHOOKS_UPDATE" else GUILDS


class Link:
    """One socket. Frames leave in order, through one zlib stream if the client asked for it."""

    def __init__(self, socket, request):
        self.socket = socket
        self.transport = request.transport
        self.session = None
        self.frames = asyncio.Queue()
        self._zlib = zlib.compressobj() if request.query.get("compress") == "zlib-stream" else None

    def send(self, op, data=None):
        self.frames.put_nowait(json.dumps({"op": op, "d": data}))

    async def write(self):
        with suppress(ConnectionError):
            while True:
                frame = await self.frames.get()
                if self._zlib is None:
                    await self.socket.send_str(frame)
                else:
                    packed = self._zlib.compress(frame.encode())
                    await self.socket.send_bytes(packed + self._zlib.flush(zlib.Z_SYNC_FLUSH))


class Session:
    def __init__(self, link, shard, intents):
        self.id = secrets.token_hex(16)
        self.link = link
        self.shard = shard
        self.intents = intents
        self.frames = []
        self.lost_at = None

    def dispatch(self, event, data):
        frame = json.dumps({"op": 0, "t": event, "s": len(self.frames) + 1, "d": data})
        self.frames.append(frame)
        if self.link:
            self.link.frames.put_nowait(frame)


class Gateway:
    def __init__(self, world, token):
        self.world = world
        self.token = token
        self.url = ""
        self.shards = 1
        """How many shards `/gateway/bot` recommends."""
        self.starts_left = 1000
        self.close_with = None
        """A close code that answers every IDENTIFY."""
        self.identifies = []
        self.resumes = 0
        self.heartbeat_seconds = 41.25
        self.heartbeats = 0
        self.links = set()
        self.sessions = {}

    def hearing(self, in_guild=True):
        """Return the sessions whose shard has our server. Direct messages go to shard 0."""
        place = int(self.world.guild_id) >> 22 if in_guild else 0
        return [s for s in self.sessions.values() if place % s.shard[1] == s.shard[0]]

    def emit(self, event, data, in_guild=True):
        for session in self.hearing(in_guild):
            if session.lost_at and time.monotonic() - session.lost_at > RESUMABLE_SECONDS:
                del self.sessions[session.id]
            elif session.intents & _intent(event, in_guild):
                blank = "content" in data and in_guild and not session.intents & CONTENT
                session.dispatch(event, {**data, "content": ""} if blank else data)

    def drop(self):
        for link in list(self.links):
            self._unlink(link)
            link.transport.abort()

    def invalidate(self):
        """End every session with op 9, so that what follows is never replayed."""
        self.sessions.clear()
        for link in self.links:
            link.send(9, False)

    async def serve(self, request):
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        link = Link(socket, request)
        self.links.add(link)
        writer = asyncio.create_task(link.write())
        link.send(10, {"heartbeat_interval": int(self.heartbeat_seconds * 1000)})
        try:
            while (frame := await socket.receive()).type is WSMsgType.TEXT:
                if code := self._handle(link, **json.loads(frame.data)):
                    await socket.close(code=code)
            if frame.type is WSMsgType.CLOSE and frame.data in (1000, 1001) and link.session:
                self.sessions.pop(link.session.id, None)
        finally:
            self._unlink(link)
            writer.cancel()
        return socket

    def _unlink(self, link):
        self.links.discard(link)
        if link.session and link.session.link is link:
            link.session.link, link.session.lost_at = None, time.monotonic()

    def _handle(self, link, op, d):
        """Act on one frame. Return a close code if the socket must close."""
        if op == 1:
            self.heartbeats += 1
            return link.send(11)
        if op not in (2, 6):
            return None if link.session else 4003
        if d["token"] != self.token:
            return 4004
        return self._identify(link, d) if op == 2 else self._resume(link, d)

    def _identify(self, link, data):
        shard = data.get("shard", [0, 1])
        self.identifies.append((time.monotonic(), shard))
        self.starts_left -= 1
        if self.close_with:
            return self.close_with
        if not 0 <= shard[0] < shard[1]:
            return 4010
        if data["intents"] & CONTENT and not self.world.content_intent:
            return 4014
        link.session = session = Session(link, shard, data["intents"])
        self.sessions[session.id] = session
        has_guild = session in self.hearing()
        ready = {
            "v": 10,
            "user": self.world.bot,
            "guilds": [{"id": self.world.guild_id, "unavailable": True}] if has_guild else [],
            "session_id": session.id,
            "resume_gateway_url": self.url,
            "shard": shard,
            "application": {"id": self.world.application_id, "flags": 0},
        }
        session.dispatch("READY", ready)
        if has_guild:
            session.dispatch("GUILD_CREATE", self.world.guild_create())
        return None

    def _resume(self, link, data):
        session = self.sessions.get(data["session_id"])
        if session is None:
            return link.send(9, False)
        self.resumes += 1
        link.session, session.link, session.lost_at = session, link, None
        for frame in session.frames[data["seq"] :]:
            link.frames.put_nowait(frame)
        return session.dispatch("RESUMED", {})
