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

from panelist.adapters.common.downloads import TooLarge, read_capped
from panelist.adapters.slack.api import Api, Json, SlackRefused
from panelist.core.adapter import RetryLater
from panelist.core.support.concurrency import BackgroundTasks
from panelist.core.support.errors import ConfigError, PanelistError

log = logging.getLogger(__name__)

BeginCatchUp = Callable[[], Awaitable[None]]
LARGEST_REQUEST = 2**20
_LONGEST_PAUSE = 30
_UNHANDLED = 404


class SocketConnection:
    """Socket Mode, on a WebSocket of our own.

    The SDK's client is not used. It would retry a revoked token for ever, and it reconnects
    without saying so, though every reconnection needs a catch-up.
    """

    ping_after = 20.0
    """Seconds of silence before a ping. The socket is closed if no pong comes in half that time."""

    def __init__(self, app_token: str, api_url: str) -> None:
        self._api = Api(app_token, api_url)
        self._answers = BackgroundTasks("Slack")
        self.ready = False

    async def close(self) -> None:
        await self._answers.close()
        await self._api.close()

    async def address(self) -> str:
        """Ask Slack for a socket address. Each is good for one connection."""
        try:
            return str((await self._api.call("apps.connections.open"))["url"])
        except SlackRefused as error:
            raise ConfigError(
                f"SLACK_APP_TOKEN: Slack refused it ({error.code}); turn Socket Mode on, and make "
                "an app-level token (xapp-) with the connections:write scope on the app's Basic "
                "Information page"
            ) from None

    async def listen(self, app: AsyncApp, catch_up: BeginCatchUp) -> None:
        failures = 0
        while True:
            pause = 0.0
            try:
                heard = await self._serve_socket(app, catch_up)
                failures = 0 if heard else failures + 1
            except ConfigError:
                raise
            except (PanelistError, aiohttp.ClientError, OSError) as error:
                # An aiohttp error would show the socket's address, which is a credential.
                cause = error if isinstance(error, PanelistError) else type(error).__name__
                log.warning("Slack: no connection (%s); trying again", cause)
                failures += 1
                pause = error.seconds if isinstance(error, RetryLater) else 0
            finally:
                await self._api.close()
            backoff = min(0.1 * 2 ** min(failures, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1)
            await asyncio.sleep(max(pause, backoff))

    async def _serve_socket(self, app: AsyncApp, catch_up: BeginCatchUp) -> bool:
        """Serve one socket until it ends. Return whether Slack sent anything on it."""
        heard = False
        connecting = self._api.session.ws_connect(
            await self.address(),
            heartbeat=self.ping_after,
            timeout=aiohttp.ClientWSTimeout(ws_close=2),
            proxy=self._api.client.proxy,
        )
        async with connecting as socket:
            await catch_up()
            self.ready = True
            try:
                async for frame in socket:
                    envelope = _envelope(frame)
                    if "envelope_id" in envelope:
                        self._answers.start(_answer(app, socket, envelope))
                    elif not _may_stay(envelope):
                        break
                    heard = heard or bool(envelope)
            finally:
                self.ready = False
                if not socket.closed:
                    await self._answers.wait(2)
        log.info("Slack: the socket closed; reconnecting")
        return heard


def _envelope(frame: aiohttp.WSMessage) -> Json:
    if frame.type is not aiohttp.WSMsgType.TEXT:
        return {}
    try:
        envelope = frame.json()
    except ValueError:
        return {}
    return envelope if isinstance(envelope, dict) else {}


def _may_stay(frame: Json) -> bool:
    """Read a `hello` or `disconnect` frame, and return whether the socket may stay open."""
    connections = frame.get("num_connections") or 1
    if connections > 1:
        log.warning(
            "Slack reports %d connections for this app and shares its events between them. Unless "
            "they are processes on one database, or one has just dropped, stop the others.",
            connections,
        )
    if frame.get("reason") == "link_disabled":
        raise ConfigError("Slack: Socket Mode was turned off; turn it on in the app's settings")
    return frame.get("type") != "disconnect"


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
        try:
            body = await read_capped(request.content, LARGEST_REQUEST)
        except TooLarge:
            return web.Response(status=413, text="The request is larger than 1 MiB.")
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
