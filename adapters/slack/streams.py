"""Shows replies in threads as they are written, with Slack's streaming calls.

Text can only be appended to a stream. Slack may fetch a streamed link to preview it, and a model
can be tricked into putting the room's text in an address, so no link is ever streamed.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from cachetools import LRUCache

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.slack.api import FAILURES, Api, Json, SlackRefused, is_direct
from panelist.adapters.slack.blocks import button_row
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.markdown import continuation, has_link, streamable
from panelist.adapters.slack.personas import persona_arguments
from panelist.core.adapter import Refused, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Post
from panelist.core.support.concurrency import BackgroundTasks

log = logging.getLogger(__name__)

_PAUSE_AFTER_REFUSAL = 600
_RESERVATION_SECONDS = 10


@dataclass(slots=True)
class _Stream:
    room: Room
    post_key: str
    sent: str
    expiry: asyncio.TimerHandle
    intact: bool = True
    """Whether it is open and shows exactly `sent`."""


class Streams:
    lifetime: float = 240
    """Slack cuts a stream off after about five minutes and leaves it looking broken."""

    def __init__(self, api: Api, directory: Directory, background: BackgroundTasks) -> None:
        self._api = api
        self._directory = directory
        self._background = background
        self._open: dict[tuple[str, str], _Stream] = {}
        self._starting = 0
        self._reserved: dict[Room, float] = {}
        """The rooms that were told that they may start a stream, and until when."""
        self._refused_until: LRUCache[str, float] = LRUCache(1000)

    def can_preview(self, room: Room, started: bool) -> bool:
        if started:
            return self._api.rate_limits.has_room_paced("chat.appendStream")
        now, limits = monotonic(), self._api.rate_limits
        self._reserved = {other: until for other, until in self._reserved.items() if until > now}
        # The core writes to the store between asking and starting, so a yes reserves the start.
        # It reserves the stream's stop too, so that the final text never meets the limit.
        others = len(self._reserved.keys() - {room})
        allowed = (
            bool(room.thread)
            and not self._api.me.lacks("chat:write.customize")
            and self._refused_until.get(room.channel, 0) < now
            and limits.has_room("chat.startStream", others)
            and limits.has_room("chat.stopStream", others + self._starting + len(self._open))
        )
        if allowed:
            self._reserved[room] = now + _RESERVATION_SECONDS
        return allowed

    async def start(self, post: Post) -> str:
        room, text = post.room, streamable(post.markdown, post.people)
        if has_link(text):
            raise Refused("a reply with a link is posted whole")
        if not (is_direct(room.channel) or self._directory.is_person(post.asker)):
            raise Refused("Slack streams only to a person")
        if not text.strip() or not self.can_preview(room, started=False):
            raise RetryLater(0.2)
        del self._reserved[room]
        self._starting += 1
        try:
            made = await self._api.call(
                "chat.startStream",
                channel=room.channel,
                thread_ts=room.thread,
                markdown_text=text,
                recipient_user_id=post.asker if self._directory.is_person(post.asker) else None,
                recipient_team_id=self._directory.team(post.asker),
                **persona_arguments(post.persona),
            )
            if not made.get("ts"):
                raise SlackRefused("chat.startStream", "no_ts")
        except SlackRefused as error:
            log.info("Slack: replies in %s will be posted whole: %s", room.channel, error)
            self._refused_until[room.channel] = monotonic() + _PAUSE_AFTER_REFUSAL
            raise
        finally:
            self._starting -= 1
        ts = str(made["ts"])
        key = (room.channel, ts)
        expiry = asyncio.get_running_loop().call_later(self.lifetime, self._expire, key)
        self._open[key] = _Stream(room, post.key, text, expiry)
        return ts

    async def extend(self, post: Post, ts: str) -> None:
        stream = self._open.get((post.room.channel, ts))
        if not stream or not stream.intact or not self.can_preview(post.room, started=True):
            return
        text = streamable(post.markdown, post.people)
        more = continuation(stream.sent, text)
        if not more or has_link(text):
            return
        # An append has no key, so after one with an unknown outcome the text is unknown too.
        stream.intact = False
        try:
            await self._api.call(
                "chat.appendStream",
                channel=post.room.channel,
                ts=ts,
                markdown_text=more,
            )
            stream.sent += more
        except OutcomeUnknown:
            return
        except (RetryLater, SlackRefused) as error:
            log.debug("Slack: a preview was left out: %s", error)
        stream.intact = True

    async def complete(self, post: Post, ts: str, metadata: Json) -> bool:
        """Send the rest of the reply and stop the stream. Return whether that was possible.

        This process must know what the stream shows, and the reply must continue it. A repeat
        cannot double the text, because a stopped stream refuses it.
        """
        key = (post.room.channel, ts)
        stream = self._open.get(key)
        if not stream or not stream.intact or not post.part.markdown:
            return False
        more = continuation(stream.sent, post.part.text)
        if more is None or has_link(post.part.text):
            return False
        try:
            await self._api.call(
                "chat.stopStream",
                channel=post.room.channel,
                ts=ts,
                markdown_text=more or None,
                blocks=button_row(post.buttons) or None,
                metadata=metadata,
            )
        except SlackRefused:
            return False
        self._forget(key)
        return True

    def is_open(self, channel: str, ts: str) -> bool:
        return (channel, ts) in self._open

    def post_key(self, channel: str, ts: str) -> str | None:
        """Return the key of the post that the message shows, if it is an open stream of ours."""
        stream = self._open.get((channel, ts))
        return stream.post_key if stream else None

    def has_open_in(self, room: Room) -> bool:
        return any(stream.room == room for stream in self._open.values())

    async def stop(self, channel: str, ts: str) -> None:
        """Close the stream as it stands, if the message is one."""
        with suppress(SlackRefused):
            await self._api.call("chat.stopStream", channel=channel, ts=ts)
        self._forget((channel, ts))

    def _expire(self, key: tuple[str, str]) -> None:
        async def stop() -> None:
            with suppress(*FAILURES):
                await self.stop(*key)

        self._forget(key)
        self._background.start(stop())

    def _forget(self, key: tuple[str, str]) -> None:
        if stream := self._open.pop(key, None):
            stream.expiry.cancel()

    def close(self) -> None:
        for key in list(self._open):
            self._forget(key)
