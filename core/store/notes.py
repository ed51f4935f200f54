"""The facts that a channel keeps for its agents."""

from typing import NamedTuple

from panelist.core.store.drivers.database import Queries
from panelist.core.store.rooms import RoomState
from panelist.core.support.clock import now
from panelist.core.support.errors import PanelistError
from panelist.core.support.secrets import storable

MOST_NOTES = 40
LONGEST_NOTE = 500


class NoteRefused(PanelistError):
    """The note is empty or too long, or the list is full. The message says what to do."""


class Note(NamedTuple):
    number: int
    author: str
    """The id of the person who wrote it, or who asked the agent that did."""
    name: str
    """The name of the person or agent that wrote it."""
    text: str
    created_at: int
    room: str
    """The key of the channel or private thread that it belongs to."""


class Notes(Queries):
    async def seen_from(self, state: RoomState) -> list[Note]:
        """Return the channel's notes, with the room's own if it is a private thread."""
        rows = await self._db.quick(
            f"""SELECT {", ".join(Note._fields)} FROM notes
                WHERE room IN (:channel, :audience) ORDER BY number""",
            channel=state.room.top.key,
            audience=state.audience.key,
        )
        return [Note._make(row) for row in rows]

    async def add(self, state: RoomState, author: str, name: str, text: str) -> Note:
        """Store a note, in a transaction on its channel. A repeated text returns the first note."""
        text = " ".join(storable(text).split())
        if not text:
            raise NoteRefused("The note is empty. Give the fact to remember.")
        if len(text) > LONGEST_NOTE:
            raise NoteRefused(
                f"A note has at most {LONGEST_NOTE} characters, and that one has {len(text):,}. "
                "Shorten it, or split it into several."
            )
        room, channel = state.audience.key, state.room.top.key
        notes = await self.seen_from(state)
        if same := next((note for note in notes if note.text == text), None):
            return same
        if sum(note.room == room for note in notes) >= MOST_NOTES:
            raise NoteRefused(
                f"The list of notes is full, at {MOST_NOTES}. To make room, see `/panel notes` "
                "and remove one with `/panel forget NUMBER`."
            )
        # A channel and its private threads share one series, so no room sees a number twice.
        [(last,)] = await self._db.quick(
            "SELECT coalesce(max(number), 0) FROM notes WHERE channel = :channel", channel=channel
        )
        note = Note(last + 1, author, storable(name), text, now(), room)
        await self._db.quick(
            """INSERT INTO notes (room, number, channel, author, name, text, created_at)
               VALUES (:room, :number, :channel, :author, :name, :text, :created_at)""",
            channel=channel,
            **note._asdict(),
        )
        return note

    async def remove(self, note: Note) -> None:
        await self._db.quick(
            "DELETE FROM notes WHERE room = :room AND number = :number",
            room=note.room,
            number=note.number,
        )
