"""The whole text of attached documents. A prompt holds only its beginning."""

from typing import NamedTuple

from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries
from panelist.core.store.history import SHOWN, SOURCES, visibility
from panelist.core.store.rooms import RoomState

_MAX_LISTED = 100
_VISIBLE = f"{SHOWN} AND ({' OR '.join(f'({source})' for source in SOURCES)})"


class StoredFile(NamedTuple):
    message: str
    number: int
    name: str
    format: str
    """`text`, `csv` or `workbook`."""
    size: int
    """The length of its text, in characters."""


class AttachmentTexts(Queries):
    async def add(self, room: Room, file: StoredFile, text: str) -> None:
        """Store a file's text, unless its message was deleted while the file was being read."""
        await self._db.query(
            """INSERT INTO attachments (channel, message, number, name, format, size, text)
               SELECT channel, id, :number, :name, :format, :size, :text FROM messages
               WHERE channel = :channel AND id = :message AND kind <> 'gone'
               ON CONFLICT DO NOTHING""",
            channel=room.top.key,
            text=text,
            **file._asdict(),
        )

    async def visible(self, state: RoomState, cutoff: int, hears: Room | None) -> list[StoredFile]:
        """Return the latest files on the messages that the room sees, the newest message first."""
        rows = await self._db.query(
            f"""SELECT message, number, attachments.name, format, size FROM attachments
                JOIN messages ON messages.channel = attachments.channel AND id = message
                WHERE attachments.channel = :channel AND {_VISIBLE}
                ORDER BY position DESC, number LIMIT {_MAX_LISTED}""",
            channel=state.room.top.key,
            **visibility(state, cutoff, hears),
        )
        return [StoredFile._make(row) for row in rows]

    async def text(self, room: Room, file: StoredFile) -> str:
        """Return the file's text, or "" if it has been erased."""
        rows = await self._db.query(
            """SELECT text FROM attachments
               WHERE channel = :channel AND message = :message AND number = :number""",
            channel=room.top.key,
            message=file.message,
            number=file.number,
        )
        return str(rows[0][0]) if rows else ""
