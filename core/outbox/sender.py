"""Posts a room's turns in order, and previews the one being written. The loop never waits here."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from panelist.core.adapter import Refused, RetryLater
from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.events import ErrorOccurred
from panelist.core.outbox.delivery import CALL_SECONDS, Delivery
from panelist.core.runtime.lease import Claim
from panelist.core.store.parts import StoredPart
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.support.clock import now
from panelist.core.support.concurrency import wait
from panelist.core.support.errors import describe_error
from panelist.core.team import fold

log = logging.getLogger(__name__)

# A reply that is complete within this time is posted whole, in one call.
_FIRST_PREVIEW_SECONDS = 0.3
_PEOPLE_WITHIN = 200


@dataclass(slots=True)
class _Preview:
    turn: str
    due: float
    part: StoredPart | None = None
    post: Post | None = None
    over: bool = False


class Sender:
    def __init__(
        self,
        claim: Claim,
        on_progress: Callable[[], None],
        resume_consult: Callable[[Turn], object],
    ) -> None:
        self._resume_consult = resume_consult
        self._claim = claim
        self._adapter = claim.adapter
        self._on_progress = on_progress
        self._preview = _Preview("", 0)
        self._reported: set[tuple[str, str]] = set()
        self._looked = asyncio.Event()
        self._looked.set()
        self._unsettled: set[str] = set()
        self._task: Task | None = None
        self.posting = False
        """Whether a message may be on its way to the platform."""

    def done_with(self, task_id: str | None = None) -> bool:
        """Whether everything stored so far, for one task or at all, has been posted."""
        if self._looked.is_set():
            return False
        return task_id not in self._unsettled if task_id else not self._unsettled

    async def run(self) -> None:
        while True:
            changed = self._claim.outbox.watch()
            pending = await self._claim.store.turns.pending(self._claim.room)
            for turn in [t for t in pending if t.kind == "consult" and t.state == "planned"]:
                self._resume_consult(turn)  # in case it is left from before a restart
                pending.remove(turn)
            self._looked, self._unsettled = changed, {turn.task for turn in pending}
            self._on_progress()
            writing = next((turn for turn in pending if turn.state == "planned"), None)
            # A notice, such as a request for approval, cannot wait for the turn it is about.
            ready = [
                turn
                for turn in pending
                if writing is None or turn.position < writing.position or turn.kind != "reply"
            ]
            self.posting = bool(ready)
            for turn in ready:
                await self._deliver(turn)
            if not ready:
                await (self._follow(writing, changed) if writing else changed.wait())

    async def _deliver(self, turn: Turn) -> None:
        claim = self._claim
        stored = await claim.store.parts.of(turn) if turn.kind != "consult" else []
        speaks = turn.kind != "consult" and turn.state in ("written", "failed")
        settled, refusal = False, None
        if speaks or stored:
            post = await self._post_for(turn, turn.text if speaks else self._cut_off(turn))
            settled, refusal = await self._send_parts(turn, post, stored, speaks=speaks)
        claim.drafts.pop(turn.id, None)
        if not settled:
            async with claim.write():
                await claim.store.turns.settle(turn, "failed" if refusal else "done")
                if refusal:
                    await self._report(turn, refusal)

    async def _send_parts(
        self, turn: Turn, post: Post, parts: list[StoredPart], *, speaks: bool
    ) -> tuple[bool, Refused | None]:
        """Whether the last part's write has settled the turn, and the refusal of any part."""
        unsaved: list[StoredPart] = []
        if all(part.body is None and part.state in ("pending", "posting") for part in parts):
            first, *rest = self._render(post)
            unsaved = [StoredPart(n, body=body) for n, body in enumerate(rest, 1) if speaks]
            parts = [replace(parts[0] if parts else StoredPart(0), body=first), *unsaved]
        refusal = None
        for part in parts:
            if part.body is None:
                continue
            last = part is parts[-1]
            one = replace(
                post,
                key=f"{turn.id}-{part.number}",
                part=part.body,
                index=part.number,
                count=len(parts),
                buttons=turn.buttons if last else (),
            )
            delivery = Delivery(self._claim, turn, part, one)
            try:
                await delivery.send(unsaved, create=speaks, last=last and refusal is None)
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

    def _cut_off(self, turn: Turn) -> str:
        """What a preview is left showing when its turn ends without a reply."""
        if turn.state != "stopped":
            return "(nothing to add)"
        shown = self._preview.post if self._preview.turn == turn.id else None
        return f"{shown.markdown}\n\n(stopped)" if shown else "(stopped)"

    async def _report(self, turn: Turn, refusal: Refused) -> None:
        """Once for each discussion and cause, and never about a notice, which would loop."""
        self._claim.services.emit(ErrorOccurred(self._adapter.platform))
        if (turn.task, str(refusal)) in self._reported:
            return
        self._reported.add((turn.task, str(refusal)))
        log.error("The platform refused a post: %s", refusal)
        if turn.kind == "reply" and turn.state == "written":
            notice = f"The reply of {turn.agent} could not be posted: {refusal}"
            await self._claim.notice(await self._task_of(turn), notice)

    async def _follow(self, turn: Turn, changed: asyncio.Event) -> None:
        """Preview a turn until something changes."""
        interval = self._adapter.preview_interval
        if interval is None or not self._claim.services.rosters.team.stream:
            await changed.wait()
            return
        interval = max(interval, 0.02)
        tick = min(interval, _FIRST_PREVIEW_SECONDS)
        if self._preview.turn != turn.id:
            self._preview = _Preview(turn.id, time.monotonic() + tick)
        preview = self._preview
        while not await wait(changed, None if preview.over else preview.due - time.monotonic()):
            draft = self._claim.drafts.get(turn.id)
            started = bool(preview.part and preview.part.platform_id)
            text = draft() if draft else ""
            fresh = text and not (preview.post and preview.post.markdown == text)
            showing = fresh and self._adapter.can_preview(turn.reply_room, started)
            if showing:
                self.posting = not started
                await self._show(turn, preview, text)
                self.posting = False
            preview.due = time.monotonic() + (interval if showing else tick)

    async def _show(self, turn: Turn, preview: _Preview, text: str) -> None:
        if preview.part is None and await self._claim.store.parts.of(turn):
            preview.over = True  # left by a crash: the final text will replace it
            return
        post = replace(preview.post or await self._post_for(turn, "@"), markdown=text)
        part = preview.part or StoredPart(0)
        delivery = Delivery(self._claim, turn, part, post)
        if not part.platform_id:
            await delivery.record(part := replace(part, state="posting", since=now()))
        try:
            async with asyncio.timeout(CALL_SECONDS):
                shown = await self._adapter.preview(post, part.platform_id or None)
        except Exception as error:
            log.info("A preview failed: %s", describe_error(error))
            preview.over = not isinstance(error, RetryLater)
            if isinstance(error, RetryLater):
                self._claim.services.emit(ErrorOccurred(self._adapter.platform, error.rate_limited))
            if isinstance(error, RetryLater | Refused) and not part.platform_id:
                await delivery.record(replace(part, state="pending"))
        else:
            preview.post = post
            if shown != part.platform_id:
                delivery.part = replace(part, platform_id=shown)
                await delivery.record(delivery.part)
        preview.part = delivery.part

    async def _post_for(self, turn: Turn, text: str) -> Post:
        speaks = turn.kind == "reply" and turn.state != "failed"
        task = await self._task_of(turn)
        return Post(
            turn.reply_room,
            f"{turn.id}-0",
            await self._persona(turn) if speaks else None,
            Part(""),
            text,
            asker=task.author if task else "",
            people=await self._people(turn) if speaks and "@" in text else {},
        )

    async def _task_of(self, turn: Turn) -> Task | None:
        if turn.task and not (self._task and self._task.id == turn.task):
            self._task = await self._claim.store.tasks.get(turn.task)
        return self._task if turn.task else None

    async def _persona(self, turn: Turn) -> Persona:
        team = await self._claim.services.rosters.team_in(turn.room)
        agent = team.find(turn.agent) or (team.manager if turn.agent == team.manager.name else None)
        return agent.persona if agent else Persona(turn.agent, turn.agent, "💬")

    async def _people(self, turn: Turn) -> dict[str, str]:
        """Those in the conversation whose name fits nobody else, person or agent."""
        store = self._claim.store
        team = await self._claim.services.rosters.team_in(turn.room)
        state = await store.rooms.get(turn.room)
        entries = await store.history.latest(state, _PEOPLE_WITHIN, hears=turn.reply_room)
        people = {(entry.name, entry.author) for entry in entries if not entry.by_agent}
        names = [fold(name) for name, _ in people]
        return {
            name: author
            for name, author in people
            if name and names.count(fold(name)) == 1 and not team.find(name)
        }
