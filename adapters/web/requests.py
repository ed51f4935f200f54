"""Carries out the requests that a tab sends over its socket."""

import logging
import re
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from panelist.adapters.common.local import OWNER, slash_command
from panelist.adapters.web import reports, views
from panelist.adapters.web.adapter import PLATFORM, WebAdapter, web_room
from panelist.adapters.web.page import Page
from panelist.adapters.web.views import View
from panelist.core.chat.messages import Message, Room
from panelist.core.engine import Engine
from panelist.core.inbox.commands import USAGES
from panelist.core.support.errors import PanelistError
from panelist.core.team import APP_NAME

log = logging.getLogger(__name__)

ID_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"
MAX_CHARACTERS = 100_000
ROOMS_PER_PAGE = 50
_MAX_SEARCH_CHARACTERS = 100
# An approval's outcome and a decision's question are stored as messages, so their commands' public
# replies would only repeat them.
_ALREADY_IN_THE_ROOM = re.compile(r"\s*(approve|deny|decide)\s", re.IGNORECASE)

_Id = Annotated[str, Field(pattern=ID_PATTERN)]


class _Request(BaseModel):
    type: Literal[
        "enter", "say", "command", "retry", "rooms", "details", "notes", "schedules", "usage"
    ]
    id: _Id
    """For `say`, this becomes the message's id."""
    room: _Id
    text: str = Field(default="", max_length=MAX_CHARACTERS)
    """A message, a command line, the words to search for, or the id of a reply's turn."""
    fields: dict[str, str] | None = None
    pages: int = Field(default=1, ge=1, le=1000)
    """How many pages of messages or of rooms to show."""


class RequestHandler:
    def __init__(self, engine: Engine, adapter: WebAdapter, height: int | None) -> None:
        self._store = engine.store
        self._inbox = engine.inbox
        self._adapter = adapter
        self._height = height

    async def handle(self, page: Page, frame: str) -> None:
        """Answer every request with `done`, so that the page can restore text that was refused."""
        result, error = None, ""
        try:
            result = await self._run(page, _parse(frame))
        except PanelistError as failure:
            error = str(failure)
        except Exception:
            log.exception("A request from the web page failed")
            error = "That failed inside Panelist; its log has the cause."
        page.send("done", error=error, result=result)

    async def _run(self, page: Page, request: _Request) -> object:
        room = web_room(request.room)
        match request.type:
            case "enter":
                await self._enter(page, room, request.pages)
                return None
            case "say":
                return await self._say(room, request.id, request.text)
            case "command":
                return await self._command(room, request.text, request.fields)
            case "retry":
                await self._retry(room, request.text)
                return None
            case "rooms":
                return await self._rooms(request.text, request.pages)
            case "details":
                return await reports.details(self._store, room, request.text)
            case "notes":
                return await reports.notes(self._store, room)
            case "schedules":
                return await reports.schedules(self._store, room)
            case "usage":
                return await reports.usage(self._store)

    async def _enter(self, page: Page, room: Room, pages: int) -> None:
        await page.enter(room, pages)
        commands = [asdict(usage) for usage in USAGES]
        page.send("setup", commands=commands, height=self._height, limit=MAX_CHARACTERS)
        page.send("team", **views.team(await self._inbox.team_in(room)))
        await self._room_changed(room)
        self._adapter.send_activity(room)

    async def _say(self, room: Room, message_id: str, text: str) -> View | None:
        files = await self._store.uploads.of(room, message_id)
        if line := slash_command(text):
            if not files:
                return await self._command(room, line)
            text = f"@{APP_NAME} {line}"  # Only a message carries files, as `agent import` needs.
        if not text.strip() and not files:
            return None
        message = Message(room, message_id, OWNER, text, direct=True, attachments=tuple(files))
        try:
            await self._inbox.receive(message)
        finally:
            if files:
                await self._store.uploads.drop_unsent(room, message_id)
        await self._room_changed(room)
        return None

    async def _command(self, room: Room, line: str, fields: dict[str, str] | None = None) -> View:
        """Run a command. A public reply joins the room, and any other goes to this tab alone."""
        reply = await self._inbox.command(room, OWNER, line, fields)
        if reply.public and not _ALREADY_IN_THE_ROOM.match(line):
            await self._inbox.announce(room, reply)
        await self._room_changed(room)
        return views.reply(reply)

    async def _retry(self, room: Room, turn_id: str) -> None:
        turn = await self._store.turns.get(turn_id)
        parts = await self._store.parts.of(turn) if turn else []
        if not parts:
            raise PanelistError("That reply is no longer stored.")
        await self._inbox.retry_by_reaction(room, OWNER, parts[0].platform_id)

    async def _rooms(self, search: str, pages: int) -> View:
        if len(search) > _MAX_SEARCH_CHARACTERS:
            raise PanelistError(f"Search for at most {_MAX_SEARCH_CHARACTERS} characters.")
        limit = pages * ROOMS_PER_PAGE
        titles = await self._store.transcripts.titles(PLATFORM, limit + 1, search)
        return {"rooms": [views.room(one) for one in titles[:limit]], "more": len(titles) > limit}

    async def _room_changed(self, room: Room) -> None:
        """Update the tabs that show the room, and have every tab read the list of rooms again."""
        menu = (await self._inbox.command(room, OWNER, "menu")).menu
        title = await self._store.transcripts.title(room)
        for page in self._adapter.pages:
            if page.room == room:
                page.send(
                    "settings",
                    menu=[asdict(select) for select in menu],
                    title=views.room(title)["title"] if title else "",
                )
            page.send("rooms_changed")
        # Erasing a person changes other rooms too.
        for open_room in {page.room for page in self._adapter.pages if page.room}:
            await self._adapter.redraw(open_room)


def _parse(frame: str) -> _Request:
    try:
        return _Request.model_validate_json(frame)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        field = ".".join(map(str, first["loc"])) or "request"
        raise PanelistError(f"Not sent: {field}: {first['msg']}.") from None
