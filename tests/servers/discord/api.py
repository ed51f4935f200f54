"""Checks each HTTP request's token and rate limit, injects faults, and calls its route."""

import asyncio
import json
from dataclasses import dataclass
from email.utils import formatdate

from aiohttp import web

from tests.servers.discord.limits import TooMany
from tests.servers.discord.world import Refusal

ROUTES = []


@dataclass
class Call:
    """One request, as the server received it."""

    method: str
    path: str
    query: dict
    body: dict
    files: list
    authorised: bool


def route(method, path, bucket="other", *, token=True, posts=False):
    """Register `handler(server, call, **path_parts)`. `posts` marks those that make a message."""

    def register(handler):
        ROUTES.append((method, "/api/v10" + path, handler, bucket, token, posts))
        return handler

    return register


def install(app, server):
    for method, path, *details in ROUTES:

        async def serve(request, details=details):
            return await _serve(server, request, *details)

        app.router.add_route(method, path, serve)


async def _read(request):
    body, files = {}, []
    if request.content_type == "multipart/form-data":
        async for part in await request.multipart():
            if part.name == "payload_json":
                body = json.loads(await part.read())
            elif part.name.startswith("files["):
                files.append((part.filename, bytes(await part.read())))
    elif request.can_read_body:
        body = await request.json()
    path = request.path.removeprefix("/api/v10")
    authorised = "Authorization" in request.headers
    return Call(request.method, path, dict(request.query), body, files, authorised)


def _answer(server, status, body, headers):
    headers = {"Via": "1.1 google", "Date": formatdate(server.world.now(), usegmt=True), **headers}
    if body is None:
        return web.Response(status=204, headers=headers)
    # discord.py takes the body for text unless the type is exactly this, with no charset.
    headers["Content-Type"] = "application/json"
    return web.Response(status=status, body=json.dumps(body).encode(), headers=headers)


async def _serve(server, request, handler, bucket, token, posts):
    try:
        call = await _read(request)
    except ConnectionError:
        return web.Response(status=400)
    server.calls.append(call)
    parts = dict(request.match_info)
    posts = posts and parts.get("webhook") != server.world.application_id
    fault = server.next_fault(call, posts)
    if fault == "429":
        too_many = TooMany(0.2, "shared")
        return _answer(server, 429, too_many.body, too_many.headers)
    if fault == "500":
        return _answer(server, 500, {"code": 0, "message": "500: Internal Server Error"}, {})
    if fault == "404":
        return _answer(server, 404, {"code": 0, "message": "404: Not Found"}, {})
    headers = {}
    try:
        if token and request.headers.get("Authorization") != f"Bot {server.token}":
            raise Refusal(401, 0, "401: Unauthorized")
        if "interaction" not in parts and parts.get("webhook") != server.world.application_id:
            server.limits.take_global(call.authorised)
            major = next(iter(parts.values()), "")
            shared = bucket == "webhook" and server.world.quirks.one_bucket
            name = handler.__name__ if bucket in ("read", "other") else ""
            headers = server.limits.take(bucket, (name, "" if shared else major))
        result = handler(server, call, **parts)
    except Refusal as refusal:
        server.refusals.append((refusal.status, refusal.body["message"]))
        headers |= getattr(refusal, "headers", {})
        return _answer(server, refusal.status, refusal.body, headers)
    response = _answer(server, 200, result, headers)
    if posts and server.latency:
        await asyncio.sleep(server.latency)
    if fault == "500-stored":
        return _answer(server, 502, {"code": 0, "message": "502: Bad Gateway"}, {})
    if fault == "hang-stored":
        await server.closing.wait()
    if fault and request.transport:
        request.transport.abort()
    return response
