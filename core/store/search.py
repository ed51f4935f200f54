"""Full-text search, the one place where the two databases need different queries."""

import re
from collections.abc import Sequence

from panelist.core.store.drivers.database import Queries
from panelist.core.store.history import COLUMNS, SHOWN, SOURCES, Entry, visibility
from panelist.core.store.rooms import RoomState

_VISIBLE = f"{SHOWN} AND ({' OR '.join(f'({source})' for source in SOURCES)})"
_WORDS = "to_tsvector('english', left(text || ' ' || file_text, 100000))"
_MESSAGES = {
    "sqlite": f"""SELECT {COLUMNS} FROM messages_index
                  CROSS JOIN messages ON messages.row_id = messages_index.rowid
                  WHERE messages_index MATCH :words AND {_VISIBLE}
                  ORDER BY rank LIMIT :limit""",
    "postgres": f"""SELECT {COLUMNS} FROM messages, to_tsquery('english', :words) AS wanted
                    WHERE {_WORDS} @@ wanted AND {_VISIBLE}
                    ORDER BY ts_rank({_WORDS}, wanted) DESC LIMIT :limit""",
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
        """The messages that the room may see and that best match any of the words."""
        if not (words := self._any_of(text)):
            return []
        rows = await self._db.query(
            _MESSAGES[self._db.dialect], words=words, limit=limit, **visibility(state, cutoff, None)
        )
        return [Entry._make(row) for row in rows]

    async def passages(self, paths: Sequence[str], text: str, limit: int) -> list[tuple[str, str]]:
        """The best matching passages of these files, each with its path."""
        if not (words := self._any_of(text)) or not paths:
            return []
        values = {f"path{number}": path for number, path in enumerate(paths)}
        sql = _PASSAGES[self._db.dialect].format(paths=", ".join(f":{name}" for name in values))
        rows = await self._db.query(sql, words=words, limit=limit, **values)
        return [(path, passage) for path, passage in rows]

    async def index_file(self, path: str, digest: str, passages: Sequence[str]) -> None:
        """Index a shared file, unless this version of it is there already."""
        async with self._db.transaction(path):
            known = await self._db.query(
                "SELECT digest FROM passages WHERE path = :path AND number = 0", path=path
            )
            if known and known[0][0] == digest:
                return
            await self.forget_file(path)
            for number, text in enumerate(passages):
                await self._db.query(
                    """INSERT INTO passages (path, digest, number, text)
                       VALUES (:path, :digest, :number, :text)""",
                    path=path,
                    digest=digest,
                    number=number,
                    text=text,
                )

    async def forget_file(self, path: str) -> None:
        await self._db.query("DELETE FROM passages WHERE path = :path", path=path)

    def _any_of(self, text: str) -> str:
        """Only letters and digits get through, so no text can be taken for query syntax."""
        words = list(dict.fromkeys(re.findall(r"[^\W_]{1,100}", text.lower())))[:32]
        if self._db.dialect == "sqlite":
            return " OR ".join(f'"{word}"' for word in words)
        return " | ".join(words)
