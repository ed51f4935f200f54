"""Small things that outlive a restart: adapters' ids, and the agents made in chat."""

import json

from panelist.core.store.drivers.database import Queries
from panelist.core.support.clock import now


class Facts(Queries):
    async def get(self, key: str) -> str | None:
        rows = await self._db.quick("SELECT value FROM facts WHERE key = :key", key=key)
        return str(rows[0][0]) if rows else None

    async def set(self, key: str, value: str) -> None:
        async with self._db.transaction("facts", durable=True):
            await self._db.quick(
                """INSERT INTO facts (key, value) VALUES (:key, :value)
                   ON CONFLICT (key) DO UPDATE SET value = excluded.value""",
                key=key,
                value=value,
            )

    async def first_start(self, platform: str) -> int:
        """When this installation first served the platform: now, if it never has."""
        rows = await self._db.quick(
            """INSERT INTO facts (key, value) VALUES (:key, :now)
               ON CONFLICT (key) DO UPDATE SET value = facts.value RETURNING value""",
            key=f"first-start:{platform}",
            now=str(now()),
        )
        return int(rows[0][0])


class ChatAgents(Queries):
    async def of(self, home: str) -> tuple[tuple[str, str], ...]:
        """Each name with its fields as JSON, oldest first."""
        rows = await self._db.quick(
            "SELECT name, fields FROM agents WHERE home = :home ORDER BY created_at", home=home
        )
        return tuple((name, fields) for name, fields in rows)

    async def save(self, home: str, name: str, fields: dict[str, object] | None) -> None:
        """Store an agent, or changes to one of the team file. None removes it."""
        await self._db.quick(
            """INSERT INTO agents (home, name, fields, created_at)
               VALUES (:home, :name, :fields, :now)
               ON CONFLICT (home, name) DO UPDATE SET fields = excluded.fields""",
            home=home,
            name=name,
            fields=json.dumps(fields),
            now=now(),
        )
