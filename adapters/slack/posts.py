"""Making, finding again, finishing and removing our messages.

Slack has no idempotency key, so each message carries its post's key as metadata.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from zlib import crc32

from panelist.adapters.slack.api import Api, Json, SlackRefused, Unanswered, micros
from panelist.adapters.slack.blocks import content
from panelist.adapters.slack.files import upload
from panelist.adapters.slack.history import messages_since, replies_since
from panelist.adapters.slack.markup import render, signed
from panelist.adapters.slack.personas import persona_arguments
from panelist.adapters.slack.streams import Streams
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Post
from panelist.core.support.clock import SECOND

log = logging.getLogger(__name__)

# Slack drops metadata whose type has a dot in it.
_MARKER = "panelist_post"
_CLOCK_SKEW = 300 * SECOND
_UNMARKED_SKEW = 30 * SECOND
"""Smaller: a message with no key is told from an older one by its time alone."""


def marker(key: str, text: str = "") -> Json:
    """Everybody in the workspace can read metadata, so it holds nothing of the text but a sum."""
    payload = {"key": key, "sum": f"{crc32(text.encode()):08x}"}
    return {"event_type": _MARKER, "event_payload": payload}


def placed(room: Room, metadata: Json) -> Json:
    """What every chat.postMessage has. In a thread, only a stream is ever without a marker."""
    place = {"channel": room.channel, "thread_ts": room.thread or None, "metadata": metadata}
    return {**place, "unfurl_links": False, "unfurl_media": False}


def _marked(entry: Json) -> Json:
    metadata = entry.get("metadata") or {}
    return (metadata.get("event_type") == _MARKER and metadata.get("event_payload")) or {}


class Posts:
    def __init__(self, api: Api, streams: Streams) -> None:
        self._api, self._streams = api, streams

    async def post(self, post: Post) -> str:
        ts = str((await self._api.call("chat.postMessage", **self._arguments(post)))["ts"])
        if post.part.file:
            try:
                await self._attach(post, [])
            except RetryLater as error:
                # The opening exists now, so the core must look for it before it tries again.
                raise Unanswered(str(error)) from None
        return ts

    def _arguments(self, post: Post) -> Json:
        text, persona = post.part.text, post.persona
        if persona and self._api.me.lacks("chat:write.customize"):
            text = signed(persona.display_name, text)
        return {
            **placed(post.room, marker(post.key, post.part.text)),
            **content(text, post.buttons, thread=post.room.thread),
            **persona_arguments(persona),
        }

    async def _attach(self, post: Post, ours: list[Json]) -> None:
        """Share the whole reply as a file, or else in further messages. `ours` are our posts
        since its opening, which show what an earlier attempt has done."""
        name = f"reply-{crc32(post.key.encode()):08x}.md"
        if any(file.get("name") == name for entry in ours for file in entry.get("files") or ()):
            return
        keys = {_marked(entry).get("key") for entry in ours}
        if f"{post.key}+1" not in keys:
            try:
                persona = persona_arguments(post.persona)
                await upload(self._api, post.room, name, post.part.file, **persona)
                return
            except Refused as error:
                log.warning("Slack: a long reply is posted in parts, not as a file: %s", error)
        parts = render(post.part.file, post.people, attach=False)
        for index, part in enumerate(parts[1:], 1):
            if (key := f"{post.key}+{index}") not in keys:
                further = self._arguments(replace(post, key=key, part=part, buttons=()))
                await self._api.when_allowed("chat.postMessage", **further)

    async def _ours(self, room: Room, since: int) -> list[Json]:
        """Our messages in the room from `since` on, oldest first."""
        if room.thread:
            found = await replies_since(self._api, room.channel, room.thread, since)
        else:
            found = await messages_since(self._api, room.channel, since)
        recent = sorted((ts for ts in found if micros(ts) >= since), key=micros)
        return [found[ts] for ts in recent if self._api.me.wrote(found[ts])]

    async def find(self, post: Post, since: int, known: frozenset[str]) -> list[str]:
        try:
            ours = await self._ours(post.room, since - _CLOCK_SKEW)
        except SlackRefused as error:
            log.warning("Slack: cannot look for an earlier copy of a post: %s", error)
            return []
        return [
            entry["ts"]
            for entry in ours
            if _marked(entry).get("key") == post.key
            or (entry["ts"] not in known and self._could_be(post, since, entry))
        ]

    def _could_be(self, post: Post, since: int, entry: Json) -> bool:
        """A stream gets its metadata only when it is stopped, so an unmarked message that the
        core does not know is the stream whose start went unanswered."""
        if _marked(entry) or entry.get("files") or micros(entry["ts"]) < since - _UNMARKED_SKEW:
            return False
        if self._streams.is_open(post.room.channel, entry["ts"]):
            return False
        if post.persona and entry.get("username"):
            return bool(entry["username"] == post.persona.display_name)
        # The turn may have failed since, or Slack may not have kept the persona.
        return bool(post.room.thread) and post.index == 0

    async def finish(self, post: Post, ts: str) -> None:
        wanted = marker(post.key, post.part.text)
        ours: list[Json] = []
        if not await self._streams.complete(post, ts, wanted):
            with suppress(SlackRefused):
                ours = await self._ours(post.room, micros(ts))
            entry = next((entry for entry in ours if entry["ts"] == ts), {})
            if _marked(entry) != wanted["event_payload"]:
                await self._repair(post, ts, wanted)
            elif self._streams.is_open(post.room.channel, ts):
                await self._streams.stop(post.room.channel, ts)
        if post.part.file:
            await self._attach(post, ours)

    async def _repair(self, post: Post, ts: str, metadata: Json) -> None:
        """The last resort: an edit may lose the persona, so the name goes in front."""
        text = signed(post.persona.display_name if post.persona else "", post.part.text)
        shown = content(text, post.buttons, thread=post.room.thread)
        try:
            await self._edit(post.room.channel, ts, **shown, metadata=metadata)
        except SlackRefused as error:
            raise Gone(str(error)) from None

    async def _edit(self, channel: str, ts: str, **shown: object) -> None:
        if self._streams.is_open(channel, ts):
            await self._streams.stop(channel, ts)
        try:
            await self._api.call("chat.update", channel=channel, ts=ts, parse="none", **shown)
        except SlackRefused as error:
            if error.code != "streaming_state_conflict":
                raise
            await self._streams.stop(channel, ts)
            await self._api.call("chat.update", channel=channel, ts=ts, parse="none", **shown)

    async def remove(self, room: Room, ts: str) -> None:
        if self._streams.is_open(room.channel, ts):
            await self._streams.stop(room.channel, ts)
        try:
            await self._api.call("chat.delete", channel=room.channel, ts=ts)
        except SlackRefused as error:
            # Slack may refuse to delete what was posted under another name.
            if error.code != "message_not_found":
                await self._edit(room.channel, ts, text="_(removed)_", metadata=marker("removed"))
