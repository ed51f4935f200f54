"""Receives Slack's requests, over Socket Mode or as signed HTTP requests."""

import asyncio
import json
import logging
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress

import aiohttp
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier

from panelist.adapters.slack.api import Api, Json, SlackRefused
from panelist.core.adapter import RetryLater
from panelist.core.support.concurrency import BackgroundTasks
from panelist.core.support.errors import ConfigError, PanelistError

log = logging.getLogger(__name__)

BeginCatchUp = Callable[[], Awaitable[None]]
_LONGEST_PAUSE = 30
_OVERLAP_SECONDS = 1
_UNHANDLED = 404


class _Socket:
    """One WebSocket, which is read until it closes."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self.socket = socket
        self.heard = False
        """Whether Slack has sent anything on it."""
        self.needs_successor = asyncio.Event()
        """Set when it has closed, or Slack has said that it soon will."""
        self.turned_off = False
        self.answers: set[asyncio.Task[None]] = set()
        """The tasks that will acknowledge its requests."""


class SocketConnection:
    """Socket Mode, on WebSockets of our own.

    The SDK's client is not used. It closes a socket before it opens the next, and reconnects
    without saying so, though every gap needs a catch-up.
    """

    ping_after = 20.0
    """Seconds of silence before a ping. The socket is closed if no pong comes in half that time."""

    def __init__(self, app_token: str, api_url: str) -> None:
        self._api = Api(app_token, api_url)
        self._background = BackgroundTasks("Slack")
        self._open: set[_Socket] = set()

    @property
    def ready(self) -> bool:
        return bool(self._open)

    async def close(self) -> None:
        await self._background.close()
        await self._api.close()

    async def address(self) -> str:
        """Ask Slack for a socket address. Each is good for one connection."""
        try:
            return str((await self._api.call("apps.connections.open"))["url"])
        except SlackRefused as error:
            if not (error.bad_token or error.code == "missing_scope"):
                raise
            raise ConfigError(
                f"SLACK_APP_TOKEN: Slack refused it ({error.code}); turn Socket Mode on, and make "
                "an app-level token (xapp-) with the connections:write scope on the app's Basic "
                "Information page"
            ) from None

    async def listen(self, app: AsyncApp, catch_up: BeginCatchUp) -> None:
        failures = 0
        try:
            while True:
                pause = 0.0
                try:
                    heard = await self._serve_next_socket(app, catch_up)
                    failures = 0 if heard else failures + 1
                except ConfigError:
                    raise
                except (PanelistError, aiohttp.ClientError, OSError) as error:
                    # An aiohttp error would show the socket's address, which is a credential.
                    cause = error if isinstance(error, PanelistError) else type(error).__name__
                    log.warning("Slack: no connection (%s); trying again", cause)
                    failures += 1
                    pause = error.seconds if isinstance(error, RetryLater) else 0
                backoff = min(0.1 * 2 ** min(failures, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1)
                # A socket that is still open is about to close, so its successor does not wait.
                if failures or not self._open:
                    await asyncio.sleep(max(pause, backoff))
        finally:
            await self._finish_answers()
            await self.close()

    async def _finish_answers(self) -> None:
        if answers := [answer for each in self._open for answer in each.answers]:
            await asyncio.wait(answers, timeout=2)

    async def _serve_next_socket(self, app: AsyncApp, catch_up: BeginCatchUp) -> bool:
        """Open a socket, and wait until it needs a successor. Return whether Slack used it."""
        current = _Socket(
            await self._api.session.ws_connect(
                await self.address(),
                heartbeat=self.ping_after,
                timeout=aiohttp.ClientWSTimeout(ws_close=2),
            )
        )
        predecessors = [old for old in self._open if not old.socket.closed]
        if not predecessors:
            try:
                await catch_up()
            except BaseException:
                await current.socket.close()
                raise
        self._open.add(current)
        self._background.start(self._read(app, current, ours=len(predecessors) + 1))
        for old in predecessors:
            self._background.start(_retire(old))
        await current.needs_successor.wait()
        if current.turned_off:
            raise ConfigError("Slack: Socket Mode was turned off; turn it on in the app's settings")
        log.info("Slack: opening a new socket")
        return current.heard

    async def _read(self, app: AsyncApp, current: _Socket, ours: int) -> None:
        """`ours` is the number of sockets that this process had open when Slack said hello."""
        try:
            async for frame in current.socket:
                envelope = _envelope(frame)
                current.heard = current.heard or bool(envelope)
                if "envelope_id" in envelope:
                    answer = self._background.start(_answer(app, current.socket, envelope))
                    current.answers.add(answer)
                    answer.add_done_callback(current.answers.discard)
                elif envelope.get("type") == "disconnect":
                    current.turned_off = envelope.get("reason") == "link_disabled"
                    current.needs_successor.set()
                elif (envelope.get("num_connections") or 0) > ours:
                    _warn_of_other_connections(envelope["num_connections"])
        finally:
            self._open.discard(current)
            current.needs_successor.set()
            await current.socket.close()


async def _retire(old: _Socket) -> None:
    """Close a socket that has a successor, once what was on its way has been acknowledged."""
    await asyncio.sleep(_OVERLAP_SECONDS)
    if old.answers:
        await asyncio.wait(old.answers, timeout=2)
    await old.socket.close()


def _envelope(frame: aiohttp.WSMessage) -> Json:
    if frame.type is not aiohttp.WSMsgType.TEXT:
        return {}
    try:
        envelope = frame.json()
    except ValueError:
        return {}
    return envelope if isinstance(envelope, dict) else {}


def _warn_of_other_connections(count: int) -> None:
    log.warning(
        "Slack reports %d connections for this app and shares its events between them. Unless "
        "they are processes on one database, or one has just dropped, stop the others.",
        count,
    )


async def _answer(app: AsyncApp, socket: aiohttp.ClientWebSocketResponse, envelope: Json) -> None:
    request = AsyncBoltRequest(mode="socket_mode", body=envelope.get("payload") or {})
    response = await app.async_dispatch(request)
    if response.status in (200, _UNHANDLED):
        ack = {"envelope_id": envelope["envelope_id"]}
        if response.status == 200 and response.body:
            ack["payload"] = json.loads(response.body)
        # If the socket has gone, Slack sends the event again and the store ignores the repeat.
        with suppress(ConnectionError):
            await socket.send_json(ack)


class HttpConnection:
    """Signed requests, which the gateway's HTTP server passes to `handle`."""

    def __init__(self, signing_secret: str) -> None:
        self._verifier = SignatureVerifier(signing_secret.strip())
        self._app: AsyncApp | None = None

    @property
    def ready(self) -> bool:
        return self._app is not None

    async def close(self) -> None:
        self._app = None

    async def listen(self, app: AsyncApp, catch_up: BeginCatchUp) -> None:
        await catch_up()
        self._app = app
        try:
            await asyncio.Future()
        finally:
            self._app = None

    async def handle(self, request: web.Request) -> web.Response:
        """The server that calls this limits the size of a request."""
        try:
            body = await request.read()
        except ConnectionError:
            return web.Response(status=400, text="The request was cut off.")
        signed_at = request.headers.get("X-Slack-Request-Timestamp")
        signature = request.headers.get("X-Slack-Signature")
        if not self._verifier.is_valid(body, signed_at, signature):
            return web.Response(status=401, text="The signature is missing, wrong or stale.")
        if self._app is None:
            return web.Response(status=503, text="Not connected to Slack yet.")
        try:
            headers = {"content-type": request.content_type}
            parsed = AsyncBoltRequest(body=body.decode(), headers=dict(headers))
        except (ValueError, TypeError, AttributeError):
            return web.Response(status=400, text="The body is not a Slack request.")
        response = await self._app.async_dispatch(parsed)
        if response.status == _UNHANDLED:
            return web.Response()
        return await to_aiohttp_response(response)
