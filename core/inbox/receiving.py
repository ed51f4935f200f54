"""The inbox: stores what adapters bring, each message with its task in one transaction."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from panelist.core.adapter import Adapter, Receipt
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.events import ErrorOccurred, Listeners
from panelist.core.inbox.addressing import Address, address, overload
from panelist.core.inbox.commands import CommandRunner, typed_command
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake, stop_tasks
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task, new_id
from panelist.core.support.clock import DAY, SECOND, now
from panelist.core.support.errors import StoreError
from panelist.core.support.secrets import storable
from panelist.core.team import Team
from panelist.core.team.mentions import read_mentions

log = logging.getLogger(__name__)

UNADDRESSED_HISTORY = 50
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
        self._commands = CommandRunner(store, rosters, adapters, wake, background)
        self._first_starts: dict[str, int] = {}

    async def start(self, platform: str) -> None:
        """Note when the platform was first served: nothing older is ever answered."""
        self._first_starts[platform] = await self._store.facts.first_start(platform)

    async def receive(
        self, message: Message, *, live: bool = True, addressed: Sequence[str] | None = None
    ) -> Receipt:
        """`addressed` overrides the mentions; empty, it is the whole team."""
        room, author = message.room, message.author
        team = await self.team_in(room)
        words = message.text if message.typed is None else message.typed
        mentions = read_mentions(words, team)
        line = None if author.bot or addressed is not None else typed_command(words, team)
        if barred := self._barred(room, author):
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
                    return await self._obey(message, state, line, live)
                if stale:
                    to = Address(ignored="it was sent before the catch-up limit")
                elif addressed is not None:
                    to = Address(tuple(addressed))
                else:
                    to = await address(self._store, message, mentions, team, state)
                return await self._keep(message, state, team, to, live)
        except StoreError:
            self._listeners.emit(ErrorOccurred("store"))
            raise

    async def _obey(self, message: Message, state: RoomState, line: str, live: bool) -> Receipt:
        await self._add(message, state, "command", live, state.ignored, addressed=False)
        reply = await self._commands.run(message.room, message.author, line, None)
        if reply.public:
            await add_notice(self._store, message.room, reply.text, buttons=reply.buttons)
            await self._wake(message.room)
        else:
            self._whisper(message, reply)
        return Receipt("command")

    async def _keep(
        self, message: Message, state: RoomState, team: Team, to: Address, live: bool
    ) -> Receipt:
        room, store = message.room, self._store
        adapter = self._adapters[room.platform]
        if not to.ignored and not adapter.local:
            busy = await overload(store, team, room, message.author.id, message.sent_at)
            to = Address(ignored=busy, hint=busy) if busy else to
        await self._add(message, state, "person", live, to.ignored, addressed=not to.ignored)
        if to.hint and not message.author.bot:
            self._whisper(message, CommandReply(to.hint))
        if to.ignored:
            if not state.addressed:
                await store.history.prune(room, UNADDRESSED_HISTORY)
            return Receipt("refused" if to.hint else "history", reason=to.ignored)
        reply_room = room
        if not (room.thread or message.direct or adapter.local) and (
            (team.reply_in or adapter.reply_in) == "thread"
        ):
            reply_room = Room(room.platform, room.workspace, room.channel, message.id)
            await store.rooms.ensure(reply_room, seen=True)
        task = Task(
            new_id(), room, reply_room, message.id, message.author.id, message.author.bot,
            to.agents, {**message.options, **to.options}, sent_at=message.sent_at,
        )  # fmt: skip
        await store.tasks.add(task)
        await self._wake(room)
        sign = partial(adapter.activity, reply_room, message.id, None)
        store.db.after_commit(lambda: self._background.send(task.id, sign))
        return Receipt("task", task.id)

    async def _add(
        self,
        message: Message,
        state: RoomState,
        kind: str,
        live: bool,
        ignored: str,
        *,
        addressed: bool,
    ) -> None:
        """History is in the order of arrival, so that the platform's clock need not agree with
        ours. Only what was missed goes back to its own time: before later messages, or a reset."""
        missed = not live and message.sent_at < max(state.latest_sent, state.floor)
        position = message.sent_at if missed else max(message.sent_at, state.position + 1)
        await self._store.history.add(message, kind, position)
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
        if barred := self._barred(room, person):
            return CommandReply(f"The team cannot answer: {barred}.", failed=True)
        try:
            return await self._commands.run(room, person, line, fields)
        except StoreError as error:
            log.error("A command failed: %s", error)
            self._listeners.emit(ErrorOccurred("store"))
            return CommandReply("The database failed, so nothing changed. Try again.", failed=True)

    async def stop_by_reaction(self, room: Room, person: Person, message_id: str) -> None:
        if self._barred(room, person) or person.bot:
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
        """There is no cursor for a live event to push past a gap: each catch-up reads all that is
        young enough to answer, and the store drops what it has."""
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
        return await self._store.facts.get(key)

    async def remember(self, key: str, value: str) -> None:
        await self._store.facts.set(key, value)

    def _oldest_answered(self, platform: str) -> int:
        age = int(self._rosters.team.limits.catch_up_minutes * 60 * SECOND)
        return max(self._first_starts.get(platform, 0), now() - age)

    def _barred(self, room: Room, person: Person) -> str | None:
        adapter = self._adapters[room.platform]
        if adapter.local:
            return None
        access = self._rosters.team.access
        if not access.direct_messages and adapter.is_direct(room):
            return "direct messages are off (access.direct_messages)"
        return access.bars_room(room) or access.bars_person(person)

    def _whisper(self, message: Message, reply: CommandReply) -> None:
        adapter, errands = self._adapters[message.room.platform], self._background
        tell = partial(adapter.whisper, message.room, message.author, reply, message.id)
        self._store.db.after_commit(lambda: errands.send(message.author.id, tell, tries=5))


Intake = Receiver
