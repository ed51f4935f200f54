"""The files that tools made for a turn."""

from base64 import b64decode, b64encode
from typing import NamedTuple

from panelist.core.chat.posts import OutgoingFile
from panelist.core.store.drivers.database import Queries
from panelist.core.store.turns import Turn
from panelist.core.support.clock import now
from panelist.core.support.secrets import storable


class FileName(NamedTuple):
    id: str
    name: str


class Files(Queries):
    async def add(self, turn: Turn, file_id: str, file: OutgoingFile) -> None:
        """Store a file to be posted with the turn. Storing the same id again changes nothing."""
        await self._db.query(
            """INSERT INTO files (id, turn, channel, name, media_type, data, created_at)
               VALUES (:id, :turn, :channel, :name, :media_type, :data, :now)
               ON CONFLICT DO NOTHING""",
            id=file_id,
            turn=turn.id,
            channel=turn.room.top.key,
            name=storable(file.name),
            media_type=storable(file.media_type),
            data=b64encode(file.data).decode(),
            now=now(),
        )

    async def of(self, turn_id: str) -> list[FileName]:
        rows = await self._db.quick(
            "SELECT id, name FROM files WHERE turn = :turn ORDER BY created_at, id", turn=turn_id
        )
        return [FileName._make(row) for row in rows]

    async def get(self, file_id: str) -> OutgoingFile | None:
        rows = await self._db.query(
            "SELECT name, media_type, data FROM files WHERE id = :id", id=file_id
        )
        if not rows:
            return None
        name, media_type, data = rows[0]
        return OutgoingFile(name, media_type, b64decode(data))

    async def drop(self, turn_id: str) -> None:
        await self._db.query("DELETE FROM files WHERE turn = :turn", turn=turn_id)
