"""Posts our messages, finds them again, finishes them and removes them.

Slack has no idempotency key, so each message carries its post's key as metadata.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from zlib import crc32

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.slack.api import Api, Json, SlackRefused
from panelist.adapters.slack.blocks import content
from panelist.adapters.slack.files import upload
from panelist.adapters.slack.history import messages_since, replies_since
from panelist.adapters.slack.markup import render, signed
from panelist.adapters.slack.personas import persona_arguments
from panelist.adapters.slack.streams import Streams
from panelist.adapters.slack.timestamps import to_stored_time
from panelist.core.adapter import Gone, Refused, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Post
from panelist.core.support.clock import SECOND

log = logging.getLogger(__name__)

# Slack drops metadata whose type has a dot in it.
_METADATA_TYPE = "panelist_post"
_CLOCK_SKEW = 300 * SECOND
_UNMARKED_SKEW = 30 * SECOND
"""This is smaller, because only its time tells a message without a key from an older one."""


def post_metadata(key: str, text: str = "") -> Json:
    """Everybody in the workspace can read metadata, so it holds only a checksum of the text."""
    payload = {"key": key, "sum": f"{crc32(text.encode()):08x}"}
    return {"event_type": _METADATA_TYPE, "event_payload": payload}


def base_arguments(room: Room, metadata: Json) -> Json:
    """Every chat.postMessage has these, so in a thread only a stream is ever without metadata."""
    place = {"channel": room.channel, "thread_ts": room.thread or None, "metadata": metadata}
    return {**place, "unfurl_links": False, "unfurl_media": False}


def _our_metadata(entry: Json) -> Json:
    metadata = entry.get("metadata") or {}
    if metadata.get("event_type") != _METADATA_TYPE:
        return {}
    return metadata.get("event_payload") or {}


class Posts:
    def __init__(self, api: Api, streams: Streams) -> None:
        self._api = api
        self._streams = streams

    async def post(self, post: Post) -> str:
        ts = str((await self._api.call("chat.postMessage", **self._arguments(post)))["ts"])
        if post.part.file:
            try:
                await self._attach(post, [])
            except RetryLater as error:
                # The opening exists now, so the core must look for it before it tries again.
                raise OutcomeUnknown(str(error)) from None
        return ts

    def _arguments(self, post: Post) -> Json:
        text, persona = post.part.text, post.persona
        if persona and self._api.me.lacks("chat:write.customize"):
            text = signed(persona.display_name, text)
        return {
            **base_arguments(post.room, post_metadata(post.key, post.part.text)),
            **content(text, post.buttons, thread=post.room.thread),
            **persona_arguments(persona),
        }

    async def _attach(self, post: Post, ours: list[Json]) -> None:
        """Share the whole reply as a file, or else in further messages.

        `ours` are our messages since the reply's opening. They show what an earlier attempt did.
        """
        name = f"reply-{crc32(post.key.encode()):08x}.md"
        if any(file.get("name") == name for entry in ours for file in entry.get("files") or ()):
            return
        keys = {_our_metadata(entry).get("key") for entry in ours}
        if f"{post.key}+1" not in keys:
            try:
                persona = persona_arguments(post.persona)
                await upload(self._api, post.room, name, post.part.file, **persona)
                return
            except Refused as error:
                log.warning("Slack: a long reply is posted in parts, not as a file: %s", error)
        parts = render(post.part.file, post.people, attach=False)
        for index, part in enumerate(parts[1:], 1):
            key = f"{post.key}+{index}"
            if key not in keys:
                further = self._arguments(replace(post, key=key, part=part, buttons=()))
                await self._api.call_when_allowed("chat.postMessage", **further)

    async def _our_messages(self, room: Room, since: int) -> list[Json]:
        """Read our messages in the room from `since` on, oldest first."""
        if room.thread:
            found = await replies_since(self._api, room.channel, room.thread, since)
        else:
            found = await messages_since(self._api, room.channel, since)
        recent = sorted((ts for ts in found if to_stored_time(ts) >= since), key=to_stored_time)
        return [found[ts] for ts in recent if self._api.me.wrote(found[ts])]

    async def find(self, post: Post, since: int, known: frozenset[str]) -> list[str]:
        try:
            ours = await self._our_messages(post.room, since - _CLOCK_SKEW)
        except SlackRefused as error:
            log.warning("Slack: cannot look for an earlier copy of a post: %s", error)
            return []
        return [
            entry["ts"]
            for entry in ours
            if _our_metadata(entry).get("key") == post.key
            or (entry["ts"] not in known and self._is_lost_stream(post, since, entry))
        ]

    def _is_lost_stream(self, post: Post, since: int, entry: Json) -> bool:
        """Whether a message that the core does not know is this post's stream.

        A stream gets its metadata only when it is stopped, so one whose start went unanswered
        has none.
        """
        if (
            _our_metadata(entry)
            or entry.get("files")
            or to_stored_time(entry["ts"]) < since - _UNMARKED_SKEW
        ):
            return False
        if self._streams.is_open(post.room.channel, entry["ts"]):
            return False
        if post.persona and entry.get("username"):
            return bool(entry["username"] == post.persona.display_name)
        # The turn may have failed since, or Slack may not have kept the persona.
        return bool(post.room.thread) and post.index == 0

    async def finish(self, post: Post, ts: str) -> None:
        wanted = post_metadata(post.key, post.part.text)
        ours: list[Json] = []
        if not await self._streams.complete(post, ts, wanted):
            with suppress(SlackRefused):
                ours = await self._our_messages(post.room, to_stored_time(ts))
            entry = next((entry for entry in ours if entry["ts"] == ts), {})
            if _our_metadata(entry) != wanted["event_payload"]:
                await self._repair(post, ts, wanted)
            elif self._streams.is_open(post.room.channel, ts):
                await self._streams.stop(post.room.channel, ts)
        if post.part.file:
            await self._attach(post, ours)

    async def _repair(self, post: Post, ts: str, metadata: Json) -> None:
        """Replace the message's text. An edit may lose the persona, so the name goes in front."""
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
                await self._edit(
                    room.channel, ts, text="_(removed)_", metadata=post_metadata("removed")
                )
