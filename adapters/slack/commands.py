"""Handles `/panel`, its menus, buttons and forms, the message shortcut and Slack's Stop button."""

import asyncio
import json
import logging
from collections.abc import Coroutine, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import aiohttp

from panelist.adapters.slack import blocks
from panelist.adapters.slack.api import FAILURES, Api, Json, SlackRefused
from panelist.adapters.slack.autocomplete import Autocomplete
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.incoming import Incoming
from panelist.adapters.slack.lookups import LOOKUP_WAIT
from panelist.adapters.slack.markup import render
from panelist.adapters.slack.reading import references
from panelist.adapters.slack.sending import post_metadata, send_message
from panelist.core.adapter import Inbox
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Room
from panelist.core.support.concurrency import BackgroundTasks
from panelist.core.support.errors import PanelistError

log = logging.getLogger(__name__)

_ACK_SECONDS = 2.2
"""A command that takes longer is acknowledged empty, and answered when it is done."""
_RESPONSE_URL_USES = 5


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a command was given, and the ways to answer there."""

    channel: str
    thread: str
    user: str
    response_url: str = ""
    trigger: str = ""


def reply_messages(reply: CommandReply, thread: str = "") -> list[Json]:
    """Split a reply into Slack messages, and put its controls on the last."""
    *first, last = render(reply.text, {}, attach=False)
    controls = blocks.content(last.text, reply.buttons, reply.menu, thread)
    return [*({"text": part.text} for part in first), controls]


class Commands:
    def __init__(
        self,
        api: Api,
        inbox: Inbox,
        incoming: Incoming,
        directory: Directory,
        autocomplete: Autocomplete,
        background: BackgroundTasks,
    ) -> None:
        self._api = api
        self._inbox = inbox
        self._incoming = incoming
        self._directory = directory
        self._autocomplete = autocomplete
        self._background = background

    async def slash(self, body: Json) -> Json:
        """Run a slash command, and return the acknowledgement's payload."""
        origin = _origin(body, body["channel_id"], "", body["user_id"])
        running = self._background.start(self._run_slash(origin, body))
        await asyncio.wait([running], timeout=_ACK_SECONDS)
        reply = running.result() if running.done() else None
        if reply:
            [first, *rest] = reply_messages(reply)
            if not rest:
                return {**first, "response_type": _audience(reply)}
        self._background.start(self._answer_later(origin, running))
        return {}

    async def _run_slash(self, origin: Origin, body: Json) -> CommandReply | None:
        text = body.get("text") or ""
        await self._autocomplete.load_if_new(references(body))
        await self._directory.look_up([origin.user, *self._incoming.ids_to_look_up(body)])
        # Erasing names a person by id; anywhere else their name reads better.
        by_id = text.strip().lower().startswith("erase")
        line = self._incoming.mrkdwn("id" if by_id else "@name").line(text).strip() or "menu"
        about_user = {"user_name": body.get("user_name"), "team": body.get("team_id")}
        return await self._run(origin, about_user, line)

    async def action(self, body: Json) -> None:
        """Handle a button or a menu. Slack takes no answer with their acknowledgement."""
        line, thread = blocks.read_action(body["actions"][0])
        container, message = body.get("container") or {}, body.get("message") or {}
        channel = (body.get("channel") or {}).get("id") or container.get("channel_id", "")
        thread = thread or self._incoming.room(channel, message).thread
        origin = _origin(body, channel, thread, body["user"]["id"])
        await self._answer_apart(origin, self._run(origin, _about_user(body), line))

    async def shortcut(self, body: Json) -> None:
        """Handle "Ask the panel" on a message."""
        room = self._incoming.room(body["channel"]["id"], body["message"])
        origin = _origin(body, room.channel, room.thread, body["user"]["id"])
        await self._answer_apart(origin, self._ask_about(origin, body))

    async def _ask_about(self, origin: Origin, body: Json) -> CommandReply:
        person = await self._incoming.person(self._room(origin), origin.user, _about_user(body))
        await self._incoming.look_up_names([body["message"]], seconds=LOOKUP_WAIT)
        message = await self._incoming.message(origin.channel, body["message"])
        try:
            return await self._inbox.ask_about(message, person, "")
        except PanelistError as error:
            return _failure(error)

    async def stop_button(self, event: Json) -> Room | None:
        """Handle Slack's own Stop button. Return the room, unless the person was refused."""
        origin = Origin(event["channel"], event.get("thread_ts") or "", event["user"])
        reply = await self._answer_apart(origin, self._run(origin, {}, "stop"))
        return None if reply and reply.failed else self._room(origin)

    async def _answer_apart(
        self, origin: Origin, work: Coroutine[Any, Any, CommandReply | None]
    ) -> CommandReply | None:
        """Run `work` and show its reply. Return the reply if it is ready in time to acknowledge."""
        running = self._background.start(work)
        self._background.start(self._answer_later(origin, running))
        await asyncio.wait([running], timeout=_ACK_SECONDS)
        return running.result() if running.done() else None

    async def submission(self, body: Json) -> Json:
        """Handle a submitted form. A mistake keeps it open, so that nothing typed is lost."""
        context = json.loads(body["view"]["private_metadata"])
        fields = blocks.read_form(body["view"])
        line = context.pop("command")
        origin = Origin(**{**context, "user": body["user"]["id"]})
        running = self._background.start(self._run(origin, _about_user(body), line, fields))
        await asyncio.wait([running], timeout=_ACK_SECONDS)
        reply = running.result() if running.done() else None
        if reply and reply.failed and fields:
            field = next((name for name in fields if name in reply.text), next(iter(fields)))
            return {"response_action": "errors", "errors": {field: reply.text}}
        self._background.start(self._answer_later(origin, running))
        return {}

    async def _run(
        self, origin: Origin, about_user: Json, line: str, fields: Mapping[str, str] | None = None
    ) -> CommandReply | None:
        """Run the command. Return None if its answer was a form, which is now open."""
        person = await self._incoming.person(self._room(origin), origin.user, about_user)
        try:
            reply = await self._inbox.command(self._room(origin), person, line, fields)
        except PanelistError as error:
            return _failure(error)
        if reply.form and origin.trigger:
            view = blocks.modal(reply.form, asdict(replace(origin, trigger="")))
            try:
                await self._api.call("views.open", trigger_id=origin.trigger, view=view)
            except FAILURES as error:
                log.warning("Slack: could not open a form: %s", error)
            else:
                return None
        return reply

    def _room(self, origin: Origin) -> Room:
        return Room("slack", self._api.me.team, origin.channel, origin.thread)

    async def _answer_later(
        self, origin: Origin, running: asyncio.Task[CommandReply | None]
    ) -> None:
        reply = await running
        if reply is None:
            return
        for index, message in enumerate(reply_messages(reply, origin.thread)):
            # Only the Web API is sure to put an answer in the thread.
            by_url = index < _RESPONSE_URL_USES and not origin.thread
            if by_url and await self._respond(origin, reply, message):
                continue
            try:
                await self._post_answer(origin, reply, message)
            except SlackRefused:
                # The app may not be in the channel, and the answer then says so.
                if by_url or not await self._respond(origin, reply, message):
                    raise

    async def _post_answer(self, origin: Origin, reply: CommandReply, message: Json) -> None:
        if reply.public:
            metadata = post_metadata("answer")
            await send_message(self._api, self._room(origin), metadata, message, wait=True)
        else:
            place = {"channel": origin.channel, "thread_ts": origin.thread or None}
            await self._api.call_when_allowed(
                "chat.postEphemeral", **place, **message, user=origin.user
            )

    async def _respond(self, origin: Origin, reply: CommandReply, message: Json) -> bool:
        """Answer by `response_url`, which works even in a channel that the app is not in."""
        if not origin.response_url:
            return False
        body = {**message, "response_type": _audience(reply), "replace_original": False}
        try:
            async with self._api.session.post(origin.response_url, json=body) as response:
                return response.status == 200
        except (aiohttp.ClientError, TimeoutError):
            return False


def _origin(body: Json, channel: str, thread: str, user: str) -> Origin:
    return Origin(channel, thread, user, body.get("response_url", ""), body.get("trigger_id", ""))


def _about_user(body: Json) -> Json:
    """Return what an interaction says of its user, in the shape of an event."""
    return {"user_name": body["user"].get("username"), "team": body["user"].get("team_id")}


def _failure(error: PanelistError) -> CommandReply:
    return CommandReply(f"That did not work: {error}", failed=True)


def _audience(reply: CommandReply) -> str:
    return "in_channel" if reply.public else "ephemeral"
