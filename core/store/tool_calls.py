"""Tool calls. Each is recorded before it runs, so that a restart knows which may have run."""

from dataclasses import asdict, dataclass, field, fields
from typing import Literal

from panelist.core.store.drivers.database import Queries
from panelist.core.support.clock import now

CallState = Literal["ready", "waiting", "denied", "running", "done"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    turn: str
    step: int
    number: int
    said: str
    """What the agent wrote before this step's calls."""
    model_id: str
    """The provider's id for the call."""
    name: str
    arguments: str
    state: CallState = "ready"
    result: str = ""
    created_at: int = field(default_factory=now)


_NAMES = [column.name for column in fields(ToolCall)]
_SELECT = f"SELECT {', '.join(_NAMES)} FROM tool_calls"


class ToolCalls(Queries):
    async def add(self, call: ToolCall) -> None:
        listed = ", ".join(f":{name}" for name in _NAMES)
        await self._db.quick(
            f"INSERT INTO tool_calls ({', '.join(_NAMES)}) VALUES ({listed})", **asdict(call)
        )

    async def get(self, call_id: str) -> ToolCall | None:
        rows = await self._db.quick(f"{_SELECT} WHERE id = :id", id=call_id)
        return ToolCall(*rows[0]) if rows else None

    async def of(self, turn_id: str) -> list[ToolCall]:
        rows = await self._db.quick(
            f"{_SELECT} WHERE turn = :turn ORDER BY step, number", turn=turn_id
        )
        return [ToolCall(*row) for row in rows]

    async def move(self, call_id: str, old: CallState, new: CallState, result: str = "") -> bool:
        """Change the call's state. Return False if it was not in the `old` one."""
        rows = await self._db.quick(
            """UPDATE tool_calls SET state = :new, result = :result
               WHERE id = :id AND state = :old RETURNING id""",
            id=call_id,
            old=old,
            new=new,
            result=result,
        )
        return bool(rows)
