"""Posts the turns that are shown in one place, a part at a time."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from panelist.core.adapter import Adapter, Refused
from panelist.core.chat.posts import Part, Post
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.outbox.delivery import Delivery, Erased, remove_messages
from panelist.core.outbox.posts import PostMaker
from panelist.core.outbox.previews import Previews
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.notices import failure_cause
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.store_retries import until_stored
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
        reported: set[tuple[str, str]],
    ) -> None:
        """`reported` is shared by a room's senders: the refusals that each task was told of."""
        self._lease = lease
        self._store = lease.store
        self._feed = feed
        self._adapter = adapter
        self._rosters = rosters
        self._listeners = listeners
        self._reported = reported
        self._posts = PostMaker(lease.store, rosters)
        self._previews = Previews(lease, feed, adapter, self._posts, listeners)
        self._previewed = ""
        self._preview_ended = asyncio.Event()
        self._delivering = False

    @property
    def posting(self) -> bool:
        """Whether a message may be on its way to the platform."""
        return self._delivering or self._previews.posting

    @property
    def shows_previews(self) -> bool:
        return self._adapter.preview_interval is not None and self._rosters.team.stream

    def preview(self, turn: Turn) -> Coroutine[Any, Any, None]:
        """Return the work of showing the turn as it grows, which `keep_previewing` ends."""
        self._previewed, self._preview_ended = turn.id, asyncio.Event()
        return self._previews.follow(turn, self._preview_ended)

    def keep_previewing(self, turn: Turn | None) -> None:
        """End the preview, unless it is of this turn."""
        if turn is None or turn.id != self._previewed:
            self._preview_ended.set()

    async def deliver(self, turns: Sequence[Turn]) -> None:
        self._delivering = True
        for turn in turns:
            with suppress(Erased):  # the outbox finds what is left of the turn at its next look
                await until_stored(partial(self._deliver, turn), self._listeners)
        self._delivering = False

    async def _deliver(self, turn: Turn) -> None:
        parts: list[StoredPart] = []
        refusal = None
        if turn.state == "stopped":
            turn = await self._keep_shown_text(turn)
        if turn.kind != "consult":
            has_text = await self._has_text(turn)
            text = turn.text if has_text else _last_preview_text(turn)
            post = await self._posts.post_for(turn, text)
            parts, restored = await self._parts_to_send(turn, post, has_text)
            refusal = await self._send(turn, post, parts, has_text, restored=restored)
        self._feed.drafts.pop(turn.id, None)
        settled_with_last_part = parts and parts[-1].body is not None and not refusal
        if not settled_with_last_part:
            async with self._lease.write():
                await self._store.turns.settle(turn, "failed" if refusal else "done")
                if refusal:
                    await self._report(turn, refusal)

    async def _keep_shown_text(self, turn: Turn) -> Turn:
        """What the room saw of a stopped reply stays, and later speakers know that it stopped."""
        shown = replace(turn, text=self._previews.shown_of(turn))
        if not shown.text:
            return turn
        async with self._lease.write():
            if not await self._store.turns.keep_stopped_text(shown):
                return turn
            await self._store.history.add_turn(replace(shown, text=_last_preview_text(shown)))
        return shown

    async def _has_text(self, turn: Turn) -> bool:
        """A failure is not posted if an earlier one in its discussion had the same cause."""
        if turn.state != "failed":
            return turn.state == "written"
        return not any(
            other.state == "failed"
            and other.kind == "reply"
            and other.position < turn.position
            and failure_cause(other) == failure_cause(turn)
            for other in await self._store.turns.of(turn.task)
        )

    async def _parts_to_send(
        self, turn: Turn, post: Post, has_text: bool
    ) -> tuple[list[StoredPart], bool]:
        """Return the turn's parts, and whether an earlier attempt rendered and stored them.

        A turn is rendered once. Its first part takes over the message that shows its preview or
        its earlier text, and any further messages of that earlier text are removed.
        """
        stored = await self._store.parts.of(turn)
        if any(part.body or part.state in ("posted", "failed") for part in stored):
            return stored, True
        if len(stored) > 1:
            outdated = [part.platform_id for part in stored[1:] if part.platform_id]
            await remove_messages(self._adapter, turn.reply_room, outdated)
            async with self._lease.write():
                await self._store.parts.keep_first(turn)
        bodies = self._render(post) if has_text or stored else []
        if not has_text:
            del bodies[1:]
        if turn.kind == "reply" and turn.state != "stopped":
            bodies += [Part("", file_id=file.id) for file in await self._store.files.of(turn.id)]
        parts = [StoredPart(number, body=body) for number, body in enumerate(bodies)]
        if stored:
            parts[0] = replace(stored[0], body=bodies[0])
        return parts, False

    async def _send(
        self, turn: Turn, post: Post, parts: list[StoredPart], has_text: bool, *, restored: bool
    ) -> Refused | None:
        """Return the refusal of any part. Without one, the last part's write settles the turn."""
        refusal = None
        unsaved = [] if restored else parts[1:]
        text_parts = sum(not (part.body and part.body.file_id) for part in parts)
        for part in parts:
            if part.body is None:  # it was posted, or refused, before a restart
                continue
            file = await self._store.files.get(part.body.file_id) if part.body.file_id else None
            last = part is parts[-1]
            numbered = replace(
                post,
                key=f"{turn.id}-{part.number}",
                part=part.body,
                markdown="" if file else post.markdown,
                index=0 if file else part.number,
                count=1 if file else text_parts,
                buttons=turn.buttons if last else (),
                file=file,
            )
            create = file is not None if part.body.file_id else has_text
            delivery = Delivery(self._lease, self._adapter, self._listeners, turn, part, numbered)
            resumed = restored and part.state == "posting"
            try:
                await delivery.send(
                    unsaved, create=create, last=last and refusal is None, resumed=resumed
                )
            except Refused as error:
                refusal = Refused(f"its file {file.name} was refused: {error}") if file else error
                await delivery.record(replace(delivery.part, state="failed"), unsaved)
            unsaved = []
        return refusal

    def _render(self, post: Post) -> list[Part]:
        try:
            parts = self._adapter.render(post.markdown, post.room, post.persona, post.people)
        except Exception:
            log.exception("A reply could not be rendered, so it goes as a file")
            return [Part("The reply is in the file.", file=post.markdown)]
        return parts or [Part("…")]

    async def _report(self, turn: Turn, refusal: Refused) -> None:
        """Tell the room once for each discussion and cause.

        A refused notice is only logged, because a notice about it would be refused in turn.
        """
        self._listeners.emit(ErrorOccurred(self._adapter.platform))
        cause = turn.task, str(refusal)
        if cause in self._reported:
            return
        self._store.db.after_commit(lambda: self._reported.add(cause))
        log.error("The platform refused a post: %s", refusal)
        if turn.kind == "reply" and turn.state in ("written", "passed"):
            notice = f"The reply of {turn.agent} could not be posted: {refusal}"
            await self._feed.notice(await self._posts.task_of(turn), notice)


def _last_preview_text(turn: Turn) -> str:
    """Return what a preview is left showing when its turn has no text to post."""
    if turn.state == "failed":
        return turn.text
    if turn.state == "stopped":
        return f"{turn.text}\n\n(stopped)".lstrip()
    return "(nothing to add)"
