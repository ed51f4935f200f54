"""What model calls used and cost, summed for each day, channel, person, agent and model."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from panelist.core.store.drivers.database import Queries

Dimension = Literal["day", "channel", "person", "agent", "model"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
_COUNTS = ("calls", "prompt_tokens", "reply_tokens", "unpriced_tokens", "micros")
_COLUMNS = ", ".join((*DIMENSIONS, *_COUNTS))
_OR_ADD = "ON CONFLICT ({}) DO UPDATE SET {}".format(
    ", ".join(DIMENSIONS), ", ".join(f"{name} = usage.{name} + excluded.{name}" for name in _COUNTS)
)
_VALUES = ", ".join(f":{name}" for name in (*DIMENSIONS, *_COUNTS))


class UsageEntry(NamedTuple):
    """One model call."""

    day: int
    """Days since 1970, in UTC."""
    channel: str
    person: str
    """The asker, as `platform:id`."""
    agent: str
    model: str
    prompt_tokens: int
    reply_tokens: int
    unpriced_tokens: int
    micros: int
    """Millionths of a dollar."""


class UsageRow(NamedTuple):
    key: tuple[str | int, ...]
    """The value of each dimension that was asked for. An erased person or channel is empty."""
    calls: int
    prompt_tokens: int
    reply_tokens: int
    unpriced_tokens: int
    micros: int


class UsageLedger(Queries):
    async def add(self, entry: UsageEntry) -> None:
        await self._db.quick(
            f"INSERT INTO usage ({_COLUMNS}) VALUES ({_VALUES}) {_OR_ADD}",
            calls=1,
            **entry._asdict(),
        )

    async def totals(
        self,
        by: Sequence[Dimension],
        first_day: int,
        last_day: int,
        channel: str | None = None,
        person: str | None = None,
    ) -> list[UsageRow]:
        """Sum the days from the first to the last, with a row for each combination in `by`."""
        if unknown := set(by) - set(DIMENSIONS):
            raise ValueError(f"usage has no dimension {unknown.pop()!r}")
        wanted = {"channel": channel, "person": person}
        filters = {name: value for name, value in wanted.items() if value is not None}
        conditions = "".join(f" AND {name} = :{name}" for name in filters)
        sums = [f"CAST(coalesce(sum({name}), 0) AS BIGINT)" for name in _COUNTS]
        grouping = f"GROUP BY {', '.join(by)} ORDER BY {', '.join(by)}" if by else ""
        rows = await self._db.query(
            f"""SELECT {", ".join((*by, *sums))} FROM usage
                WHERE day BETWEEN :first AND :last {conditions} {grouping}""",
            first=first_day,
            last=last_day,
            **filters,
        )
        return [UsageRow(tuple(row[: len(by)]), *row[len(by) :]) for row in rows]

    async def forget_person(self, person: str) -> None:
        """Keep the person's sums, under no name. Call it in a transaction."""
        await self._forget("person", person)

    async def forget_channel(self, channel: str) -> None:
        """Keep the channel's sums, under no name. Call it in a transaction."""
        await self._forget("channel", channel)

    async def _forget(self, dimension: Dimension, value: str) -> None:
        if not value:
            return
        selected = ", ".join("''" if name == dimension else name for name in DIMENSIONS + _COUNTS)
        await self._db.query(
            f"""INSERT INTO usage ({_COLUMNS})
                SELECT {selected} FROM usage WHERE {dimension} = :value {_OR_ADD}""",
            value=value,
        )
        await self._db.query(f"DELETE FROM usage WHERE {dimension} = :value", value=value)
