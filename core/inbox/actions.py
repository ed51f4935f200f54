"""What people do to a message: a reaction on it, or "Ask the panel"."""

from collections.abc import Mapping

from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.inbox.addressing import address_text
from panelist.core.inbox.enqueue import Overloaded, TaskQueue, TaskRequest
from panelist.core.inbox.gate import access_problems, explain, may_control_room
from panelist.core.inbox.redoing import CannotRedo, redo
from panelist.core.inbox.whispers import Whispers
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake, stop_tasks
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.clock import SECOND, now
from panelist.core.support.secrets import storable

_DEFAULT_QUESTION = "What do you make of this message?"
_LONGEST_QUESTION = 4000


class MessageActions:
    """The caller has already checked that the person may use the team."""

    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        adapters: Mapping[str, Adapter],
        queue: TaskQueue,
        whispers: Whispers,
        wake: Wake,
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._adapters = adapters
        self._queue = queue
        self._whispers = whispers
        self._wake = wake

    async def stop(self, room: Room, person: Person, message_id: str) -> None:
        store = self._store
        any_task = may_control_room(
            self._adapters[room.platform], self._rosters.team.access, person
        )
        async with store.db.transaction(room.top.key, durable=True):
            turn = await store.turns.behind(room, message_id)
            marked = [
                task
                for task in await store.tasks.open_in(room)
                if not task.stopped
                and ((message_id and task.message == message_id) or (turn and turn.task == task.id))
            ]
            allowed = [task for task in marked if any_task or task.author == person.id]
            if marked and not allowed:
                reply = CommandReply("Only an admin can stop someone else's task.", failed=True)
                self._whispers.send(marked[0].reply_room, person, reply, message_id)
            await stop_tasks(store, self._wake, allowed)
            for task in allowed:
                await add_notice(store, task.room, f"Stopped by {person.name}.", task)

    async def retry(self, room: Room, person: Person, message_id: str) -> None:
        store = self._store
        async with store.db.transaction(room.top.key, durable=True):
            turn = await store.turns.behind(room, message_id)
            if turn is None or turn.kind == "notice":
                return
            team = await self._rosters.team_at(await store.rooms.get(turn.room))
            try:
                await redo(store, self._queue, team, person, turn, "retry")
                return
            except CannotRedo as error:
                text = str(error)
            except Overloaded as error:
                text = explain(error.refusal, team.access, person)
            self._whispers.send(
                turn.reply_room, person, CommandReply(text, failed=True), message_id
            )

    async def ask_about(self, message: Message, person: Person, question: str) -> CommandReply:
        room, store = message.room, self._store
        adapter = self._adapters[room.platform]
        team = await self._rosters.team_in(room)
        question = storable(question).strip() or _DEFAULT_QUESTION
        if len(question) > _LONGEST_QUESTION:
            return _failure(f"A question here has at most {_LONGEST_QUESTION:,} characters.")
        if not adapter.local and team.access.bars_person(message.author):
            return _failure("The agents may not read that message, as its author has no access.")
        if problems := await access_problems(adapter, room):
            return _failure("\n".join(problems))
        async with store.db.transaction(room.top.key, durable=True):
            public = not adapter.is_private_thread(room)
            state = await store.rooms.ensure(room, message.thread_started_at, public=public)
            to = address_text(question, team, state)
            if to.ignored:
                return _failure(to.ignored)
            if not await self._remember(message, state):
                return _failure("That message was erased or deleted, so the agents cannot read it.")
            request = TaskRequest(
                origin="shortcut",
                room=room,
                author=person,
                # A form that is submitted twice within a minute asks once.
                key=f"{message.id} {person.id} {now() // (60 * SECOND)} {question}",
                message_id=message.id,
                direct=message.direct,
                agents=to.agents,
                options={**to.options, "request": question},
            )
            if not await self._queue.find(request):
                try:
                    task = await self._queue.enqueue(request, team)
                except Overloaded as error:
                    return _failure(explain(error.refusal, team.access, person))
                await add_notice(store, room, f"{person.name} asked the panel: {question}", task)
        return CommandReply(f"The panel's answer is on its way. {to.hint}".strip())

    async def _remember(self, message: Message, state: RoomState) -> bool:
        """Make sure that the message is in the history. Return False if it may not be there."""
        store = self._store
        known = await store.history.get(message.room, message.id)
        if (known and known.kind == "gone") or await store.erasure.covers(message):
            return False
        position = state.position
        if known is None:
            position = max(now(), position + 1)
            await store.history.add(message, "context", position)
        await store.rooms.heard(message.room, position, state.latest_sent, "", addressed=True)
        return True


def _failure(text: str) -> CommandReply:
    return CommandReply(text, failed=True)
