"""Live replies in threads, by Slack's streaming calls. A stream only grows."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from panelist.adapters.common.recent import Recent
from panelist.adapters.slack.api import FAILURES, Api, Json, SlackRefused, Unanswered
from panelist.adapters.slack.blocks import button_row
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.markup import streamable
from panelist.adapters.slack.personas import persona_arguments
from panelist.adapters.slack.upkeep import Background
from panelist.core.adapter import RetryLater
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Post

log = logging.getLogger(__name__)

_REST_AFTER_REFUSAL = 600
_PROMISE_SECONDS = 10


@dataclass(slots=True)
class _Stream:
    sent: str
    expiry: asyncio.TimerHandle
    intact: bool = True
    """Whether it is open and shows exactly `sent`."""


class Streams:
    lifetime: float = 240
    """Slack cuts a stream off after about five minutes and leaves it looking broken."""

    def __init__(self, api: Api, directory: Directory, background: Background) -> None:
        self._api, self._directory, self._background = api, directory, background
        self._open: dict[tuple[str, str], _Stream] = {}
        self._starting = 0
        self._promised: dict[Room, float] = {}
        """The rooms that were told that they may start a stream, and until when."""
        self._refused_until: Recent[str, float] = Recent(1000)

    def can_preview(self, room: Room, started: bool) -> bool:
        if started:
            return self._api.budget.spare_evenly("chat.appendStream")
        now, budget = monotonic(), self._api.budget
        self._promised = {r: until for r, until in self._promised.items() if until > now}
        # The core stores its intent between asking and starting, so a yes holds a place. A
        # stream's stop is set aside with it, and final text never meets the limit.
        others = len(self._promised) - (room in self._promised)
        allowed = (
            bool(room.thread)
            and not self._api.me.lacks("chat:write.customize")
            and self._refused_until.get(room.channel, 0) < now
            and budget.spare("chat.startStream", others)
            and budget.spare("chat.stopStream", others + self._starting + len(self._open))
        )
        if allowed:
            self._promised[room] = now + _PROMISE_SECONDS
        return allowed

    async def start(self, post: Post) -> str:
        room, text = post.room, streamable(post.markdown, post.people, False)
        if not text.strip() or not self.can_preview(room, False):
            raise RetryLater(0.2)
        del self._promised[room]
        self._starting += 1
        try:
            made = await self._api.call(
                "chat.startStream",
                channel=room.channel,
                thread_ts=room.thread,
                markdown_text=text,
                recipient_user_id=post.asker or None,
                recipient_team_id=self._directory.team(post.asker),
                **persona_arguments(post.persona),
            )
            if not made.get("ts"):
                raise SlackRefused("chat.startStream", "no_ts")
        except SlackRefused as error:
            log.info("Slack: replies in %s will be posted whole: %s", room.channel, error)
            self._refused_until[room.channel] = monotonic() + _REST_AFTER_REFUSAL
            raise
        finally:
            self._starting -= 1
        key = (room.channel, str(made["ts"]))
        expiry = asyncio.get_running_loop().call_later(self.lifetime, self._expire, key)
        self._open[key] = _Stream(text, expiry)
        return key[1]

    async def extend(self, post: Post, ts: str) -> None:
        stream = self._open.get((post.room.channel, ts))
        if not stream or not stream.intact or not self.can_preview(post.room, True):
            return
        text = streamable(post.markdown, post.people, False)
        if text == stream.sent or not text.startswith(stream.sent):
            return
        # An append has no key, so after one with an unknown outcome the text is unknown too.
        stream.intact = False
        try:
            await self._api.call(
                "chat.appendStream",
                channel=post.room.channel,
                ts=ts,
                markdown_text=text[len(stream.sent) :],
            )
            stream.sent = text
        except Unanswered:
            return
        except (RetryLater, SlackRefused) as error:
            log.debug("Slack: a preview was left out: %s", error)
        stream.intact = True

    async def complete(self, post: Post, ts: str, metadata: Json) -> bool:
        """Send the rest and stop, if this process knows what the stream shows and the reply
        continues it. A repeat cannot double the text: a stopped stream refuses it."""
        key = (post.room.channel, ts)
        stream = self._open.get(key)
        if not stream or not stream.intact or post.persona is None:
            return False
        text = streamable(post.markdown, post.people, True)
        if not text.startswith(stream.sent):
            return False
        try:
            await self._api.call(
                "chat.stopStream",
                channel=post.room.channel,
                ts=ts,
                markdown_text=text[len(stream.sent) :] or None,
                blocks=button_row(post.buttons) or None,
                metadata=metadata,
            )
        except SlackRefused:
            return False
        self._forget(key)
        return True

    def is_open(self, channel: str, ts: str) -> bool:
        return (channel, ts) in self._open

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
