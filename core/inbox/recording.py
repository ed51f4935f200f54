"""Adds a message to its room's history, and starts its task if it is one."""

from dataclasses import replace

from panelist.core.adapter import Receipt
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Message, Person
from panelist.core.inbox.addressing import Address
from panelist.core.inbox.enqueue import Overloaded, TaskQueue, TaskRequest
from panelist.core.inbox.gate import explain
from panelist.core.inbox.listening import listen_mode
from panelist.core.inbox.whispers import Whispers
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.clock import now
from panelist.core.team import Team

_UNADDRESSED_HISTORY = 50
"""How many messages are kept of a channel in which no agent was ever addressed."""
_NAME_LOOKBACK = 50


class Recorder:
    """Call each method in a transaction on the message's channel."""

    def __init__(self, store: Store, queue: TaskQueue, whispers: Whispers) -> None:
        self._store = store
        self._queue = queue
        self._whispers = whispers

    async def record(
        self, message: Message, state: RoomState, team: Team, to: Address, live: bool
    ) -> Receipt:
        if live:
            await self._tell_if_following_ends(message, state, team)
        position = _position_for(message, state, live)
        await self._store.history.add(message, "person", position)
        receipt = await self._start_task(message, team, to)
        await self._update_room(message, state, position, receipt)
        if not receipt.task and not state.addressed:
            await self._store.history.prune(message.room, _UNADDRESSED_HISTORY)
        return receipt

    async def record_command(self, message: Message, state: RoomState, live: bool) -> None:
        """Store a message that agents never see, so that a second delivery is recognised."""
        position = _position_for(message, state, live)
        await self._store.history.add(message, "command", position)
        await self._update_room(message, state, position, Receipt("command", reason=state.ignored))

    async def answer_edit(
        self, message: Message, state: RoomState, team: Team, to: Address
    ) -> None:
        """Start a task for a message that is in the history already."""
        receipt = await self._start_task(replace(message, sent_at=now()), team, to)
        await self._update_room(message, state, state.position, receipt)

    async def _start_task(self, message: Message, team: Team, to: Address) -> Receipt:
        task_id = ""
        if not to.ignored:
            try:
                task_id = (await self._queue.enqueue(_request_for(message, to), team)).id
            except Overloaded as error:
                hint = explain(error.refusal, team.access, message.author)
                # Whoever did not address the agents is not waiting for an answer.
                to = Address(ignored=hint) if to.options.get("listening") else Address.refused(hint)
        if to.hint:
            self._whispers.send(message.room, message.author, CommandReply(to.hint), message.id)
        if task_id:
            return Receipt("task", task_id)
        return Receipt("refused" if to.hint else "history", reason=to.ignored)

    async def _update_room(
        self, message: Message, state: RoomState, position: int, receipt: Receipt
    ) -> None:
        await self._store.rooms.heard(
            message.room,
            max(position, state.position),
            max(message.sent_at, state.latest_sent),
            receipt.reason,
            addressed=bool(receipt.task) and not state.addressed,
        )

    async def _tell_if_following_ends(self, message: Message, state: RoomState, team: Team) -> None:
        """A second voice in a thread ends the answers without a mention. Tell the first person."""
        followed = message.room.thread and state.addressed and team.follow_threads
        if not followed or message.direct or listen_mode(state, team) == "all":
            return
        people, last_agent = await self._store.history.thread_voices(message.room)
        if not last_agent or len(people) != 1 or message.author.id in people:
            return
        recent = await self._store.history.latest(state, _NAME_LOOKBACK)
        theirs = [entry for entry in recent if entry.author in people and not entry.by_agent]
        if not theirs or not await self._asked_in_person(state, theirs[-1].author):
            return
        text = (
            f"{message.author.name} has joined this thread, so the agents no longer answer every "
            f"message in it. Mention one, as in `@{last_agent}`, to go on."
        )
        first = Person(theirs[-1].author, theirs[-1].name)
        self._whispers.send(message.room, first, CommandReply(text), theirs[-1].id)

    async def _asked_in_person(self, state: RoomState, author: str) -> bool:
        """Whether the thread's last discussion was this person's, and not a bot's or a timer's."""
        task = await self._store.tasks.last_in(state.room)
        return bool(
            task and task.author == author and not task.bot and "origin" not in task.options
        )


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
