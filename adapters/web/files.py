"""The routes by which the page uploads attachments and downloads files."""

import asyncio
import re
from hashlib import sha256

from aiohttp import web

from panelist.adapters.web.adapter import web_room
from panelist.adapters.web.requests import ID_PATTERN
from panelist.adapters.web.views import picture_type
from panelist.core.chat.messages import Attachment, Room
from panelist.core.store import Store
from panelist.core.support.errors import StoreError
from panelist.core.support.secrets import storable
from panelist.core.turn.attachments import MAX_BYTES, MAX_FILES

_UPLOAD_SECONDS = 120


class FileRoutes:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def upload(self, request: web.Request) -> web.Response:
        """Store one file of a message. The page sends the message itself afterwards."""
        room_name, message_id = request.query.get("room", ""), request.query.get("message", "")
        if not (re.fullmatch(ID_PATTERN, room_name) and re.fullmatch(ID_PATTERN, message_id)):
            raise web.HTTPBadRequest(text="An upload needs the ids of its room and its message.")
        room = web_room(room_name)
        try:
            await self._store_upload(request, room, message_id)
        except web.HTTPClientError:
            # The page will not send the message now, so its earlier files are not needed.
            await self._store.uploads.drop_unsent(room, message_id)
            raise
        except StoreError as error:
            raise web.HTTPServiceUnavailable(text=f"The file was not stored: {error}") from None
        return web.Response(status=204)

    async def _store_upload(self, request: web.Request, room: Room, message_id: str) -> None:
        name = storable(request.query.get("name", ""))[-255:] or "file"
        data = await _read_body(request, name)
        ref = sha256(f"{room.key}/{message_id}/{name}/".encode() + data).hexdigest()[:32]
        media_type = request.content_type if "Content-Type" in request.headers else ""
        async with self._store.db.transaction(room.key):
            if len(await self._store.uploads.of(room, message_id)) >= MAX_FILES:
                raise web.HTTPBadRequest(text=f"A message takes at most {MAX_FILES} files.")
            file = Attachment(name, media_type, len(data), ref)
            await self._store.uploads.add(room, message_id, file, data)

    async def download(self, request: web.Request) -> web.Response:
        """Send a stored file. The browser is never told to treat it as anything that can run."""
        file_id = request.match_info["id"]
        file = await self._store.files.get(file_id) or await self._store.uploads.get(file_id)
        if file is None:
            raise web.HTTPNotFound(text="That file is no longer stored.")
        return web.Response(
            body=file.data,
            content_type=picture_type(file.name) or "application/octet-stream",
            headers={"Content-Disposition": "attachment"},
        )


async def _read_body(request: web.Request, name: str) -> bytes:
    size = request.content_length
    if size is None:
        raise web.HTTPLengthRequired(text="An upload must state its length.")
    if size > MAX_BYTES:
        text = f"{name} is too large; the limit is {MAX_BYTES // 2**20} MB."
        raise web.HTTPRequestEntityTooLarge(MAX_BYTES, size, text=text)
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            return await request.content.readexactly(size)
    except (TimeoutError, asyncio.IncompleteReadError):
        raise web.HTTPBadRequest(text=f"{name} did not arrive whole. Send it again.") from None
