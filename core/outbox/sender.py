"""Posts a room's turns in order. A discussion never waits for its sender."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from panelist.core.adapter import Adapter, Refused
from panelist.core.chat.posts import Part, Post
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.outbox.delivery import Delivery
from panelist.core.outbox.posts import PostMaker
from panelist.core.outbox.previews import Previews
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.rosters import Rosters
from panelist.core.store.parts import StoredPart
from panelist.core.store.turns import Turn

log = logging.getLogger(__name__)


class Sender:
    def __init__(
        self,
        lease: RoomLease,
        feed: OutboxFeed,
        adapter: Adapter,
        rosters: Rosters,
        listeners: Listeners,
        on_progress: Callable[[], None],
    ) -> None:
        self._lease = lease
        self._store = lease.store
        self._feed = feed
        self._adapter = adapter
        self._rosters = rosters
        self._listeners = listeners
        self._on_progress = on_progress
        self._posts = PostMaker(lease.store, rosters)
        self._previews = Previews(lease, feed, adapter, self._posts, listeners)
        self._reported: set[tuple[str, str]] = set()
        self._changed_since_look = asyncio.Event()
        self._changed_since_look.set()
        self._tasks_with_pending: set[str] = set()
        self._delivering = False

    @property
    def posting(self) -> bool:
        """Whether a message may be on its way to the platform."""
        return self._delivering or self._previews.posting

    def done_with(self, task_id: str | None = None) -> bool:
        """Whether everything stored so far, for one task or for all, has been posted."""
        if self._changed_since_look.is_set():
            return False
        if task_id:
            return task_id not in self._tasks_with_pending
        return not self._tasks_with_pending

    async def run(self) -> None:
        while True:
            changed = self._feed.changed.watch()
            pending = [
                turn
                for turn in await self._store.turns.pending(self._lease.room)
                if not (turn.kind == "consult" and turn.state == "planned")
            ]
            self._changed_since_look = changed
            self._tasks_with_pending = {turn.task for turn in pending}
            self._on_progress()
            being_written = next((turn for turn in pending if turn.state == "planned"), None)
            ready = [turn for turn in pending if _may_go_before(turn, being_written)]
            self._delivering = bool(ready)
            for turn in ready:
                await self._deliver(turn)
            if not ready:
                await self._wait(being_written, changed)

    async def _wait(self, being_written: Turn | None, changed: asyncio.Event) -> None:
        interval = self._adapter.preview_interval
        if being_written and interval is not None and self._rosters.team.stream:
            await self._previews.follow(being_written, interval, changed)
        else:
            await changed.wait()

    async def _deliver(self, turn: Turn) -> None:
        public = turn.kind != "consult"
        stored = await self._store.parts.of(turn) if public else []
        has_text = public and turn.state in ("written", "failed")
        settled, refusal = False, None
        if has_text or stored:
            text = turn.text if has_text else self._last_preview_text(turn)
            post = await self._posts.post_for(turn, text)
            settled, refusal = await self._send_parts(turn, post, stored, create=has_text)
        self._feed.drafts.pop(turn.id, None)
        if not settled:
            async with self._lease.write():
                await self._store.turns.settle(turn, "failed" if refusal else "done")
                if refusal:
                    await self._report(turn, refusal)

    async def _send_parts(
        self, turn: Turn, post: Post, parts: list[StoredPart], *, create: bool
    ) -> tuple[bool, Refused | None]:
        """Return whether the last part's write has settled the turn, and any part's refusal."""
        unsaved: list[StoredPart] = []
        if all(part.body is None and part.state in ("pending", "posting") for part in parts):
            first, *rest = self._render(post)
            if create:
                unsaved = [StoredPart(number, body=body) for number, body in enumerate(rest, 1)]
            preview = parts[0] if parts else StoredPart(0)
            parts = [replace(preview, body=first), *unsaved]
        refusal = None
        for part in parts:
            if part.body is None:  # it was posted, or refused, before a restart
                continue
            last = part is parts[-1]
            numbered = replace(
                post,
                key=f"{turn.id}-{part.number}",
                part=part.body,
                index=part.number,
                count=len(parts),
                buttons=turn.buttons if last else (),
            )
            delivery = Delivery(self._lease, self._adapter, self._listeners, turn, part, numbered)
            try:
                await delivery.send(unsaved, create=create, last=last and refusal is None)
            except Refused as error:
                refusal = error
                await delivery.record(replace(delivery.part, state="failed"), unsaved)
            unsaved = []
        return refusal is None and parts[-1].body is not None, refusal

    def _render(self, post: Post) -> list[Part]:
        try:
            parts = self._adapter.render(post.markdown, post.room, post.persona, post.people)
        except Exception:
            log.exception("A reply could not be rendered, so it goes as a file")
            return [Part("The reply is in the file.", file=post.markdown)]
        return parts or [Part("…")]

    def _last_preview_text(self, turn: Turn) -> str:
        """Return what a preview is left showing when its turn ends without a reply."""
        if turn.state != "stopped":
            return "(nothing to add)"
        shown = self._previews.shown_of(turn)
        return f"{shown}\n\n(stopped)" if shown else "(stopped)"

    async def _report(self, turn: Turn, refusal: Refused) -> None:
        """Tell the room once for each discussion and cause.

        A refused notice is only logged, because a notice about it would be refused in turn.
        """
        self._listeners.emit(ErrorOccurred(self._adapter.platform))
        if (turn.task, str(refusal)) in self._reported:
            return
        self._reported.add((turn.task, str(refusal)))
        log.error("The platform refused a post: %s", refusal)
        if turn.kind == "reply" and turn.state == "written":
            notice = f"The reply of {turn.agent} could not be posted: {refusal}"
            await self._feed.notice(await self._posts.task_of(turn), notice)


def _may_go_before(turn: Turn, being_written: Turn | None) -> bool:
    """A notice, such as a request for approval, cannot wait for the turn that it is about."""
    return being_written is None or turn.position < being_written.position or turn.kind != "reply"
