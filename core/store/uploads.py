"""The files that the owner attached to messages in the browser, which keeps no copy of them."""

from base64 import b64decode, b64encode

from panelist.core.chat.messages import Attachment, Room
from panelist.core.chat.posts import OutgoingFile
from panelist.core.store.drivers.database import Queries
from panelist.core.support.clock import now


class Uploads(Queries):
    async def add(self, room: Room, message_id: str, file: Attachment, data: bytes) -> None:
        """Store a file under its `ref`. Storing the same one again changes nothing."""
        await self._db.query(
            """INSERT INTO uploads (id, channel, message, name, media_type, data, created_at)
               VALUES (:id, :channel, :message, :name, :media_type, :data, :now)
               ON CONFLICT DO NOTHING""",
            id=file.ref,
            channel=room.top.key,
            message=message_id,
            name=file.name,
            media_type=file.media_type,
            data=b64encode(data).decode(),
            now=now(),
        )

    async def of(self, room: Room, message_id: str) -> list[Attachment]:
        """Return a message's files, in the order in which they were attached."""
        rows = await self._db.query(
            """SELECT name, media_type, length(rtrim(data, '=')) * 3 / 4, id FROM uploads
               WHERE channel = :channel AND message = :message ORDER BY created_at, id""",
            channel=room.top.key,
            message=message_id,
        )
        return [Attachment(name, media_type, size, ref) for name, media_type, size, ref in rows]

    async def get(self, upload_id: str) -> OutgoingFile | None:
        rows = await self._db.query(
            "SELECT name, media_type, data FROM uploads WHERE id = :id", id=upload_id
        )
        if not rows:
            return None
        name, media_type, data = rows[0]
        return OutgoingFile(name, media_type, b64decode(data))

    async def drop_unsent(self, room: Room, message_id: str) -> None:
        """Delete the files of a message, unless that message is in the history."""
        await self._db.query(
            """DELETE FROM uploads WHERE channel = :channel AND message = :message AND NOT EXISTS (
                   SELECT 1 FROM messages WHERE channel = :channel AND id = :message)""",
            channel=room.top.key,
            message=message_id,
        )
