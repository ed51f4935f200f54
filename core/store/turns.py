"""Turns: planned, then written, passed, failed or stopped. Notices queue among them."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Literal

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries, Row
from panelist.core.store.tasks import Task
from panelist.core.support.clock import now

UNPRICED = -1


@dataclass(frozen=True, slots=True)
class Turn:
    id: str
    task: str
    room: Room
    reply_room: Room
    kind: Literal["reply", "consult", "notice"]
    buttons: tuple[Button, ...] = ()
    agent: str = ""
    round: int = 0
    position: int = 0
    cutoff: int = 0
    reason: str = ""
    instruction: str = ""
    caller: str = ""
    depth: int = 0
    state: Literal["planned", "written", "passed", "failed", "stopped"] = "planned"
    text: str = ""
    """The reply. For a failed turn, the notice that says why."""
    delivery: Literal["pending", "done", "failed"] = "pending"
    model: str = ""
    tokens: int = 0
    micros: int = 0
    created_at: int = field(default_factory=now)
    ended_at: int = 0


_NAMES = [column.name for column in fields(Turn)]
_SELECT = f"SELECT {', '.join(f'turns.{name}' for name in _NAMES)} FROM turns"
_INSERT = f"INSERT INTO turns ({', '.join(_NAMES)}) VALUES ({', '.join(f':{n}' for n in _NAMES)})"


def _turn(row: Row) -> Turn:
    id_, task, room, reply_room, kind, buttons, *rest = row
    controls = tuple(Button(**button) for button in json.loads(buttons)) if buttons else ()
    return Turn(id_, task, Room.parse(room), Room.parse(reply_room), kind, controls, *rest)


class Turns(Queries):
    async def add(self, turn: Turn) -> None:
        values = {name: getattr(turn, name) for name in _NAMES}
        buttons = json.dumps([asdict(button) for button in turn.buttons]) if turn.buttons else ""
        values.update(room=turn.room.key, reply_room=turn.reply_room.key, buttons=buttons)
        await self._db.quick(_INSERT, **values)

    async def get(self, turn_id: str) -> Turn | None:
        rows = await self._db.quick(f"{_SELECT} WHERE id = :id", id=turn_id)
        return _turn(rows[0]) if rows else None

    async def of(self, task_id: str) -> list[Turn]:
        """In speaking order, each consult after the turn that asked for it."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE task = :task ORDER BY position, depth, created_at", task=task_id
        )
        return [_turn(row) for row in rows]

    async def end(self, turn: Turn) -> bool:
        """Store the outcome. False if the turn had ended already, as after a stop."""
        rows = await self._db.quick(
            """UPDATE turns SET state = :state, text = :text, model = :model, tokens = :tokens,
                                micros = :micros, ended_at = :ended_at
               WHERE id = :id AND state = 'planned' RETURNING id""",
            id=turn.id,
            state=turn.state,
            text=turn.text,
            model=turn.model,
            tokens=turn.tokens,
            micros=turn.micros,
            ended_at=turn.ended_at,
        )
        return bool(rows)

    async def pending(self, room: Room) -> list[Turn]:
        """What the room's sender has yet to settle, in posting order."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE delivery = 'pending' AND room = :room ORDER BY position",
            room=room.key,
        )
        return [_turn(row) for row in rows]

    async def settle(self, turn: Turn, delivery: Literal["done", "failed"]) -> None:
        await self._db.quick(
            "UPDATE turns SET delivery = :delivery WHERE id = :id", id=turn.id, delivery=delivery
        )

    async def behind(self, room: Room, message_id: str) -> Turn | None:
        """The turn that one of our posts shows."""
        rows = await self._db.quick(
            f"""{_SELECT} JOIN parts ON parts.turn = turns.id
                WHERE parts.channel = :channel AND platform_id = :id""",
            channel=room.top.key,
            id=message_id,
        )
        return _turn(rows[0]) if rows else None

    async def consults(self, task: Task, caller: str, agent: str, floor: int) -> list[Turn]:
        """The latest consults from one agent to another in the task's room, oldest first."""
        rows = await self._db.quick(
            f"""{_SELECT} WHERE kind = 'consult' AND room = :room AND caller = :caller
                AND agent = :agent AND position > :floor ORDER BY created_at DESC LIMIT 6""",
            room=task.room.key,
            caller=caller,
            agent=agent,
            floor=floor,
        )
        return [_turn(row) for row in reversed(rows)]
