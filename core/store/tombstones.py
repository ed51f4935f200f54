"""The dated records of erasures, which keep erased text from being stored again."""

from panelist.core.chat.messages import Message, Room
from panelist.core.store.drivers.database import Database


def room_tombstone(room: Room) -> str:
    return f"erased-room:{room.key}"


def person_tombstone(home: str, person: str) -> str:
    return f"erased-person:{home}:{person}"


async def was_erased(db: Database, message: Message) -> bool:
    """Return whether the message was written before its room or its author was erased."""
    room, person = message.room, message.author.id
    rows = await db.quick(
        "SELECT value FROM facts WHERE key IN (:room, :channel, :starts, :here, :anywhere)",
        room=room_tombstone(room),
        channel=room_tombstone(room.top),
        starts=room_tombstone(Room(room.platform, room.workspace, room.channel, message.id)),
        here=person_tombstone(room.home, person),
        anywhere=person_tombstone("", person),
    )
    return any(message.sent_at <= int(erased_at) for (erased_at,) in rows)
