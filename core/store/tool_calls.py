"""Tool calls. Each is recorded before it runs, so that a restart knows which may have run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Literal, NamedTuple

from panelist.core.store.drivers.database import Queries, placeholders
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
    reasoning: str = ""
    """On a step's first call: the model's reasoning as JSON, to be sent back unchanged."""
    shared: int = 0
    """1 if teammates see the result later."""
    links: str = ""
    """The addresses that a search returned, one on each line."""


class PastResult(NamedTuple):
    turn: str
    name: str
    arguments: str
    result: str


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

    async def of_task(self, task_id: str) -> list[ToolCall]:
        """Return the calls of all the task's turns, consults included."""
        rows = await self._db.quick(
            f"{_SELECT} WHERE turn IN (SELECT id FROM turns WHERE task = :task)", task=task_id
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

    async def finish(self, call: ToolCall) -> None:
        await self._db.quick(
            """UPDATE tool_calls SET state = 'done', result = :result, shared = :shared,
                                     links = :links
               WHERE id = :id""",
            id=call.id,
            result=call.result,
            shared=call.shared,
            links=call.links,
        )

    async def past_results(self, turn_ids: Sequence[str], reader: str) -> list[PastResult]:
        """Return the results of these turns that are the agent `reader`'s own, or are shared."""
        if not turn_ids:
            return []
        listed, values = placeholders(turn_ids)
        rows = await self._db.quick(
            f"""SELECT turn, name, arguments, result
                FROM tool_calls JOIN turns ON turns.id = tool_calls.turn
                WHERE turn IN ({listed}) AND tool_calls.state = 'done'
                      AND (shared = 1 OR agent = :reader)
                ORDER BY step, number""",
            reader=reader,
            **values,
        )
        return [PastResult._make(row) for row in rows]

    async def found_links(self, turn_ids: Sequence[str]) -> list[str]:
        """Return the addresses that searches returned in these turns."""
        listed, values = placeholders(turn_ids)
        rows = await self._db.quick(
            f"SELECT links FROM tool_calls WHERE turn IN ({listed}) AND links <> ''", **values
        )
        return [link for (links,) in rows for link in links.splitlines()]
