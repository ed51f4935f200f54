"""Turns. A turn is planned, and then written, passed, failed or stopped.

A notice is stored as a turn too, so that it is posted in order with the replies.
"""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Literal

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries, Row
from panelist.core.store.tasks import Task
from panelist.core.support.clock import now

UNPRICED = -1
"""The value of `Turn.micros` when the model's price is unknown."""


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
    """Turns with the same number are written at the same time."""
    position: int = 0
    cutoff: int = 0
    """The turn's prompt holds the history up to this position."""
    reason: str = ""
    instruction: str = ""
    caller: str = ""
    """For a consult, the agent that asked."""
    depth: int = 0
    state: Literal["planned", "written", "passed", "failed", "stopped", "replaced"] = "planned"
    text: str = ""
    """The reply. For a failed turn, the notice that says why."""
    delivery: Literal["pending", "done", "failed"] = "pending"
    model: str = ""
    tokens: int = 0
    micros: int = 0
    """The cost in millionths of a dollar, or `UNPRICED`."""
    created_at: int = field(default_factory=now)
    ended_at: int = 0
    cut: bool = False
    """Whether a limit cut the reply short."""


_NAMES = [column.name for column in fields(Turn)]
_SELECT = f"SELECT {', '.join(f'turns.{name}' for name in _NAMES)} FROM turns"
_PLACEHOLDERS = ", ".join(f":{name}" for name in _NAMES)
_INSERT = f"INSERT INTO turns ({', '.join(_NAMES)}) VALUES ({_PLACEHOLDERS})"


def buttons_from_json(stored: str) -> tuple[Button, ...]:
    return tuple(Button(**button) for button in json.loads(stored)) if stored else ()


def _turn(row: Row) -> Turn:
    values = dict(zip(_NAMES, row, strict=True))
    values.update(
        room=Room.parse(values["room"]),
        reply_room=Room.parse(values["reply_room"]),
        buttons=buttons_from_json(values["buttons"]),
        cut=bool(values["cut"]),
    )
    return Turn(**values)


class Turns(Queries):
    async def add(self, turn: Turn) -> None:
        values = {name: getattr(turn, name) for name in _NAMES}
        buttons = json.dumps([asdict(button) for button in turn.buttons]) if turn.buttons else ""
        values.update(room=turn.room.key, reply_room=turn.reply_room.key, buttons=buttons)
        values.update(cut=int(turn.cut))
        await self._db.quick(_INSERT, **values)

    async def get(self, turn_id: str) -> Turn | None:
        rows = await self._db.quick(f"{_SELECT} WHERE id = :id", id=turn_id)
        return _turn(rows[0]) if rows else None

    async def of(self, task_id: str) -> list[Turn]:
        """Return a task's turns in speaking order. A consult follows the turn that asked for it."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE task = :task ORDER BY position, depth, created_at", task=task_id
        )
        return [_turn(row) for row in rows]

    async def end(self, turn: Turn) -> bool:
        """Store the outcome. Return False if the turn had already ended, as after a stop."""
        rows = await self._db.quick(
            """UPDATE turns SET state = :state, text = :text, model = :model, tokens = :tokens,
                                micros = :micros, ended_at = :ended_at, cut = :cut
               WHERE id = :id AND state = 'planned' RETURNING id""",
            id=turn.id,
            state=turn.state,
            text=turn.text,
            model=turn.model,
            tokens=turn.tokens,
            micros=turn.micros,
            ended_at=turn.ended_at,
            cut=int(turn.cut),
        )
        return bool(rows)

    async def pending(self, room: Room) -> list[Turn]:
        """Return the turns that the room's sender has not finished with, in posting order."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE delivery = 'pending' AND room = :room ORDER BY position",
            room=room.key,
        )
        return [_turn(row) for row in rows]

    async def settle(self, turn: Turn, delivery: Literal["done", "failed"]) -> None:
        """Record that the turn is posted, unless it is a notice that was revised meanwhile."""
        settled = await self._db.quick(
            """UPDATE turns SET delivery = :delivery
               WHERE id = :id AND (kind <> 'notice' OR text = :text OR text = '') RETURNING id""",
            id=turn.id,
            delivery=delivery,
            text=turn.text,
        )
        if not settled:
            await self.reopen_parts(turn.id)

    async def revise(self, notice_id: str, text: str) -> None:
        """Change a notice's text, drop its buttons, and queue it for the sender again."""
        revised = await self._db.quick(
            """UPDATE turns SET text = :text, buttons = '', delivery = 'pending'
               WHERE id = :id AND kind = 'notice' AND text <> '' AND text <> :text RETURNING id""",
            id=notice_id,
            text=text,
        )
        if revised:
            await self.reopen_parts(notice_id)

    async def reopen_parts(self, turn_id: str) -> None:
        """Make the turn's messages count as previews, which the sender finishes with its text."""
        await self._db.quick(
            """UPDATE parts SET body = '', state = CASE
                   WHEN platform_id <> '' OR state = 'posting' THEN 'posting' ELSE 'pending' END
               WHERE turn = :turn""",
            turn=turn_id,
        )

    async def keep_stopped_text(self, turn: Turn) -> bool:
        """Store what a stopped turn had shown. Return False if its task has been erased."""
        rows = await self._db.quick(
            """UPDATE turns SET text = :text WHERE id = :id AND state = 'stopped'
               AND EXISTS (SELECT 1 FROM tasks WHERE tasks.id = turns.task AND author <> '')
               RETURNING id""",
            id=turn.id,
            text=turn.text,
        )
        return bool(rows)

    async def is_emptied(self, turn: Turn) -> bool:
        rows = await self._db.quick("SELECT 1 FROM turns WHERE id = :id AND text = ''", id=turn.id)
        return bool(rows)

    async def mark_replaced(self, turn: Turn) -> None:
        await self._db.quick(
            "UPDATE turns SET state = 'replaced', text = '', delivery = 'done' WHERE id = :id",
            id=turn.id,
        )

    async def behind(self, room: Room, message_id: str) -> Turn | None:
        """Return the turn that one of our posts shows."""
        rows = await self._db.quick(
            f"""{_SELECT} JOIN parts ON parts.turn = turns.id
                WHERE parts.channel = :channel AND platform_id = :id""",
            channel=room.top.key,
            id=message_id,
        )
        return _turn(rows[0]) if rows else None

    async def consults(self, task: Task, caller: str, agent: str, floor: int) -> list[Turn]:
        """Return the room's latest consults from `caller` to `agent`, oldest first."""
        rows = await self._db.quick(
            f"""{_SELECT} WHERE kind = 'consult' AND room = :room AND caller = :caller
                AND agent = :agent AND position > :floor ORDER BY created_at DESC LIMIT 6""",
            room=task.room.key,
            caller=caller,
            agent=agent,
            floor=floor,
        )
        return [_turn(row) for row in reversed(rows)]
