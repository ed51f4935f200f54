"""Answers commands, buttons, menus and forms within Discord's three seconds."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import discord
from cachetools import LRUCache

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.discord import components, markup, slash
from panelist.adapters.discord.bodies import SUPPRESS_EMBEDS, body_of
from panelist.adapters.discord.directory import Directory
from panelist.adapters.discord.incoming import Reader
from panelist.adapters.discord.members import Members
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.adapter import Inbox
from panelist.core.chat.controls import CommandReply, Field, Form
from panelist.core.chat.messages import Person, Room
from panelist.core.chat.posts import OutgoingFile
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import redact

_log = logging.getLogger(__name__)
_COMMAND, _COMPONENT, _AUTOCOMPLETE, _FORM_SENT = 2, 3, 4, 5
_ANSWER, _THINKING, _CHOICES, _OPEN_FORM = 4, 5, 8, 9
_EPHEMERAL = 64
_ASK_ABOUT = "ask-about:"
"""Starts the id of the form for "Ask the panel". The chosen message's id follows."""
_DEFER_AFTER = 1.5
"""Seconds to wait for a command's reply. A deferred answer is private and cannot be a form."""


class Interactions:
    def __init__(
        self, rest: Rest, directory: Directory, members: Members, reader: Reader, inbox: Inbox
    ) -> None:
        self._rest = rest
        self._directory = directory
        self._members = members
        self._reader = reader
        self._inbox = inbox
        self._chosen: LRUCache[str, Json] = LRUCache(200)
        """The messages on which someone chose "Ask the panel", by id."""

    async def handle(
        self, event: Json, wait_for_earlier: Callable[[Room], Awaitable[None]]
    ) -> None:
        """`wait_for_earlier` lets earlier messages in first, so that `stop` finds their tasks."""
        event = {"channel_id": event.get("channel", {}).get("id"), **event}
        if event["type"] == _AUTOCOMPLETE:
            team = await self._inbox.team_in(await self._directory.room(event))
            await self._call_back(
                event, _CHOICES, {"choices": slash.completions(event["data"], team)}
            )
            return
        if event["type"] == _COMMAND and event["data"].get("type") == slash.MESSAGE_COMMAND:
            await self._open_question_form(event)
            return
        async with asyncio.TaskGroup() as group:
            running = group.create_task(self._run(event, wait_for_earlier))
            await asyncio.wait([running], timeout=_DEFER_AFTER)
            deferred = not running.done()
            if deferred:
                # The command goes on even if Discord has stopped waiting for it.
                with suppress(PanelistError):
                    await self._call_back(event, _THINKING, {"flags": _EPHEMERAL})
        await self._show(event, running.result(), deferred)

    async def _run(
        self, event: Json, wait_for_earlier: Callable[[Room], Awaitable[None]]
    ) -> CommandReply:
        member = event.get("member")
        try:
            room = await self._directory.room(event)
            if "app_permissions" in event:
                stated = discord.Permissions(int(event["app_permissions"]))
                self._directory.stated_permissions[str(event["channel_id"])] = stated
            person = await self._members.person(room, (member or event)["user"], member)
            await wait_for_earlier(room)
            return await self._reply_to(event, room, person)
        except PanelistError as error:
            return CommandReply(redact(f"That did not work: {error}"), failed=True)
        except Exception:
            _log.exception("Discord: a command failed")
            return CommandReply("That did not work; the log says why.", failed=True)

    async def _reply_to(self, event: Json, room: Room, person: Person) -> CommandReply:
        data = event["data"]
        if event["type"] == _COMMAND:
            resolved = data.get("resolved") or {}
            line = await self._reader.command_line(room, slash.line_of(data), resolved)
            return await self._inbox.command(room, person, line, None)
        command = components.command_in(data["custom_id"])
        if command is None:
            return CommandReply("That control is out of date; try `/panel menu`.", failed=True)
        is_form = event["type"] == _FORM_SENT
        fields = dict(components.filled_in(data["components"])) if is_form else None
        if fields is not None and command.startswith(_ASK_ABOUT):
            message_id = command.removeprefix(_ASK_ABOUT)
            path = f"/channels/{event['channel_id']}/messages/{message_id}"
            chosen = self._chosen.get(message_id) or await self._rest.get(path)
            message = await self._reader.convert(room, chosen, context_only=True)
            reply = await self._inbox.ask_about(message, person, fields.get("question", ""))
            return replace(reply, public=False)
        line = " ".join([command, *data.get("values", ())])
        return await self._inbox.command(room, person, line, fields)

    async def _open_question_form(self, event: Json) -> None:
        message_id = str(event["data"]["target_id"])
        self._chosen[message_id] = event["data"]["resolved"]["messages"][message_id]
        question = Field("question", "Your question, if you have one", long=True)
        form = Form(slash.ASK, _ASK_ABOUT + message_id, (question,))
        await self._show(event, CommandReply("", form=form), deferred=False)

    async def _show(self, event: Json, reply: CommandReply, deferred: bool) -> None:
        can_open = not deferred and event["type"] != _FORM_SENT
        if reply.form and can_open and (form := components.modal(reply.form)):
            await self._call_back(event, _OPEN_FORM, form)
            return
        messages = _messages(reply)
        path = f"/webhooks/{self._directory.application_id}/{event['token']}"
        if not deferred:
            await self._call_back(event, _ANSWER, *messages.pop(0))
        else:
            # What replaces "thinking" stays private, so a public reply follows it as well.
            body, file = _messages(replace(reply, public=True))[0]
            await self._rest.send("PATCH", f"{path}/messages/@original", body, file=file)
            messages = messages if reply.public else messages[1:]
        for body, file in messages:
            await self._rest.send("POST", path, body, query={"wait": "true"}, file=file)

    async def _call_back(
        self, event: Json, type: int, data: Json, file: OutgoingFile | None = None
    ) -> None:
        path = f"/interactions/{event['id']}/{event['token']}/callback"
        try:
            await self._rest.send("POST", path, {"type": type, "data": data}, file=file)
        except OutcomeUnknown:
            # Discord takes one answer and refuses a second, so this cannot show twice.
            await self._rest.send("POST", path, {"type": type, "data": data}, file=file)


def _messages(reply: CommandReply) -> list[tuple[Json, OutgoingFile | None]]:
    messages = [body_of(part) for part in markup.render(reply.text, {})]
    if rows := components.rows(reply.buttons, reply.menu):
        last_body, _ = messages[-1]
        last_body["components"] = rows
    if not reply.public:
        for body, _ in messages:
            body["flags"] = _EPHEMERAL | SUPPRESS_EMBEDS
    return messages
