"""Making, changing and finding our messages: as a persona through the webhook, else as the bot."""

import logging
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace

import emoji

from panelist.adapters.common.recent import Recent
from panelist.adapters.discord import components, markup
from panelist.adapters.discord.budget import Budget
from panelist.adapters.discord.directory import id_at, place_of
from panelist.adapters.discord.history import history
from panelist.adapters.discord.personas import avatar_url, refused_word
from panelist.adapters.discord.rest import FAILURES, Json, Rejected, Rest, Upload
from panelist.adapters.discord.webhooks import Webhook, Webhooks
from panelist.core.adapter import Gone, Refused
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.support.clock import SECOND

_log = logging.getLogger(__name__)
CURSOR = "▌"
"""Ends every preview. Webhooks take no nonce, so this is also how `find` knows a preview."""
_LONGEST_PREVIEW = 1898
"""Leaves room for the cursor and for a name in front."""
_SUPPRESS_EMBEDS = 1 << 2
_CLOCK_MARGIN = 5 * SECOND
_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE, _INVALID_BODY, _ARCHIVED = 10003, 10008, 50035, 50083
_FIXES = {
    _UNKNOWN_CHANNEL: "the channel or thread was deleted",
    50001: "give the bot View Channel there",
    50007: "that person accepts no direct messages from the bot",
    50013: "give the bot Send Messages, Send Messages in Threads and Attach Files there",
    _ARCHIVED: "unlock the thread",
    160005: "unlock the thread",
    200000: "exempt the bot from that AutoMod rule",
}


@dataclass(frozen=True, slots=True)
class _Made:
    """What we know of one of our messages."""

    hook_id: str
    """Empty for the bot's own."""
    notified: frozenset[str] | None = None
    """For a preview that this process made: whom it notified."""
    shown: int | None = None
    """The hash of its latest preview."""


def refusal(room: Room, error: Rejected) -> Refused:
    fix = _FIXES.get(error.code, "run `panelist check`")
    return Refused(f"Discord refused a message in channel {place_of(room)}: {error}; {fix}")


def body_of(part: Part, people: frozenset[str] = frozenset()) -> tuple[Json, Upload | None]:
    """What every send and every edit carries. Discord forgets `allowed_mentions` at each edit."""
    mentions: Json = {"parse": []}
    if users := sorted(_mentioned(part.text) & people)[:100]:
        mentions["users"] = users
    body: Json = {"content": part.text, "allowed_mentions": mentions}
    if not part.file:
        return body, None
    body["attachments"] = [{"id": 0, "filename": "reply.md"}]
    return body, ("reply.md", part.file.encode())


