"""The exact requests that models were sent, kept only if `limits.keep_requests_days` asks."""

from typing import NamedTuple

from panelist.core.store.drivers.database import Queries

_BATCH = 100


class KeptRequest(NamedTuple):
    id: str
    turn: str
    """Empty for a call that is not a turn, such as the manager's."""
    task: str
    channel: str
    agent: str
    model: str
    body: str
    """JSON, in the chat-completions format."""
    created_at: int


_COLUMNS = ", ".join(KeptRequest._fields)
_VALUES = ", ".join(f":{name}" for name in KeptRequest._fields)


class Requests(Queries):
    async def add(self, request: KeptRequest) -> None:
        await self._db.query(
            f"INSERT INTO requests ({_COLUMNS}) VALUES ({_VALUES})", **request._asdict()
        )

    async def of(self, turn_id: str) -> list[KeptRequest]:
        """Return the requests of one turn, the earliest first."""
        rows = await self._db.query(
            f"SELECT {_COLUMNS} FROM requests WHERE turn = :turn ORDER BY created_at", turn=turn_id
        )
        return [KeptRequest._make(row) for row in rows]

    async def latest(self, channel: str, agent: str, limit: int) -> list[KeptRequest]:
        """Return an agent's last requests in a channel and its threads, the newest first."""
        rows = await self._db.query(
            f"""SELECT {_COLUMNS} FROM requests WHERE channel = :channel AND agent = :agent
                ORDER BY created_at DESC LIMIT :limit""",
            channel=channel,
            agent=agent,
            limit=limit,
        )
        return [KeptRequest._make(row) for row in rows]

    async def expire(self, before: int) -> None:
        """Delete the requests made before this time, a few at once."""
        while await self._db.query(
            f"""DELETE FROM requests WHERE id IN (
                    SELECT id FROM requests WHERE created_at < :before LIMIT {_BATCH})
                RETURNING id""",
            before=before,
        ):
            pass
