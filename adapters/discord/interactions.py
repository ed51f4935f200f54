"""Answers commands, buttons, menus and forms within Discord's three seconds."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.discord import components, markup, slash
from panelist.adapters.discord.bodies import body_of
from panelist.adapters.discord.directory import Directory
from panelist.adapters.discord.rest import Json, Rest, Upload
from panelist.core.adapter import Inbox
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Room
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import redact

_log = logging.getLogger(__name__)
_COMMAND, _COMPONENT, _AUTOCOMPLETE, _FORM_SENT = 2, 3, 4, 5
_ANSWER, _THINKING, _CHOICES, _OPEN_FORM = 4, 5, 8, 9
_EPHEMERAL = 64
_DEFER_AFTER = 1.5
"""Seconds to wait for a command's reply. A deferred answer is private and cannot be a form."""


class Interactions:
    def __init__(self, rest: Rest, directory: Directory, inbox: Inbox) -> None:
        self._rest = rest
        self._directory = directory
        self._inbox = inbox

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
        data, member = event["data"], event.get("member")
        line, fields = slash.line_of(data), None
        if event["type"] != _COMMAND:
            command = components.command_in(data["custom_id"])
            if command is None:
                return CommandReply("That control is out of date; try `/panel menu`.", failed=True)
            line = " ".join([command, *data.get("values", ())])
        if event["type"] == _FORM_SENT:
            fields = dict(components.filled_in(data["components"]))
        try:
            room = await self._directory.room(event)
            guild = self._directory.cached_guild(room.workspace)
            person = self._directory.person(guild, (member or event)["user"], member)
            await wait_for_earlier(room)
            return await self._inbox.command(room, person, line, fields)
        except PanelistError as error:
            return CommandReply(redact(f"That did not work: {error}"), failed=True)
        except Exception:
            _log.exception("Discord: a command failed")
            return CommandReply("That did not work; the log says why.", failed=True)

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
        self, event: Json, type: int, data: Json, file: Upload | None = None
    ) -> None:
        path = f"/interactions/{event['id']}/{event['token']}/callback"
        try:
            await self._rest.send("POST", path, {"type": type, "data": data}, file=file)
        except OutcomeUnknown:
            # Discord takes one answer and refuses a second, so this cannot show twice.
            await self._rest.send("POST", path, {"type": type, "data": data}, file=file)


def _messages(reply: CommandReply) -> list[tuple[Json, Upload | None]]:
    messages = [body_of(part) for part in markup.render(reply.text, {})]
    if rows := components.rows(reply.buttons, reply.menu):
        last_body, _ = messages[-1]
        last_body["components"] = rows
    if not reply.public:
        for body, _ in messages:
            body["flags"] = _EPHEMERAL
    return messages
