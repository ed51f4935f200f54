"""What was spent each day, by scope: a person, a channel, an agent, the installation."""

from collections.abc import Sequence
from typing import NamedTuple

from panelist.core.store.drivers.database import Queries, placeholders


class Amount(NamedTuple):
    tokens: int = 0
    unpriced_tokens: int = 0
    micros: int = 0
    """Millionths of a dollar."""


class Spend(Queries):
    async def add(self, day: int, scopes: Sequence[str], amount: Amount) -> dict[str, Amount]:
        """Add to each scope, in one statement, and return their new totals."""
        # The scopes are sorted, so that two processes lock the rows in the same order.
        names = {f"scope{number}": scope for number, scope in enumerate(sorted(scopes))}
        rows = ", ".join(f"(:day, :{name}, :tokens, :unpriced_tokens, :micros)" for name in names)
        totals = await self._db.quick(
            f"""INSERT INTO spend (day, scope, tokens, unpriced_tokens, micros) VALUES {rows}
                ON CONFLICT (day, scope) DO UPDATE SET tokens = spend.tokens + excluded.tokens,
                    unpriced_tokens = spend.unpriced_tokens + excluded.unpriced_tokens,
                    micros = spend.micros + excluded.micros
                RETURNING scope, tokens, unpriced_tokens, micros""",
            day=day,
            **names,
            **amount._asdict(),
        )
        return {scope: Amount(*total) for scope, *total in totals}

    async def get(self, day: int, scope: str) -> Amount:
        rows = await self._db.quick(
            "SELECT tokens, unpriced_tokens, micros FROM spend WHERE day = :day AND scope = :scope",
            day=day,
            scope=scope,
        )
        return Amount(*rows[0]) if rows else Amount()

    async def between(self, first_day: int, last_day: int, scope: str) -> Amount:
        """Return the scope's sum over these days, both included."""
        # A list of days lets the key find each row. A range would read every scope's rows.
        days, values = placeholders(range(first_day, last_day + 1), "day")
        sums = ", ".join(f"CAST(coalesce(sum({name}), 0) AS BIGINT)" for name in Amount._fields)
        [row] = await self._db.quick(
            f"SELECT {sums} FROM spend WHERE day IN ({days}) AND scope = :scope",
            scope=scope,
            **values,
        )
        return Amount(*row)
