"""The agents that people added, changed or removed in chat."""

import json

from panelist.core.store.drivers.database import Queries
from panelist.core.support.clock import now


class ChatAgents(Queries):
    async def of(self, home: str) -> tuple[tuple[str, str], ...]:
        """Return the name and the JSON fields of each of a workspace's agents, oldest first."""
        rows = await self._db.quick(
            "SELECT name, fields FROM agents WHERE home = :home ORDER BY created_at", home=home
        )
        return tuple((name, fields) for name, fields in rows)

    async def save(self, home: str, name: str, fields: dict[str, object] | None) -> None:
        """Store a new agent, or changes to an agent of the team file. None removes the agent."""
        await self._db.quick(
            """INSERT INTO agents (home, name, fields, created_at)
               VALUES (:home, :name, :fields, :now)
               ON CONFLICT (home, name) DO UPDATE SET fields = excluded.fields""",
            home=home,
            name=name,
            fields=json.dumps(fields),
            now=now(),
        )
