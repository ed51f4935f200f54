"""Gets one part onto the platform exactly once.

The intent is stored before the attempt. An attempt whose outcome is unknown, after an error or
a crash, is looked for on the platform before there is another.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from panelist.core.adapter import Adapter, Gone, Refused, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Post
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.runtime.background import platform_retrying
from panelist.core.runtime.lease import RoomLease
from panelist.core.store.parts import StoredPart
from panelist.core.store.rooms import Fenced
from panelist.core.store.turns import Turn
from panelist.core.support.clock import now
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import StoreError, describe_error

log = logging.getLogger(__name__)

CALL_SECONDS = 60
_LOOKS = 3
# These take about ten minutes. A message that always fails must not block its room for ever,
# although an outage may.
_MOST_ATTEMPTS = 25
_SUCCESSOR_SECONDS = 60


class Erased(Exception):
    """The turn was erased while it waited to be posted."""


class Delivery:
    def __init__(
        self,
        lease: RoomLease,
        adapter: Adapter,
        listeners: Listeners,
        turn: Turn,
        part: StoredPart,
        post: Post,
    ) -> None:
        self._lease = lease
        self._adapter = adapter
        self._listeners = listeners
        self._turn = turn
        self._post = post
        self.part = part
        self._attempted = False
        self._in_doubt = part.state == "posting" and not part.platform_id

    async def send(
        self, later: Sequence[StoredPart], *, create: bool, last: bool, resumed: bool
    ) -> None:
        """Post the part, or finish its preview. Raise `Refused` if it can never be posted.

        `later` parts are stored with the first write. Without `create`, only a message that
        already exists is finished. With `last`, the turn is settled in the final write. A
        `resumed` delivery takes over from one that was cut off, which may have left copies.
        """
        errors = attempts = 0
        doubted = resumed
        while True:
            try:
                if self._in_doubt:
                    doubted = True
                    await self._search_for_earlier_attempt()
                if attempts >= _MOST_ATTEMPTS:
                    attempts = 0
                    await self._find()  # if this fails too, it is an outage, not this message
                    raise Refused("the platform kept failing on this message")
                attempts += 1
                if self.part.platform_id or create:
                    await self._attempt(later)
                break
            except (StoreError, Fenced, Refused, Erased):
                raise
            except Gone:
                await remove_messages(self._adapter, self._post.room, [self.part.platform_id])
                self.part = replace(self.part, platform_id="", since=0)
            except RetryLater as pause:
                attempts = 0
                self._listeners.emit(ErrorOccurred(self._adapter.platform, pause.rate_limited))
                await asyncio.sleep(
                    pause.seconds if pause.rate_limited else max(pause.seconds, backoff(errors))
                )
                if not pause.rate_limited:
                    errors += 1
            except Exception as error:
                log.warning("A post's outcome is unknown: %s", describe_error(error))
                self._listeners.emit(ErrorOccurred(self._adapter.platform))
                await asyncio.sleep(backoff(errors))
                errors += 1
        if doubted and self.part.platform_id:
            # The part counts as posted only afterwards, so a restart looks for the copies again.
            await self.record(self.part)
            await self._remove_copies()
        posted = replace(self.part, state="posted")
        await self.record(posted, () if self._attempted else later, settle=last)

    async def record(
        self, part: StoredPart, later: Sequence[StoredPart] = (), *, settle: bool = False
    ) -> None:
        lease = self._lease
        try:
            async with lease.write(durable=part.state == "posting"):
                for each in (part, *later):
                    await lease.store.parts.save(self._turn, each)
                if settle:
                    await lease.store.turns.settle(self._turn, "done")
        except Fenced:
            await self.withdraw()
            raise
        self.part = part

    async def withdraw(self) -> None:
        """Remove our post after losing the room, unless the new runner has adopted that post."""
        mine = self.part.platform_id
        for _ in range(_SUCCESSOR_SECONDS * 2 if mine else 0):
            stored = await self._lease.store.parts.of(self._turn)
            theirs = next((part for part in stored if part.number == self.part.number), None)
            if theirs and theirs.state == "posted":
                if theirs.platform_id != mine:
                    await remove_messages(self._adapter, self._post.room, [mine])
                return
            await asyncio.sleep(0.5)

    async def _attempt(self, later: Sequence[StoredPart]) -> None:
        if self._turn.text and await self._lease.store.turns.is_emptied(self._turn):
            raise Erased
        await self.record(
            replace(self.part, state="posting", since=self.part.since or now()), later
        )
        self._attempted = True
        async with asyncio.timeout(CALL_SECONDS):
            if self.part.platform_id:
                await self._adapter.finish(self._post, self.part.platform_id)
                return
            self._in_doubt = True
            try:
                self.part = replace(self.part, platform_id=await self._adapter.post(self._post))
            except RetryLater:
                self._in_doubt = False
                raise
            self._in_doubt = False

    async def _search_for_earlier_attempt(self) -> None:
        """A new post may take a moment to be readable, so finding nothing once proves little."""
        for look in range(_LOOKS):
            await asyncio.sleep(self._adapter.settle if look else 0)
            try:
                found = await self._find()
            except Refused as error:
                log.warning("Posting again without a look, which may repeat a reply: %s", error)
                break
            if found:
                self.part = replace(self.part, platform_id=found[0])
                break
        self._in_doubt = False

    async def _remove_copies(self) -> None:
        """Remove the copies that earlier attempts left, including any that landed late."""
        await asyncio.sleep(self._adapter.settle)
        try:
            found: list[str] = await platform_retrying(tries=3)(self._find)
        except StoreError:
            raise
        except Exception as error:
            log.warning("A reply may show twice: %s", describe_error(error))
            return
        copies = [message_id for message_id in found if message_id != self.part.platform_id]
        await remove_messages(self._adapter, self._post.room, copies)

    async def _find(self) -> list[str]:
        known = await self._lease.store.parts.known(self._turn.room)
        async with asyncio.timeout(CALL_SECONDS):
            found = await self._adapter.find(self._post, self.part.since, known)
        return [message_id for message_id in found if message_id not in known]


async def remove_messages(adapter: Adapter, room: Room, message_ids: Sequence[str]) -> None:
    """Delete messages of ours. One that cannot be deleted in three tries is logged and left."""

    async def remove(message_id: str) -> None:
        async with asyncio.timeout(CALL_SECONDS):
            await adapter.remove(room, message_id)

    for message_id in message_ids:
        try:
            await platform_retrying(tries=3)(remove, message_id)
        except Exception as error:
            log.warning("A message of ours could not be removed: %s", describe_error(error))
