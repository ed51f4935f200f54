"""Brings events, commands and interactions to the app, over a socket or as signed requests."""

import asyncio
import hashlib
import hmac
import json
import time
from collections import defaultdict
from contextlib import nullcontext, suppress
from itertools import count
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

SIGNING_SECRET = "loopback-signing-secret-0123456789"


def signed(body, age=0, secret=SIGNING_SECRET):
    """The headers that prove that Slack sent this body."""
    at = str(int(time.time() - age))
    digest = hmac.new(secret.encode(), f"v0:{at}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={digest}"}


class NotAcknowledged(AssertionError):
    pass


class Delivery:
    def __init__(self, quirks):
        self.request_url = ""
        """Set for delivery over HTTP."""
        self.sockets = {}
        self.acks = {}
        """Maps the ts of an event to the seconds that its first acknowledgement took."""
        self.unacknowledged = []
        """The ts of each delivery that reached a client and was not acknowledged in 3 seconds."""
        self.retry_after = (0, 1, 5)
        """Slack waits 0, 60 and 300 seconds."""
        self.pings = self.pongs = 0
        """How many of each have come from the app's sockets."""
        self._quirks = quirks
        self._order = defaultdict(asyncio.Lock)
        self._serial = count(1)
        self._tickets, self._waiting, self._missed, self._tasks = set(), {}, [], set()
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def close(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.drop()
        await self._session.close()

    def drop(self):
        for transport in self.sockets.values():
            transport.abort()
        self.sockets.clear()

    def socket_url(self, base):
        self._tickets.add(ticket := str(next(self._serial)))
        return f"{base.replace('http', 'ws')}/link?ticket={ticket}"

    async def serve_socket(self, request):
        if request.query.get("ticket") not in self._tickets or len(self.sockets) >= 10:
            raise web.HTTPForbidden
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": len(self.sockets) + 1})
        self.sockets[socket] = request.transport
        self.deliver_missed()
        try:
            async for frame in socket:
                self.pongs += frame.type == web.WSMsgType.PONG
                if frame.type == web.WSMsgType.PING:
                    self.pings += 1
                    with suppress(ConnectionError):
                        await socket.pong(frame.data)
                ack = json.loads(frame.data) if frame.type == web.WSMsgType.TEXT else {}
                waiting = self._waiting.get(ack.get("envelope_id"))
                if waiting and not waiting.done():
                    waiting.set_result(ack.get("payload") or {})
        finally:
            self.sockets.pop(socket, None)
        return socket

    async def ping(self):
        for socket in list(self.sockets):
            await socket.ping()

    def deliver_missed(self):
        missed, self._missed = self._missed, []
        for payload in missed:
            self.event(payload, first_attempt=1)

    async def reachable(self):
        if not self.request_url:
            return bool(self.sockets)
        with suppress(NotAcknowledged, ConnectionError):
            await self.request("events_api", {"type": "url_verification", "challenge": "c"})
            self.deliver_missed()
            return True
        return False

    async def request(self, kind, payload, attempt=0):
        """The acknowledgement's payload. `ConnectionError` if no client is there."""
        try:
            async with asyncio.timeout(3):
                send = self._over_http if self.request_url else self._over_socket
                return await send(kind, payload, attempt)
        except TimeoutError:
            raise NotAcknowledged("no acknowledgement within 3 seconds") from None

    async def _over_socket(self, kind, payload, attempt):
        if not self.sockets:
            raise ConnectionError("no socket is open")
        serial = next(self._serial)
        envelope = {"type": kind, "envelope_id": f"envelope-{serial}", "payload": payload}
        envelope.update(accepts_response_payload=kind != "events_api")
        if kind == "events_api":
            envelope.update(retry_attempt=attempt, retry_reason="timeout" if attempt else "")
        waiting = self._waiting[envelope["envelope_id"]] = asyncio.Future()
        try:
            await list(self.sockets)[serial % len(self.sockets)].send_json(envelope)
            return await waiting
        finally:
            del self._waiting[envelope["envelope_id"]]

    async def _over_http(self, kind, payload, attempt):
        if kind == "events_api":
            body, media = json.dumps(payload), "application/json"
        else:
            form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
            body, media = urlencode(form), "application/x-www-form-urlencoded"
        headers = {**signed(body.encode()), "Content-Type": media}
        if attempt:
            headers["X-Slack-Retry-Num"] = str(attempt)
        try:
            async with self._session.post(self.request_url, data=body, headers=headers) as answer:
                if answer.status != 200:
                    raise NotAcknowledged(f"the app answered {answer.status}")
                text = await answer.text()
        except aiohttp.ClientConnectorError:
            raise ConnectionError("nothing listens at the request URL") from None
        except aiohttp.ClientError as error:
            raise NotAcknowledged(str(error)) from None
        if text.startswith("{"):
            return json.loads(text)
        return {"text": text} if text else {}

    def event(self, payload, first_attempt=0):
        """Deliver in the background, with retries. The task ends when that is settled."""
        task = asyncio.create_task(self._deliver(payload, first_attempt))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _deliver(self, payload, first_attempt):
        ts, began = payload["event"].get("event_ts"), time.monotonic()
        # Requests on separate connections overtake each other by chance, so a channel's take turns.
        turn = self._order[payload["event"].get("channel")] if self.request_url else nullcontext()
        for attempt, pause in enumerate((*self.retry_after, None), first_attempt):
            try:
                async with turn:
                    await self.request("events_api", payload, attempt)
            except ConnectionError:
                if self._quirks.redelivers_after_outage:
                    self._missed.append(payload)
                return
            except NotAcknowledged:
                self.unacknowledged.append(ts)
                await asyncio.sleep(pause or 0)
            else:
                self.acks.setdefault(ts, time.monotonic() - began)
                return
