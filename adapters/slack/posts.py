"""Posts our messages, finds them again, finishes them and removes them.

Slack has no idempotency key, so each message carries its post's key as metadata.
"""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar
from zlib import crc32

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.slack import blocks, markdown, markup
from panelist.adapters.slack.api import Api, Json, SlackRefused
from panelist.adapters.slack.files import is_file_id, upload
from panelist.adapters.slack.history import messages_since, replies_since
from panelist.adapters.slack.personas import persona_arguments
from panelist.adapters.slack.sending import our_metadata, post_metadata, send_message
from panelist.adapters.slack.streams import Streams
from panelist.adapters.slack.timestamps import to_stored_time
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import OutgoingFile, Post
from panelist.core.support.clock import SECOND

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_CLOCK_SKEW = 300 * SECOND
_UNMARKED_SKEW = 30 * SECOND
"""This is smaller, because only its time tells a message without a key from an older one."""
_MARKDOWN_REFUSALS = ("invalid_blocks", "msg_blocks_too_long", "msg_too_long", "no_text")


class Posts:
    def __init__(self, api: Api, streams: Streams) -> None:
        self._api = api
        self._streams = streams

    async def post(self, post: Post) -> str:
        """Return the message's `ts`. Slack gives none for a file, so that has the file's id."""
        if post.file:
            return await upload(self._api, post.room, post.file, persona_arguments(post.persona))
        ts = await self._send(post)
        if post.part.file:
            try:
                await self._attach(post, [])
            except RetryLater as error:
                # The opening exists now, so the core must look for it before it tries again.
                raise OutcomeUnknown(str(error)) from None
        return ts

    async def find(self, post: Post, since: int, known: frozenset[str]) -> list[str]:
        found = []
        try:
            for room in _possible_rooms(post.room):
                for entry in await self._our_messages(room, since - _CLOCK_SKEW):
                    found += self._copies_in(entry, replace(post, room=room), since, known)
                if found:
                    break
        except SlackRefused as error:
            log.warning("Slack: cannot look for an earlier copy of a post: %s", error)
        return found

    async def finish(self, post: Post, ts: str) -> None:
        if is_file_id(ts) or post.file:
            if is_file_id(ts) and post.file:
                return
            raise Gone("a file cannot be edited into a message, nor a message into a file")
        wanted = post_metadata(post.key, post.part.text)
        ours: list[Json] = []
        if not await self._streams.complete(post, ts, wanted):
            with suppress(SlackRefused):
                ours = await self._our_messages_from(post.room, ts)
            entry = ours[0] if ours else {}
            if (old_key := our_metadata(entry).get("key")) and old_key != post.key:
                await self._remove_attachment(post.room, old_key, ours)
            has_its_text = our_metadata(entry) == wanted["event_payload"]
            if not has_its_text or blocks.has_buttons(entry) != bool(post.buttons):
                await self._repair(post, ts, wanted)
            elif self._streams.is_open(post.room.channel, ts):
                await self._streams.stop(post.room.channel, ts)
        if post.part.file:
            await self._attach(post, ours)

    async def remove(self, room: Room, ts: str) -> None:
        if is_file_id(ts):
            await self._api.call("files.delete", file=ts)
            return
        if self._streams.is_open(room.channel, ts):
            await self._streams.stop(room.channel, ts)
        try:
            await self._api.call("chat.delete", channel=room.channel, ts=ts)
        except SlackRefused as error:
            # Slack may refuse to delete what was posted under another name.
            if error.code != "message_not_found":
                blank = {"text": "_(removed)_", "metadata": post_metadata("removed")}
                await self._edit(room.channel, ts, blank)

    async def _send(self, post: Post, *, wait: bool = False) -> str:
        metadata = post_metadata(post.key, post.part.text)

        async def send(content: Json) -> str:
            content = {**content, **persona_arguments(post.persona)}
            return await send_message(self._api, post.room, metadata, content, wait=wait)

        return await _show(post, send, signed=self._api.me.lacks("chat:write.customize"))

    async def _repair(self, post: Post, ts: str, metadata: Json) -> None:
        """Replace the message's text. An edit may lose the persona, so the name goes in front."""
        if post.persona and markdown.has_link(post.part.text):
            raise Gone("only a new post can keep Slack from fetching the reply's links")

        async def edit(content: Json) -> None:
            await self._edit(post.room.channel, ts, {**content, "metadata": metadata})

        try:
            await _show(post, edit, signed=True)
        except SlackRefused as error:
            raise Gone(str(error)) from None

    async def _edit(self, channel: str, ts: str, content: Json) -> None:
        if self._streams.is_open(channel, ts):
            await self._streams.stop(channel, ts)
        try:
            await self._api.call("chat.update", channel=channel, ts=ts, parse="none", **content)
        except SlackRefused as error:
            if error.code != "streaming_state_conflict":
                raise
            await self._streams.stop(channel, ts)
            await self._api.call("chat.update", channel=channel, ts=ts, parse="none", **content)

    async def _attach(self, post: Post, ours: list[Json]) -> None:
        """Share the whole reply as a file, or else in further messages.

        `ours` are our messages since the reply's opening. They show what an earlier attempt did.
        """
        name = _attachment_name(post.key)
        if any(file.get("name") == name for entry in ours for file in entry.get("files") or ()):
            return
        keys = {our_metadata(entry).get("key") for entry in ours}
        if f"{post.key}+1" not in keys:
            file = OutgoingFile(name, "text/markdown", post.part.file.encode())
            persona = persona_arguments(post.persona)
            try:
                await upload(self._api, post.room, file, persona, title="The whole reply")
                return
            except Refused as error:
                log.warning("Slack: a long reply is posted in parts, not as a file: %s", error)
        render = markdown.render_reply if post.part.markdown else markup.render
        for index, part in enumerate(render(post.part.file, post.people, attach=False)[1:], 1):
            key = f"{post.key}+{index}"
            if key not in keys:
                await self._send(replace(post, key=key, part=part, buttons=()), wait=True)

    async def _remove_attachment(self, room: Room, key: str, ours: list[Json]) -> None:
        """Undo `_attach` for a reply that is being replaced. The core knows only its opening."""
        for entry in ours:
            files = entry.get("files") or ()
            ids = [file["id"] for file in files if file.get("name") == _attachment_name(key)]
            if our_metadata(entry).get("key", "").startswith(f"{key}+"):
                ids.append(entry["ts"])
            for id in ids:
                with suppress(SlackRefused):
                    await self.remove(room, id)

    async def _our_messages(self, room: Room, since: int) -> list[Json]:
        """Read our messages in the room from `since` on, oldest first."""
        if room.thread:
            found = await replies_since(self._api, room.channel, room.thread, since)
        else:
            found = await messages_since(self._api, room.channel, since)
        recent = sorted((ts for ts in found if to_stored_time(ts) >= since), key=to_stored_time)
        return [found[ts] for ts in recent if self._api.me.wrote(found[ts])]

    async def _our_messages_from(self, room: Room, ts: str) -> list[Json]:
        """Read the message `ts` and our later ones. Return nothing if Slack does not show it."""
        for possible in _possible_rooms(room):
            ours = await self._our_messages(possible, to_stored_time(ts))
            if ours and ours[0]["ts"] == ts:
                return ours
        return []

    def _copies_in(self, entry: Json, post: Post, since: int, known: frozenset[str]) -> list[str]:
        """Return the id of this message of ours, or of its file, if it is a copy of the post."""
        if our_metadata(entry).get("key") == post.key:
            return [entry["ts"]]
        if to_stored_time(entry["ts"]) < since - _UNMARKED_SKEW:
            return []
        if post.file:
            # A shared file cannot carry metadata.
            return [
                file["id"]
                for file in entry.get("files") or ()
                if file["id"] not in known
                and file.get("title") == post.file.name
                and file.get("size") == len(post.file.data)
            ]
        is_copy = entry["ts"] not in known and self._is_lost_stream(post, entry)
        return [entry["ts"]] if is_copy else []

    def _is_lost_stream(self, post: Post, entry: Json) -> bool:
        """Whether a message that the core does not know is this post's stream.

        A stream gets its metadata only when it is stopped. The core loses track of one if its
        start goes unanswered, or if its id cannot be stored.
        """
        if not post.room.thread or our_metadata(entry) or entry.get("files"):
            return False
        if key := self._streams.post_key(post.room.channel, entry["ts"]):
            return key == post.key
        if post.persona and entry.get("username"):
            return bool(entry["username"] == post.persona.display_name)
        # The turn may have failed since, or Slack may not have kept the persona.
        return post.index == 0


def _attachment_name(key: str) -> str:
    return f"reply-{crc32(key.encode()):08x}.md"


def _possible_rooms(room: Room) -> list[Room]:
    """A post that Slack refused in its thread went to the channel."""
    return [room, room.top] if room.thread else [room]


async def _show(post: Post, send: Callable[[Json], Awaitable[Result]], *, signed: bool) -> Result:
    """Call `send` with the post's content. With `signed`, the agent's name goes in front."""
    name = post.persona.display_name if signed and post.persona else ""
    text, buttons, thread = post.part.text, post.buttons, post.room.thread
    if not post.part.markdown:
        return await send(blocks.content(markup.signed(name, text), buttons, thread=thread))
    try:
        return await send(blocks.markdown_content(markdown.signed(name, text), buttons, thread))
    except SlackRefused as error:
        if error.code not in _MARKDOWN_REFUSALS:
            raise
        log.info("Slack: a reply is posted as mrkdwn, not as Markdown: %s", error)
    texts = [part.text for part in markup.render(text, post.people, attach=False)]
    texts[0] = markup.signed(name, texts[0])
    return await send(blocks.long_content(texts, buttons, thread))
