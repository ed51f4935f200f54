"""Full-text search of messages and passages. Each database needs its own queries for this."""

import re
from collections.abc import Sequence

from panelist.core.store.drivers.database import Queries, placeholders
from panelist.core.store.history import COLUMNS, SHOWN, SOURCES, Entry, visibility
from panelist.core.store.rooms import RoomState

_MAX_WORDS = 32
_VISIBLE = f"{SHOWN} AND ({' OR '.join(f'({source})' for source in SOURCES)})"
_MESSAGE_WORDS = "to_tsvector('english', left(text || ' ' || file_text, 100000))"
_MESSAGES = {
    "sqlite": f"""SELECT {COLUMNS} FROM messages_index
                  CROSS JOIN messages ON messages.row_id = messages_index.rowid
                  WHERE messages_index MATCH :words AND {_VISIBLE}
                  ORDER BY rank LIMIT :limit""",
    "postgres": f"""SELECT {COLUMNS} FROM messages, to_tsquery('english', :words) AS wanted
                    WHERE {_MESSAGE_WORDS} @@ wanted AND {_VISIBLE}
                    ORDER BY ts_rank({_MESSAGE_WORDS}, wanted) DESC LIMIT :limit""",
}
_PASSAGES = {
    "sqlite": """SELECT path, passages.text FROM passages_index
                 CROSS JOIN passages ON passages.row_id = passages_index.rowid
                 WHERE passages_index MATCH :words AND path IN ({paths})
                 ORDER BY rank LIMIT :limit""",
    "postgres": """SELECT path, text FROM passages, to_tsquery('english', :words) AS wanted
                   WHERE to_tsvector('english', text) @@ wanted AND path IN ({paths})
                   ORDER BY ts_rank(to_tsvector('english', text), wanted) DESC LIMIT :limit""",
}


class Search(Queries):
    async def messages(self, state: RoomState, text: str, cutoff: int, limit: int) -> list[Entry]:
        """Return the messages that best match any of the words, among those that the room sees."""
        words = self._any_of(text)
        if not words:
            return []
        rows = await self._db.query(
            _MESSAGES[self._db.dialect], words=words, limit=limit, **visibility(state, cutoff, None)
        )
        return [Entry._make(row) for row in rows]

    async def passages(self, paths: Sequence[str], text: str, limit: int) -> list[tuple[str, str]]:
        """Return the passages of these files that best match the words, each with its path."""
        words = self._any_of(text)
        if not words or not paths:
            return []
        listed, values = placeholders(paths, "path")
        sql = _PASSAGES[self._db.dialect].format(paths=listed)
        rows = await self._db.query(sql, words=words, limit=limit, **values)
        return [(path, passage) for path, passage in rows]

    def _any_of(self, text: str) -> str:
        """Build a query for any of the words. Only letters and digits get in, never syntax."""
        found = re.findall(r"[^\W_]{1,100}", text.lower())
        words = list(dict.fromkeys(found))[:_MAX_WORDS]
        if self._db.dialect == "sqlite":
            return " OR ".join(f'"{word}"' for word in words)
        return " | ".join(words)