class Posts:
    def __init__(self, rest: Rest, webhooks: Webhooks) -> None:
        self._rest = rest
        self._webhooks = webhooks
        self._budget = Budget()
        self._made: Recent[str, _Made] = Recent(10_000)
        self._refused: Recent[str, bool] = Recent(1000)
        """Names and avatars that Discord has turned down."""

    async def create(self, post: Post) -> str:
        try:
            return await self._as_persona(post) or await self._as_bot(post)
        except Rejected as error:
            raise refusal(post.room, error) from None

    def can_preview(self, room: Room, started: bool) -> bool:
        if hook := self._webhooks.cached(room):
            path = hook.path
        else:
            path = f"/channels/{place_of(room)}/messages"
        request = ("PATCH", f"{path}{'/messages' if hook else ''}/0") if started else ("POST", path)
        # One request for the preview, one to finish it, one for the next agent's reply.
        return self._budget.allows(room.channel, started) and self._rest.has_room(*request, 3)

    async def preview(self, post: Post, message_id: str | None) -> str:
        text = markup.preview(post.markdown, post.people)
        gap = "\n" if text.endswith("```") else " "
        post = replace(post, part=Part(text[:_LONGEST_PREVIEW] + gap + CURSOR), buttons=())
        if message_id is None:
            message_id = await self.create(post)
            made = replace(self._made[message_id], notified=_mentioned(text))
        else:
            made = await self._maker(post.room, message_id)
            # Once a reply has outgrown one message, its preview stays the same.
            if made.shown != hash(text):
                await self._edit(post, message_id, made)
        self._made[message_id] = replace(made, shown=hash(text))
        return message_id

    async def finish(self, post: Post, message_id: str) -> None:
        made = await self._maker(post.room, message_id)
        called = _mentioned(post.part.text) & set(post.people.values()) - {post.asker}
        # An edit can neither turn a persona into the app nor notify anybody: post anew for those.
        unnotified = made.notified is not None and not called <= made.notified
        if (unnotified or (made.hook_id and not post.persona)) and await self.remove(
            post.room, message_id
        ):
            raise Gone("the preview was taken down")
        await self._edit(post, message_id, made)

    async def remove(self, room: Room, message_id: str) -> bool:
        """Whether the message is gone now."""
        try:
            made = await self._maker(room, message_id)
            hook = await self._webhooks.get(room) if made.hook_id else None
            if hook and hook.id == made.hook_id:
                path, query = f"{hook.path}/messages/{message_id}", _thread(room)
            else:
                path, query = f"/channels/{place_of(room)}/messages/{message_id}", {}
            await self._rest.insist("DELETE", path, query=query)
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
                    and _shows(post, message)
                    and await self._webhooks.is_ours(post.room, message)
                ):
                    self._made.setdefault(id, _Made(str(message.get("webhook_id") or "")))
                    found.append(id)
        except Rejected as error:
            _log.warning("Discord: cannot look for a post in %s: %s", place_of(post.room), error)
        return found

    async def _as_persona(self, post: Post) -> str | None:
        """None if the bot must speak instead. Only attempts that surely failed are followed up."""
        room, persona = post.room, post.persona
        if not persona or refused_word(name := persona.display_name) or name in self._refused:
            return None
        for _ in range(2):
            if not (hook := await self._webhooks.get(room)):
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
                self._made[id] = _Made(hook.id)
                return id
            # An admin has moved the webhook, and the reply went with it.
            self._webhooks.forget(room)
            with suppress(*FAILURES):
                await self._rest.insist("DELETE", f"{hook.path}/messages/{id}")
        return None

    async def _execute(self, hook: Webhook, post: Post, persona: Persona) -> Json:
        body, file = _body(post, signed=False)
        body |= {"username": persona.display_name, "flags": _SUPPRESS_EMBEDS}
        if persona.avatar not in self._refused and (url := avatar_url(persona.avatar)):
            body["avatar_url"] = url
        self._budget.spend(post.room.channel)
        query = {"wait": "true", **_webhook_query(post)}
        message: Json = await self._rest.send("POST", hook.path, body, query=query, file=file)
        return message

    async def _as_bot(self, post: Post) -> str:
        body, file = _body(post, signed=True)
        body["flags"] = _SUPPRESS_EMBEDS
        path = f"/channels/{place_of(post.room)}/messages"
        once = {"nonce": post.key, "enforce_nonce": True}
        try:
            message = await self._rest.send("POST", path, body | once, file=file)
        except Rejected as error:
            if error.code != _UNKNOWN_MESSAGE:
                raise
            # The nonce belongs to a preview that has been deleted.
            message = await self._rest.send("POST", path, body, file=file)
        id = str(message["id"])
        self._made[id] = made = _Made("")
        if _essence(message.get("content", body["content"])) != _essence(body["content"]):
            # The nonce brought back an earlier attempt's preview.
            await self._edit(post, id, made)
        return id

    async def _maker(self, room: Room, message_id: str) -> _Made:
        """Only the webhook that made a message can edit it, and another process may have."""
        if made := self._made.get(message_id):
            return made
        try:
            message = await self._rest.get(f"/channels/{place_of(room)}/messages/{message_id}")
        except Rejected as error:
            if error.code == _UNKNOWN_MESSAGE:
                raise Gone("the message was deleted") from None
            hook = await self._webhooks.get(room)
            return _Made(hook.id if hook else "")
        return self._made.setdefault(message_id, _Made(str(message.get("webhook_id") or "")))

    async def _edit(self, post: Post, message_id: str, made: _Made) -> None:
        room = post.room
        body, file = _body(post, signed=not made.hook_id)
        path, query = f"/channels/{place_of(room)}/messages/{message_id}", {}
        if made.hook_id:
            hook = await self._webhooks.get(room)
            if not hook or hook.id != made.hook_id:
                await self.remove(room, message_id)
                raise Gone("the webhook that made the message is gone")
            path, query = f"{hook.path}/messages/{message_id}", _webhook_query(post)
        self._budget.spend(room.channel)
        try:
            try:
                await self._rest.send("PATCH", path, body, query=query, file=file)
            except Rejected as error:
                if error.code != _ARCHIVED:
                    raise
                await self._rest.insist("PATCH", f"/channels/{room.thread}", {"archived": False})
                await self._rest.send("PATCH", path, body, query=query, file=file)
        except Rejected as error:
            if error.code != _UNKNOWN_MESSAGE:
                self._webhooks.doubt(room.channel)
                await self.remove(room, message_id)
            raise Gone(f"the message cannot be edited: {error}") from None


def _body(post: Post, *, signed: bool) -> tuple[Json, Upload | None]:
    part = post.part
    if signed and post.persona:
        part = replace(part, text=markup.signed(post.persona.display_name, part.text))
    body, file = body_of(part, frozenset(post.people.values()))
    if post.buttons:
        body["components"] = components.rows(post.buttons)
    return body, file


def _thread(room: Room) -> dict[str, str]:
    return {"thread_id": room.thread} if room.thread else {}


def _webhook_query(post: Post) -> dict[str, str]:
    return _thread(post.room) | ({"with_components": "true"} if post.buttons else {})


def _mentioned(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"<@(\d+)>", text))


def _essence(text: str) -> str:
    """What is sure to survive: Discord trims text, drops invisible marks and draws shortcodes."""
    drawn = emoji.emojize(text, language="alias") if ":" in text else text
    return "".join(c for c in drawn if not c.isspace() and unicodedata.category(c) != "Cf")


def _shows(post: Post, message: Json) -> bool:
    """Whether a message, if it is ours, is this post or a preview of it."""
    if message.get("type") == 20 or message.get("interaction_metadata"):
        return False
    content, wanted = _essence(message.get("content", "")), post.part.text
    if post.persona and message.get("webhook_id"):
        if _essence(message["author"]["username"]) != _essence(post.persona.display_name):
            return False
    elif post.persona:
        wanted = markup.signed(post.persona.display_name, wanted)
        if not content.startswith(_essence(markup.signed(post.persona.display_name, "."))[:-1]):
            return False
    # A turn that failed has no persona any more, but its preview had one.
    return content == _essence(wanted) or (post.index == 0 and content.endswith(CURSOR))
