"""Receives what adapters bring. A message and its task are stored in one transaction."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from panelist.core.adapter import Adapter, Receipt
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.inbox.addressing import Address, address
from panelist.core.inbox.commands import CommandRunner, typed_command
from panelist.core.inbox.enqueue import Overloaded, TaskQueue, TaskRequest
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake, stop_tasks
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.clock import DAY, SECOND, now
from panelist.core.support.errors import StoreError
from panelist.core.support.secrets import storable
from panelist.core.team import Team
from panelist.core.team.mentions import read_mentions

log = logging.getLogger(__name__)

_UNADDRESSED_HISTORY = 50
"""How many messages are kept of a channel in which no agent was ever addressed."""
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
        self._background = background
        self._holds = holds
        self._listeners = listeners
        self._queue = TaskQueue(store, adapters, wake, background)
        self._commands = CommandRunner(store, rosters, adapters, self._queue, wake, background)
        self._first_starts: dict[str, int] = {}

    async def start(self, platform: str) -> None:
        """Record when the platform was first served. No older message is ever answered."""
        self._first_starts[platform] = await self._store.key_values.first_start(platform)

    async def receive(
        self, message: Message, *, live: bool = True, addressed: Sequence[str] | None = None
    ) -> Receipt:
        """`addressed` overrides the mentions. If it is empty, the whole team is addressed."""
        room, author = message.room, message.author
        team = await self.team_in(room)
        words = message.text if message.typed is None else message.typed
        mentions = read_mentions(words, team)
        line = None if author.bot or addressed is not None else typed_command(words, team)
        if barred := self._why_barred(room, author):
            asked = mentions.agents or mentions.app or message.direct
            if live and not author.bot and (line or (asked and self.admits(room))):
                self._whisper(message, CommandReply(f"The team cannot answer: {barred}."))
            return Receipt("refused", reason=barred)
        stale = not live and message.sent_at < self._oldest_answered(room.platform)
        try:
            async with self._store.db.transaction(room.top.key, durable=live):
                known = await self._store.history.get(room, message.id)
                if known and known.kind != "context":
                    return Receipt("duplicate")
                if not live and await self._store.erasure.covers(message):
                    return Receipt("duplicate")
                state = await self._store.rooms.ensure(room, message.thread_started_at)
                if line and not stale:
                    return await self._run_typed_command(message, state, line, live)
                if stale:
                    to = Address(ignored="it was sent before the catch-up limit")
                elif addressed is not None:
                    to = Address(tuple(addressed))
                else:
                    to = await address(self._store, message, mentions, team, state)
                return await self._accept(message, state, team, to, live)
        except StoreError:
            self._listeners.emit(ErrorOccurred("store"))
            raise

    async def _run_typed_command(
        self, message: Message, state: RoomState, line: str, live: bool
    ) -> Receipt:
        position = _position_for(message, state, live)
        await self._store.history.add(message, "command", position)
        await self._update_room(message, state, position, state.ignored, addressed=False)
        reply = await self._commands.run(message.room, message.author, line, None)
        if reply.public:
            await add_notice(self._store, message.room, reply.text, buttons=reply.buttons)
            await self._wake(message.room)
        else:
            self._whisper(message, reply)
        return Receipt("command")

    async def _accept(
        self, message: Message, state: RoomState, team: Team, to: Address, live: bool
    ) -> Receipt:
        """Add the message to the history, and start its task if it is one."""
        position = _position_for(message, state, live)
        await self._store.history.add(message, "person", position)
        task = None
        if not to.ignored:
            try:
                task = await self._queue.enqueue(_request_for(message, to), team)
            except Overloaded as refusal:
                to = Address(ignored=str(refusal), hint=str(refusal))
        await self._update_room(message, state, position, to.ignored, addressed=task is not None)
        if to.hint and not message.author.bot:
            self._whisper(message, CommandReply(to.hint))
        if task:
            return Receipt("task", task.id)
        if not state.addressed:
            await self._store.history.prune(message.room, _UNADDRESSED_HISTORY)
        return Receipt("refused" if to.hint else "history", reason=to.ignored)

    async def _update_room(
        self, message: Message, state: RoomState, position: int, ignored: str, *, addressed: bool
    ) -> None:
        await self._store.rooms.heard(
            message.room,
            max(position, state.position),
            max(message.sent_at, state.latest_sent),
            ignored,
            addressed=addressed and not state.addressed,
        )

    async def edited(self, room: Room, message_id: str, text: str) -> None:
        store, text = self._store, storable(text)
        entry = await store.history.get(room, message_id)
        if entry and entry.kind in ("person", "context") and entry.text != text:
            async with store.db.transaction(room.top.key, durable=True):
                await store.history.set_text(room, message_id, text)
                await store.rooms.drop_summaries(room.top.key, entry.position)

    async def deleted(self, room: Room, message_id: str) -> None:
        store = self._store
        async with store.db.transaction(room.top.key, durable=True):
            turn = await store.turns.behind(room, message_id)
            # A preview that someone deleted is posted anew, so it stays in the history.
            gone = turn.id if turn and turn.delivery != "pending" else message_id
            if entry := await store.history.get(room, gone):
                await store.history.drop(room, gone)
                await store.rooms.drop_summaries(room.top.key, entry.position)
                tasks = await store.tasks.open_in(room)
                await stop_tasks(
                    store, self._wake, [task for task in tasks if task.message == gone]
                )

    async def command(
        self, room: Room, person: Person, line: str, fields: Mapping[str, str] | None = None
    ) -> CommandReply:
        if barred := self._why_barred(room, person):
            return CommandReply(f"The team cannot answer: {barred}.", failed=True)
        try:
            return await self._commands.run(room, person, line, fields)
        except StoreError as error:
            log.error("A command failed: %s", error)
            self._listeners.emit(ErrorOccurred("store"))
            return CommandReply("The database failed, so nothing changed. Try again.", failed=True)

    async def stop_by_reaction(self, room: Room, person: Person, message_id: str) -> None:
        if self._why_barred(room, person) or person.bot:
            return
        store = self._store
        async with store.db.transaction(room.top.key, durable=True):
            turn = await store.turns.behind(room, message_id)
            marked = [
                task
                for task in await store.tasks.open_in(room)
                if not task.stopped
                and (task.message == message_id or (turn and turn.task == task.id))
            ]
            await stop_tasks(store, self._wake, marked)
            for task in marked:
                await add_notice(self._store, task.room, f"Stopped by {person.name}.", task)

    async def team_in(self, room: Room) -> Team:
        return await self._rosters.team_in(room)

    def admits(self, room: Room) -> bool:
        return self._rosters.team.access.bars_room(room) is None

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

    def _why_barred(self, room: Room, person: Person) -> str | None:
        adapter = self._adapters[room.platform]
        if adapter.local:
            return None
        access = self._rosters.team.access
        if not access.direct_messages and adapter.is_direct(room):
            return "direct messages are off (access.direct_messages)"
        refusal = access.bars_room(room) or access.bars_person(person)
        return str(refusal) if refusal else None

    def _whisper(self, message: Message, reply: CommandReply) -> None:
        adapter = self._adapters[message.room.platform]
        tell = partial(adapter.whisper, message.room, message.author, reply, message.id)
        self._store.db.after_commit(lambda: self._background.send(message.author.id, tell, tries=5))


def _position_for(message: Message, state: RoomState, live: bool) -> int:
    """Return the message's place in the history.

    The history is in order of arrival, so the platform's clock need not agree with ours. Only a
    missed message is placed by its own time, which may be before later messages or a reset.
    """
    missed = not live and message.sent_at < max(state.latest_sent, state.floor)
    return message.sent_at if missed else max(message.sent_at, state.position + 1)


def _request_for(message: Message, to: Address) -> TaskRequest:
    return TaskRequest(
        origin="message",
        room=message.room,
        author=message.author,
        message_id=message.id,
        direct=message.direct,
        agents=to.agents,
        options={**message.options, **to.options},
        sent_at=message.sent_at,
    )
