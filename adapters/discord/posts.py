"""Creates, edits and finds our messages. Personas use the webhook, and the bot posts the rest."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from cachetools import LRUCache

from panelist.adapters.common.avatars import avatar_url
from panelist.adapters.discord import markup
from panelist.adapters.discord.bodies import body_of_post, mentioned_ids
from panelist.adapters.discord.directory import api_channel, id_at
from panelist.adapters.discord.errors import FAILURES, Rejected
from panelist.adapters.discord.history import history
from panelist.adapters.discord.matching import CURSOR, comparable, shows_post
from panelist.adapters.discord.personas import refused_word
from panelist.adapters.discord.pictures import Pictures
from panelist.adapters.discord.rate_limits import RateLimits
from panelist.adapters.discord.rest import Json, Rest
from panelist.adapters.discord.webhooks import Webhook, Webhooks
from panelist.core.adapter import Gone, Refused
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.support.clock import SECOND

_log = logging.getLogger(__name__)
_LONGEST_PREVIEW = 1898
"""This leaves room for the cursor and for a name in front."""
_CLOCK_MARGIN = 5 * SECOND
_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE, _INVALID_BODY, _ARCHIVED = 10003, 10008, 50035, 50083
_FIXES = {
    _UNKNOWN_CHANNEL: "the channel or thread was deleted",
    40005: "the file is larger than this server allows",
    50001: "give the bot View Channel there",
    50007: "that person accepts no direct messages from the bot",
    50013: "give the bot Send Messages, Send Messages in Threads and Attach Files there",
    _ARCHIVED: "unlock the thread",
    160005: "unlock the thread",
    200000: "exempt the bot from that AutoMod rule",
}


@dataclass(frozen=True, slots=True)
class _OwnMessage:
    """What we know of one of our messages."""

    hook_id: str
    """The webhook that posted it, or an empty string if the bot did."""
    name: str = ""
    """The name that it shows, if a webhook posted it."""
    notified: frozenset[str] | None = None
    """The people whom it notified, if it is a preview that this process posted."""
    shown: int | None = None
    """The hash of its latest preview."""


def _own_message(message: Json) -> _OwnMessage:
    hook_id = str(message.get("webhook_id") or "")
    return _OwnMessage(hook_id, message["author"]["username"] if hook_id else "")


def refusal(room: Room, error: Rejected) -> Refused:
    fix = _FIXES.get(error.code, "run `panelist check`")
    return Refused(f"Discord refused a message in channel {api_channel(room)}: {error}; {fix}")


class Posts:
    def __init__(self, rest: Rest, webhooks: Webhooks, pictures: Pictures) -> None:
        self._rest = rest
        self._webhooks = webhooks
        self._pictures = pictures
        self._rate_limits = RateLimits()
        self._own_messages: LRUCache[str, _OwnMessage] = LRUCache(10_000)
        self._refused: LRUCache[str, bool] = LRUCache(1000)
        """Names and avatars that Discord has turned down."""

    async def create(self, post: Post) -> str:
        try:
            return await self._as_persona(post) or await self._as_bot(post)
        except Rejected as error:
            raise refusal(post.room, error) from None

    def can_preview(self, room: Room, started: bool) -> bool:
        if not self._rate_limits.allows_preview(room.channel, started):
            return False
        hook = self._webhooks.cached(room)
        messages = f"{hook.path}/messages" if hook else f"/channels/{api_channel(room)}/messages"
        # It takes one request to preview, one to finish, and one for the next agent's reply.
        if started:
            return self._rest.has_room("PATCH", f"{messages}/0", requests=3)
        return self._rest.has_room("POST", hook.path if hook else messages, requests=3)

    async def preview(self, post: Post, message_id: str | None) -> str:
        text = markup.preview(post.markdown, post.people)
        gap = "\n" if text.endswith("```") else " "
        post = replace(post, part=Part(text[:_LONGEST_PREVIEW] + gap + CURSOR), buttons=())
        if message_id is None:
            message_id = await self.create(post)
            own = replace(self._own_messages[message_id], notified=mentioned_ids(text))
        else:
            own = await self._look_up(post.room, message_id)
            # Once a reply has outgrown one message, its preview stays the same.
            if own.shown != hash(text):
                await self._edit(post, message_id, own)
        self._own_messages[message_id] = replace(own, shown=hash(text))
        return message_id

    async def finish(self, post: Post, message_id: str) -> None:
        if post.file:
            # A file is posted whole, so there is nothing to finish.
            return
        own = await self._look_up(post.room, message_id)
        called = mentioned_ids(post.part.text) & set(post.people.values()) - {post.asker}
        # An edit cannot notify anybody or change the author. Those cases need a new message.
        unnotified = own.notified is not None and not called <= own.notified
        name = post.persona.display_name if post.persona else ""
        renamed = bool(own.name) and comparable(own.name) != comparable(name)
        becomes_notice = bool(own.hook_id) and not post.persona
        if (unnotified or renamed or becomes_notice) and await self.remove(post.room, message_id):
            raise Gone("the preview was taken down")
        await self._edit(post, message_id, own)

    async def remove(self, room: Room, message_id: str) -> bool:
        """Delete one of our messages, and return whether it is gone now."""
        try:
            own = await self._look_up(room, message_id)
            hook = await self._webhooks.get(room) if own.hook_id else None
            if hook and hook.id == own.hook_id:
                path, query = f"{hook.path}/messages/{message_id}", _thread_query(room)
            else:
                path, query = f"/channels/{api_channel(room)}/messages/{message_id}", {}
            await self._rest.send_with_retries("DELETE", path, query=query)
        except Gone:
            pass
        except Rejected as error:
            return error.code == _UNKNOWN_MESSAGE
        return True

    async def find(self, post: Post, since: int, known: frozenset[str]) -> list[str]:
        found = []
        after = id_at(since + int(self._rest.clock_skew * SECOND) - _CLOCK_MARGIN)
        try:
            async for message in history(self._rest, post.room, after):
                id = str(message["id"])
                if (
                    id not in known
                    and shows_post(post, message)
                    and await self._webhooks.is_ours(post.room, message)
                ):
                    self._own_messages.setdefault(id, _own_message(message))
                    found.append(id)
        except Rejected as error:
            _log.warning("Discord: cannot look for a post in %s: %s", api_channel(post.room), error)
        return found

    async def _as_persona(self, post: Post) -> str | None:
        """Post through the webhook, or return None if the bot must post instead.

        A second attempt follows only when the first one certainly left no message.
        """
        room, persona = post.room, post.persona
        if not persona:
            return None
        name = persona.display_name
        if refused_word(name) or name in self._refused:
            return None
        for _ in range(2):
            hook = await self._webhooks.get(room)
            if not hook:
                return None
            try:
                message = await self._execute(hook, post, persona)
            except Rejected as error:
                if error.code == _INVALID_BODY and "username" in error.detail:
                    _log.warning("Discord refuses the name %r; choose another display_name", name)
                    self._refused[name] = True
                    return None
                if error.code == _INVALID_BODY and "avatar_url" in error.detail:
                    _log.warning("Discord refuses the avatar of %s; choose another", persona.name)
                    self._refused[persona.avatar] = True
                elif error.status in (401, 404) or error.code == _UNKNOWN_CHANNEL:
                    self._webhooks.forget(room)
                else:
                    raise
                continue
            id = str(message["id"])
            if str(message.get("channel_id", room.channel)) in (room.channel, room.thread):
                self._own_messages[id] = _OwnMessage(hook.id, name)
                return id
            # An admin has moved the webhook, and the reply went with it.
            self._webhooks.forget(room)
            with suppress(*FAILURES):
                await self._rest.send_with_retries("DELETE", f"{hook.path}/messages/{id}")
        return None

    async def _execute(self, hook: Webhook, post: Post, persona: Persona) -> Json:
        body, file = body_of_post(post, signed=False)
        body["username"] = persona.display_name
        url = await self._pictures.url_of(persona.picture) or avatar_url(persona.avatar)
        if url and persona.avatar not in self._refused:
            body["avatar_url"] = url
        self._rate_limits.count_call(post.room.channel)
        query = {"wait": "true", **_webhook_query(post.room)}
        message: Json = await self._rest.send("POST", hook.path, body, query=query, file=file)
        return message

    async def _as_bot(self, post: Post) -> str:
        body, file = body_of_post(post, signed=True)
        path = f"/channels/{api_channel(post.room)}/messages"
        once = {"nonce": post.key, "enforce_nonce": True}
        try:
            message = await self._rest.send("POST", path, body | once, file=file)
        except Rejected as error:
            if error.code != _UNKNOWN_MESSAGE:
                raise
            # The nonce belongs to a preview that has been deleted.
            message = await self._rest.send("POST", path, body, file=file)
        id = str(message["id"])
        self._own_messages[id] = own = _OwnMessage("")
        if comparable(message.get("content", body["content"])) != comparable(body["content"]):
            # The nonce brought back an earlier attempt's preview.
            await self._edit(post, id, own)
        return id

    async def _look_up(self, room: Room, message_id: str) -> _OwnMessage:
        """Find out which webhook posted a message, because only that one can edit it."""
        if own := self._own_messages.get(message_id):
            return own
        try:
            message = await self._rest.get(f"/channels/{api_channel(room)}/messages/{message_id}")
        except Rejected as error:
            if error.code == _UNKNOWN_MESSAGE:
                raise Gone("the message was deleted") from None
            hook = await self._webhooks.get(room)
            return _OwnMessage(hook.id if hook else "")
        return self._own_messages.setdefault(message_id, _own_message(message))

    async def _edit(self, post: Post, message_id: str, own: _OwnMessage) -> None:
        room = post.room
        body, file = body_of_post(post, signed=not own.hook_id)
        # Discord keeps the buttons and files that an edit does not mention.
        body = {"components": [], "attachments": [], **body}
        path, query = f"/channels/{api_channel(room)}/messages/{message_id}", {}
        if own.hook_id:
            hook = await self._webhooks.get(room)
            if not hook or hook.id != own.hook_id:
                await self.remove(room, message_id)
                raise Gone("the webhook that made the message is gone")
            path, query = f"{hook.path}/messages/{message_id}", _webhook_query(room)
        self._rate_limits.count_call(room.channel)
        try:
            try:
                await self._rest.send("PATCH", path, body, query=query, file=file)
            except Rejected as error:
                if error.code != _ARCHIVED:
                    raise
                await self._rest.send_with_retries(
                    "PATCH", f"/channels/{room.thread}", {"archived": False}
                )
                await self._rest.send("PATCH", path, body, query=query, file=file)
        except Rejected as error:
            if error.code != _UNKNOWN_MESSAGE:
                self._webhooks.mark_stale(room.channel)
                await self.remove(room, message_id)
            raise Gone(f"the message cannot be edited: {error}") from None


def _thread_query(room: Room) -> dict[str, str]:
    return {"thread_id": room.thread} if room.thread else {}


def _webhook_query(room: Room) -> dict[str, str]:
    return _thread_query(room) | {"with_components": "true"}
