"""Small values that must outlive a restart, such as an adapter's ids. Their table is `facts`."""

from panelist.core.store.drivers.database import Queries
from panelist.core.support.clock import now

_FIRST_START = "first-start:"
_REFUSED_EDIT = "refused-team-edit"


class KeyValues(Queries):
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
        """Return when this installation first served the platform. The first call records now."""
        [(started_at,)] = await self._db.quick(
            """INSERT INTO facts (key, value) VALUES (:key, :now)
               ON CONFLICT (key) DO UPDATE SET value = facts.value RETURNING value""",
            key=_FIRST_START + platform,
            now=str(now()),
        )
        return int(started_at)

    async def reset_first_starts(self) -> None:
        """Record now as each platform's first start, so that no older message is answered."""
        await self._db.query(
            "UPDATE facts SET value = :now WHERE key LIKE :pattern",
            now=str(now()),
            pattern=f"{_FIRST_START}%",
        )

    async def refused_edit(self) -> str:
        """Return why the team file's last edit was not used, or "" if it was."""
        return await self.get(_REFUSED_EDIT) or ""

    async def set_refused_edit(self, reason: str) -> None:
        if reason != await self.refused_edit():
            await self.set(_REFUSED_EDIT, reason)
