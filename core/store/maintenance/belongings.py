"""Says which rows of the simpler tables belong to a room or a person, and when they expire.

Erasure and retention delete such rows whole. The history itself needs more care, and is handled in
`erasure.py` and `retention.py`.
"""

from typing import NamedTuple

from panelist.core.store.drivers.database import Database
from panelist.core.store.tables import MESSAGE_TABLES


class Belongings(NamedTuple):
    """A table with a `channel` and an `author` column. Each field but the first is SQL."""

    table: str
    of_thread: str
    """Selects the rows of the thread `:room`."""
    of_person: str = "author = :person"
    erasable: str = "TRUE"
    expired: str = "FALSE"
    """Selects the rows that retention deletes, given the time `:before`."""


_SHOWN_IN_THREAD = "channel = :channel AND (room = :room OR reply_room = :room)"
_EXPIRED_DECISION = "due_at = 0 AND created_at < :before"
BELONGINGS = (
    Belongings("notes", of_thread="room = :room"),
    # A schedule from the team file is the owner's setting, not something that was said.
    Belongings("schedules", of_thread="room = :room", erasable="kind <> 'file'"),
    Belongings(
        "trigger_events",
        of_thread=f"task IN (SELECT id FROM tasks WHERE {_SHOWN_IN_THREAD})",
        expired="received_at < :before",
    ),
    # Votes are found through their decision, so they are deleted first.
    Belongings(
        "votes",
        of_thread=f"decision IN (SELECT id FROM decisions WHERE {_SHOWN_IN_THREAD})",
        of_person="""(author = :person OR decision IN (
            SELECT id FROM decisions WHERE channel = :channel AND author = :person))""",
        expired=f"decision IN (SELECT id FROM decisions WHERE {_EXPIRED_DECISION})",
    ),
    Belongings("decisions", of_thread=_SHOWN_IN_THREAD, expired=_EXPIRED_DECISION),
)


async def delete_files_of_lost_messages(db: Database, channel: str) -> None:
    """Delete the files of the channel's messages that were erased or have expired."""
    for table in MESSAGE_TABLES:
        await db.query(
            f"""DELETE FROM {table} WHERE channel = :channel AND NOT EXISTS (
                    SELECT 1 FROM messages WHERE messages.channel = :channel
                    AND messages.id = {table}.message AND kind <> 'gone')""",
            channel=channel,
        )
