"""Receives what adapters bring. A message and its task are stored in one transaction."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from panelist.core.adapter import Adapter, Receipt
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.inbox.actions import MessageActions
from panelist.core.inbox.addressing import Address, address, address_text, words_by_author
from panelist.core.inbox.commands import CommandRunner
from panelist.core.inbox.commands.parsing import misspelt_command, typed_command, typed_mode
from panelist.core.inbox.commands.runner import Invocation
from panelist.core.inbox.edits import Edits
from panelist.core.inbox.enqueue import TaskQueue
from panelist.core.inbox.gate import explain, why_barred
from panelist.core.inbox.recording import Recorder
from panelist.core.inbox.reposts import UNMATCHED, Reposts
from panelist.core.inbox.triggers import Triggers, triggers_for
from panelist.core.inbox.whispers import Whispers
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.clock import DAY, SECOND, now
from panelist.core.support.errors import StoreError
from panelist.core.team import Team
from panelist.core.team.access import Refusal
from panelist.core.team.mentions import Mentions, read_mentions

log = logging.getLogger(__name__)

LONGEST_MESSAGE = 2_000_000
"""In characters. No chat platform allows as many, but a program may send them."""
_HOLD_SECONDS = 10


class Receiver:
    """Implements `adapter.Inbox`, where each method is described."""

    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        adapters: Mapping[str, Adapter],
        wake: Wake,
        background: BackgroundCalls,
        holds: CatchUpHolds,
        listeners: Listeners,
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._adapters = adapters
        self._wake = wake
        self._holds = holds
        self._listeners = listeners
        self.queue = TaskQueue(store, adapters, wake, background)
        self.commands = CommandRunner(store, rosters, adapters, self.queue, wake, background)
        self.triggers = Triggers(store, rosters, adapters, self.queue, wake)
        self._whispers = Whispers(store, adapters, background)
        self._recorder = Recorder(store, self.queue, self._whispers)
        self._reposts = Reposts(store)
        self._edits = Edits(store, rosters, self._recorder, self._reposts, self.triggers, wake)
        self._actions = MessageActions(store, rosters, adapters, self.queue, self._whispers, wake)
        self._first_starts: dict[str, int] = {}

    async def start(self, platform: str) -> None:
        """Record when the platform was first served. No older message is ever answered."""
        self._first_starts[platform] = await self._store.key_values.first_start(platform)

    async def receive(
        self, message: Message, *, live: bool = True, addressed: Sequence[str] | None = None
    ) -> Receipt:
        """`addressed` overrides the mentions. If it is empty, the whole team is addressed."""
        try:
            if message.reposted and self.admits(message.room):
                resolved = await self._reposts.resolve(message)
                if resolved is None:
                    return Receipt("duplicate")
                message = resolved
            receipt = await self._receive(message, live, addressed)
        except StoreError:
            self._listeners.emit(ErrorOccurred("store"))
            raise
        if not self._adapters[message.room.platform].local:
            self._reposts.note(message, receipt)
        return receipt

    async def _receive(
        self, message: Message, live: bool, addressed: Sequence[str] | None
    ) -> Receipt:
        room, author = message.room, message.author
        if len(message.text) > LONGEST_MESSAGE:
            reason = f"A message has at most {LONGEST_MESSAGE:,} characters. Send it as a file."
            self._whispers.send(room, author, CommandReply(reason, failed=True), message.id)
            return Receipt("refused", reason=reason)
        team = await self.team_in(room)
        words = words_by_author(message)
        mentions = read_mentions(words, team)
        may_command = not author.bot and addressed is None
        line = typed_command(words, team, direct=message.direct) if may_command else None
        if refusal := self._why_barred(room, author):
            asked = mentions.anyone or message.direct
            if live and (line or (asked and self.admits(room))):
                self._whispers.send(room, author, self._refuse(refusal, author), message.id)
            return Receipt("refused", reason=str(refusal))

        to, triggers, invocation = None, [], None
        if not live and message.sent_at < self._oldest_answered(room.platform):
            to = Address(ignored="it was sent before the catch-up limit")
        elif addressed is not None:
            to = Address(tuple(addressed))
        elif triggers := triggers_for(message, team, asks=bool(line or mentions.anyone)):
            to = Address(ignored="it was an event for a trigger")
        elif line:
            # Preparing a command may download a file, which a second delivery should not repeat.
            if await self._is_repeat(message, live):
                return Receipt("duplicate")
            invocation = await self.commands.prepare_typed(message, line)
        elif may_command and (hint := misspelt_command(words, team, direct=message.direct)):
            to = Address.refused(hint)

        async with self._store.db.transaction(room.top.key, durable=live):
            if await self._is_repeat(message, live):
                return Receipt("duplicate")
            public = not self._adapters[room.platform].is_private_thread(room)
            state = await self._store.rooms.ensure(room, message.thread_started_at, public=public)
            if invocation:
                await self._recorder.record_command(message, state, live)
                await self._run_typed_command(message, invocation)
                return Receipt("command")
            to = to or await self._address(message, mentions, team, state, live)
            receipt = await self._recorder.record(message, state, team, to, live)
            if triggers:
                return await self.triggers.receive_message(triggers, message)
            return receipt

    async def _is_repeat(self, message: Message, live: bool) -> bool:
        """Whether the message was stored before, or has been erased since it was sent."""
        known = await self._store.history.get(message.room, message.id)
        if known and known.kind != "context":
            return True
        return not live and await self._store.erasure.covers(message)

    async def _address(
        self, message: Message, mentions: Mentions, team: Team, state: RoomState, live: bool
    ) -> Address:
        words = words_by_author(message)
        if not message.author.bot and (mode := typed_mode(words, team, direct=message.direct)):
            to = address_text(words, team, state)
            return replace(to, options={**to.options, "mode": mode})
        removed = self._rosters.removed_from(message.room)
        to = await address(self._store, message, mentions, team, state, removed)
        if to.options.get("listening") and not live:
            return Address(ignored="it was sent while the app was away")
        if to.ignored and message.reposted and message.author.bot and mentions.anyone:
            # Its author is unknown, so only the room can be told. Once in a row is enough.
            if live and state.ignored != UNMATCHED:
                await self.announce(message.room, CommandReply(UNMATCHED))
            return replace(to, ignored=UNMATCHED)
        return to

    async def _run_typed_command(self, message: Message, invocation: Invocation) -> None:
        reply = await self.commands.run(invocation)
        if reply.public:
            await self.announce(message.room, reply)
        else:
            self._whispers.send(message.room, message.author, reply, message.id)

    async def announce(self, room: Room, reply: CommandReply) -> None:
        """Store a command's public reply as a notice, which the outbox then posts."""
        async with self._store.db.transaction(room.top.key, durable=True):
            await self._store.rooms.ensure(room)
            await add_notice(self._store, room, reply.text, buttons=reply.buttons)
            await self._wake(room)

    async def changed(self, message: Message) -> None:
        room = message.room
        admitted = not self._why_barred(room, message.author)
        line = await self._edits.mended_command(message) if admitted else None
        invocation = await self.commands.prepare_typed(message, line) if line else None
        if invocation is None:
            await self._edits.change(message, admitted=admitted)
            return
        async with self._store.db.transaction(room.top.key, durable=True):
            if await self._edits.mended_command(message):
                # Agents never see a command, and a further edit must not run it again.
                await self._edits.delete(room, message.id)
                await self._run_typed_command(message, invocation)

    async def deleted(self, room: Room, message_id: str) -> None:
        await self._edits.delete(room, message_id)

    async def command(
        self, room: Room, person: Person, line: str, fields: Mapping[str, str] | None = None
    ) -> CommandReply:
        if refusal := self._why_barred(room, person):
            return self._refuse(refusal, person)
        try:
            return await self.commands.run(await self.commands.prepare(room, person, line, fields))
        except StoreError as error:
            return self._store_failed(error)

    async def ask_about(self, message: Message, person: Person, question: str) -> CommandReply:
        if refusal := self._why_barred(message.room, person):
            return self._refuse(refusal, person)
        try:
            return await self._actions.ask_about(message, person, question)
        except StoreError as error:
            return self._store_failed(error)

    async def stop_by_reaction(self, room: Room, person: Person, message_id: str) -> None:
        if not person.bot and not self._why_barred(room, person):
            await self._actions.stop(room, person, await self._reposts.stored_id(room, message_id))

    async def retry_by_reaction(self, room: Room, person: Person, message_id: str) -> None:
        if not person.bot and not self._why_barred(room, person):
            await self._actions.retry(room, person, message_id)

    async def team_in(self, room: Room) -> Team:
        return await self._rosters.team_in(room)

    def admits(self, room: Room) -> bool:
        # An adapter may ask while it is opening, before the engine lists it.
        adapter = self._adapters.get(room.platform)
        parents = adapter.parents_of(room) if adapter else ()
        return self._rosters.team.access.bars_room(room, parents) is None

    @asynccontextmanager
    async def catching_up(self, platform: str) -> AsyncIterator[int]:
        """Each catch-up reads every message that is young enough to answer, and `receive` drops
        those that it has. A stored cursor would not do: a live event could move it past a gap."""
        caught_up = self.hold(platform)
        try:
            yield self._oldest_answered(platform)
        finally:
            caught_up.set()

    def hold(self, platform: str, seconds: float = _HOLD_SECONDS) -> asyncio.Event:
        """Keep new discussions from starting until the event is set, or for that long."""
        return self._holds.hold(platform, seconds)

    async def recent_rooms(self, platform: str) -> list[Room]:
        return await self._store.rooms.recent(platform, now() - 7 * DAY)

    async def recall(self, key: str) -> str | None:
        return await self._store.key_values.get(key)

    async def remember(self, key: str, value: str) -> None:
        await self._store.key_values.set(key, value)

    def _oldest_answered(self, platform: str) -> int:
        age = int(self._rosters.team.limits.catch_up_minutes * 60 * SECOND)
        return max(self._first_starts.get(platform, 0), now() - age)

    def _why_barred(self, room: Room, person: Person) -> Refusal | None:
        return why_barred(self._adapters[room.platform], self._rosters.team.access, room, person)

    def _refuse(self, refusal: Refusal, person: Person) -> CommandReply:
        return CommandReply(explain(refusal, self._rosters.team.access, person), failed=True)

    def _store_failed(self, error: StoreError) -> CommandReply:
        log.error("A command failed: %s", error)
        self._listeners.emit(ErrorOccurred("store"))
        return CommandReply("The database failed, so nothing changed. Try again.", failed=True)
