"""Decisions, and the sealed votes that people cast on them."""

from typing import NamedTuple

from panelist.core.chat.decisions import Decision
from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries, Row
from panelist.core.store.tasks import Task
from panelist.core.support.clock import now


class StoredDecision(NamedTuple):
    id: str
    """The id of the task that asked for it."""
    room: Room
    reply_room: Room
    author: str
    due_at: int
    """When its vote closes or its review is due. It is 0 if neither is."""
    created_at: int
    decision: Decision


class Vote(NamedTuple):
    choice: str = ""
    note: str = ""


_SELECT = "SELECT id, room, reply_room, author, due_at, created_at, record FROM decisions"


def _stored(row: Row) -> StoredDecision:
    decision_id, room, reply_room, author, due_at, created_at, record = row
    return StoredDecision(
        id=decision_id,
        room=Room.parse(room),
        reply_room=Room.parse(reply_room),
        author=author,
        due_at=due_at,
        created_at=created_at,
        decision=Decision.model_validate_json(record),
    )


def decision_id_of(task: Task) -> str:
    """A task that closes a vote works on the decision of the task that opened it."""
    return task.options.get("closes", task.id)


class Decisions(Queries):
    async def add(self, task: Task, audience: Room, decision: Decision) -> None:
        await self._db.quick(
            """INSERT INTO decisions (id, channel, room, reply_room, audience, author, state,
                                      due_at, record, created_at)
               VALUES (:id, :channel, :room, :reply_room, :audience, :author, :state, 0, :record,
                       :now)""",
            id=task.id,
            channel=task.room.top.key,
            room=task.room.key,
            reply_room=task.reply_room.key,
            audience=audience.key,
            author=task.author,
            state=decision.state,
            record=decision.model_dump_json(),
            now=now(),
        )

    async def update(self, decision_id: str, decision: Decision, due_at: int = 0) -> None:
        await self._db.quick(
            "UPDATE decisions SET state = :state, record = :record, due_at = :due WHERE id = :id",
            id=decision_id,
            state=decision.state,
            record=decision.model_dump_json(),
            due=due_at,
        )

    async def get(self, decision_id: str) -> StoredDecision | None:
        rows = await self._db.quick(f"{_SELECT} WHERE id = :id", id=decision_id)
        return _stored(rows[0]) if rows else None

    async def made_by(self, task: Task) -> Decision | None:
        """Return the decision whose verdict this task posted, if it posted one."""
        stored = await self.get(decision_id_of(task))
        if stored is None or stored.decision.state != "decided":
            return None
        only_opened_the_vote = stored.decision.vote_seconds and stored.id == task.id
        return None if only_opened_the_vote else stored.decision

    async def latest(self, audience: Room, limit: int) -> list[StoredDecision]:
        """Return the finished decisions of a channel or a private thread, newest first."""
        rows = await self._db.query(
            f"""{_SELECT} WHERE audience = :audience AND state = 'decided'
                ORDER BY created_at DESC LIMIT :limit""",
            audience=audience.key,
            limit=limit,
        )
        return [_stored(row) for row in rows]

    async def due(self, moment: int) -> list[StoredDecision]:
        """Return those of every platform, including any that no process is serving."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE due_at > 0 AND due_at <= :moment ORDER BY due_at", moment=moment
        )
        return [_stored(row) for row in rows]

    async def vote_of(self, decision_id: str, person: str) -> Vote:
        rows = await self._db.quick(
            "SELECT choice, note FROM votes WHERE decision = :id AND author = :person",
            id=decision_id,
            person=person,
        )
        return Vote._make(rows[0]) if rows else Vote()

    async def cast(self, stored: StoredDecision, person: str, vote: Vote) -> None:
        await self._db.quick(
            """INSERT INTO votes (decision, author, channel, choice, note)
               VALUES (:id, :person, :channel, :choice, :note)
               ON CONFLICT (decision, author)
               DO UPDATE SET choice = excluded.choice, note = excluded.note""",
            id=stored.id,
            person=person,
            channel=stored.room.top.key,
            **vote._asdict(),
        )

    async def votes(self, decision_id: str) -> list[Vote]:
        """Return the votes in an order that does not show who cast them."""
        rows = await self._db.query(
            "SELECT choice, note FROM votes WHERE decision = :id ORDER BY note, choice",
            id=decision_id,
        )
        return [Vote._make(row) for row in rows]
