"""Shows a reply while it is being written, by editing one message."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace

from panelist.core.adapter import Adapter, Refused, RetryLater
from panelist.core.chat.posts import Post
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.outbox.delivery import CALL_SECONDS, Delivery
from panelist.core.outbox.posts import PostMaker
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.parts import StoredPart
from panelist.core.store.turns import Turn
from panelist.core.support.clock import now
from panelist.core.support.concurrency import wait
from panelist.core.support.errors import StoreError, describe_error

log = logging.getLogger(__name__)

# A reply that is complete within this time is posted whole, in one call.
_FIRST_PREVIEW_SECONDS = 0.3
_SHORTEST_INTERVAL = 0.02


@dataclass(slots=True)
class _Preview:
    turn: str
    due: float
    part: StoredPart | None = None
    shown: Post | None = None
    abandoned: bool = False


class Previews:
    def __init__(
        self,
        lease: RoomLease,
        feed: OutboxFeed,
        adapter: Adapter,
        posts: PostMaker,
        listeners: Listeners,
    ) -> None:
        self._lease = lease
        self._feed = feed
        self._adapter = adapter
        self._posts = posts
        self._listeners = listeners
        self._current = _Preview("", 0)
        self.posting = False
        """Whether a new message may be on its way to the platform."""

    def shown_of(self, turn: Turn) -> str:
        """Return the text that the turn's preview shows, if it has one."""
        shown = self._current.shown if self._current.turn == turn.id else None
        return shown.markdown if shown else ""

    async def follow(self, turn: Turn, until: asyncio.Event) -> None:
        """Keep the turn's preview up to date until the event is set."""
        interval = max(self._adapter.preview_interval or 0, _SHORTEST_INTERVAL)
        tick = min(interval, _FIRST_PREVIEW_SECONDS)
        if self._current.turn != turn.id:
            self._current = _Preview(turn.id, time.monotonic() + tick)
        preview = self._current
        while not await wait(until, None if preview.abandoned else preview.due - time.monotonic()):
            updated = await self._update(turn, preview)
            preview.due = time.monotonic() + (interval if updated else tick)

    async def _update(self, turn: Turn, preview: _Preview) -> bool:
        draft = self._feed.drafts.get(turn.id)
        text = draft() if draft else ""
        started = bool(preview.part and preview.part.platform_id)
        if not text or text == self.shown_of(turn):
            return False
        if not self._adapter.can_preview(turn.reply_room, started):
            return False
        self.posting = not started
        try:
            await self._show(turn, preview, text)
        except StoreError as error:  # the reply itself must go on being written
            log.info("A preview was given up: %s", error)
            preview.abandoned = True
        self.posting = False
        return True

    async def _has_message(self, turn: Turn) -> bool:
        """Whether a crash left a preview of this turn, or it is to replace an earlier reply."""
        task = await self._posts.task_of(turn)
        return bool(task and task.options.get("retry")) or bool(
            await self._lease.store.parts.of(turn)
        )

    async def _show(self, turn: Turn, preview: _Preview, text: str) -> None:
        if preview.part is None and await self._has_message(turn):
            preview.abandoned = True  # the final text will replace what that message shows
            return
        if preview.shown:
            post = replace(preview.shown, markdown=text)
        else:
            post = await self._posts.post_for(turn, text, growing=True)
        part = preview.part or StoredPart(0)
        delivery = Delivery(self._lease, self._adapter, self._listeners, turn, part, post)
        if not part.platform_id:
            part = replace(part, state="posting", since=now())
            await delivery.record(part)
        try:
            async with asyncio.timeout(CALL_SECONDS):
                message_id = await self._adapter.preview(post, part.platform_id or None)
        except Exception as error:
            log.info("A preview failed: %s", describe_error(error))
            if isinstance(error, RetryLater):
                self._listeners.emit(ErrorOccurred(self._adapter.platform, error.rate_limited))
            else:
                preview.abandoned = True
            if isinstance(error, RetryLater | Refused) and not part.platform_id:
                await delivery.record(replace(part, state="pending"))
        else:
            preview.shown = post
            if message_id != part.platform_id:
                delivery.part = replace(part, platform_id=message_id)
                await delivery.record(delivery.part)
        preview.part = delivery.part
