"""Looks up what the store knows of a person, who has no table of their own."""

from panelist.core.store.drivers.database import Queries


class People(Queries):
    async def name_of(self, person_id: str) -> str:
        """Return the name on the person's latest task that still has its message, or ""."""
        rows = await self._db.query(
            """SELECT name FROM tasks
               JOIN messages ON messages.channel = tasks.channel AND messages.id = tasks.message
               WHERE tasks.author = :person AND messages.author = :person
               ORDER BY tasks.sent_at DESC LIMIT 1""",
            person=person_id,
        )
        return str(rows[0][0]) if rows else ""
