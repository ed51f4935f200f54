"""Full-text search of messages and passages. Each database needs its own queries for this.

A database's own ranking reads every match, so its time grows with the history. A search of messages
instead reads only the latest matches of each word, and of the rarest words together, and ranks
those. A message scores more for rarer words, and a little less for being long.
"""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import combinations
from math import log2
from typing import Any, NamedTuple

from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Queries, placeholders
from panelist.core.store.history import (
    COLUMNS,
    IN_OTHER_PUBLIC_THREADS,
    SHOWN,
    SOURCES,
    Entry,
    visibility,
)
from panelist.core.store.rooms import RoomState

_MAX_WORDS = 32
_MAX_MESSAGE_WORDS = 12
_LATEST_MATCHES = 100
_COMBINED_WORDS = 4
_USUAL_LENGTH = 2000
# Postgres ignores these and more by itself. They would match most messages in English.
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about an and are as at be but by did do does for from had has have how i if in is it of
        on or our s that the their there they this to was we were what when where which who why will
        with you""",
    )
)

_OWN = " OR ".join(f"({source})" for source in SOURCES)
# A reset hides a message if it was made in the searching room, in the message's own room, or in
# their channel.
_SHARED = """:shared = 1 AND position <= :cutoff
             AND position > (SELECT floor FROM rooms WHERE key = :channel)
             AND position > (SELECT floor FROM rooms
                             WHERE key = messages.room AND (key = :channel OR public = 1))"""
_VISIBLE = f"messages.channel = :channel AND {SHOWN} AND ({_OWN} OR ({_SHARED}))"
_MATCHES = {
    "sqlite": f"""SELECT messages.id, position FROM messages_index
                  CROSS JOIN messages ON messages.row_id = messages_index.rowid
                  WHERE messages_index MATCH :words AND {_VISIBLE}
                  ORDER BY messages_index.rowid DESC LIMIT {_LATEST_MATCHES}""",
    "postgres": f"""SELECT id, position FROM messages
                    WHERE words @@ to_tsquery('english', :words) AND {_VISIBLE}
                    ORDER BY position DESC LIMIT {_LATEST_MATCHES}""",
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


class Found(NamedTuple):
    entry: Entry
    room: Room
    """The channel or thread in which people saw the message."""

    @property
    def sent_at(self) -> int:
        return self.entry.sent_at


class Search(Queries):
    async def history(
        self, state: RoomState, text: str, cutoff: int, limit: int, *, share_threads: bool
    ) -> list[Found]:
        """Return the messages that best match any of the words, the best first.

        With `share_threads`, a channel and its public threads search each other. Otherwise, and in
        a private thread, only the room's own history is searched.
        """
        words = _words(text)
        words = [word for word in words if word not in _STOP_WORDS] or words
        values = visibility(state, cutoff, None) | {
            "channel": state.room.top.key,
            "shared": int(share_threads and state.audience == state.room.top),
        }
        async with self._planned_for_each_word():
            scores = await self._scores(state.room, words[:_MAX_MESSAGE_WORDS], values)
        # Length lowers a score, so more messages are read than are returned.
        best = sorted(scores, key=scores.__getitem__, reverse=True)[: limit * 3]
        found = await self._read(state.room, best)

        def rank(match: Found) -> tuple[float, int]:
            length = len(match.entry.text) + len(match.entry.file_text)
            score, position = scores[match.entry.id]
            return score / (1 + log2(max(1, length / _USUAL_LENGTH)) / 4), position

        return sorted(found, key=rank, reverse=True)[:limit]

    async def has_shared_history(self, state: RoomState) -> bool:
        """Return whether sharing threads may let a search find more than the room's own history."""
        if state.audience != state.room.top:
            return False
        rows = await self._db.quick(
            f"""SELECT 1 FROM messages WHERE :room <> :channel AND room = :channel
                AND position > :unseen_after AND also_in <> :room
                UNION ALL
                SELECT 1 FROM {IN_OTHER_PUBLIC_THREADS}
                AND messages.position > :floor AND rooms.position > rooms.fork
                LIMIT 1""",
            channel=state.room.top.key,
            room=state.room.key,
            floor=state.floor,
            unseen_after=max(state.floor, state.fork),
        )
        return bool(rows)

    async def passages(self, paths: Sequence[str], text: str, limit: int) -> list[tuple[str, str]]:
        """Return the passages of these files that best match the words, each with its path."""
        words = _words(text)
        if not words or not paths:
            return []
        if self._db.dialect == "sqlite":
            any_word = " OR ".join(f'"{word}"' for word in words)
        else:
            any_word = " | ".join(words)
        listed, values = placeholders(paths, "path")
        sql = _PASSAGES[self._db.dialect].format(paths=listed)
        rows = await self._db.query(sql, words=any_word, limit=limit, **values)
        return [(path, passage) for path, passage in rows]

    @asynccontextmanager
    async def _planned_for_each_word(self) -> AsyncIterator[None]:
        """Postgres would reuse one plan, but rare and frequent words need different indexes."""
        if self._db.dialect == "sqlite":
            yield
            return
        async with self._db.snapshot():
            await self._db.query("SET LOCAL plan_cache_mode = force_custom_plan")
            yield

    async def _scores(
        self, room: Room, words: list[str], values: dict[str, Any]
    ) -> dict[str, tuple[float, int]]:
        """Return the score and the position of each message that was found, by its id."""
        words_in: dict[str, set[str]] = defaultdict(set)
        positions: dict[str, int] = {}

        async def look_for(*group: str) -> list[int]:
            rows = await self._db.query(
                _MATCHES[self._db.dialect], words=self._all_of(room, group), **values
            )
            for message_id, position in rows:
                words_in[message_id].update(group)
                positions[message_id] = position
            return [position for _, position in rows]

        matches = {word: await look_for(word) for word in words}
        # Of two words with too many matches to read, the one whose matches go further back is
        # the rarer.
        rarest = sorted(
            (word for word in words if matches[word]),
            key=lambda word: (len(matches[word]), min(matches[word])),
        )[:_COMBINED_WORDS]
        frequent = {word for word in rarest if len(matches[word]) == _LATEST_MATCHES}
        for size in range(2, len(rarest) + 1):
            for group in combinations(rarest, size):
                if frequent.intersection(group):  # Otherwise all its matches have been read.
                    await look_for(*group)
        weights = {word: 1 / log2(2 + len(matches[word])) for word in words}
        return {
            message_id: (sum(weights[word] for word in sorted(found)), positions[message_id])
            for message_id, found in words_in.items()
        }

    async def _read(self, room: Room, ids: list[str]) -> list[Found]:
        if not ids:
            return []
        listed, values = placeholders(ids)
        rows = await self._db.query(
            f"""SELECT room, also_in, {COLUMNS} FROM messages
                WHERE channel = :channel AND id IN ({listed}) AND kind <> 'gone'""",
            channel=room.top.key,
            **values,
        )
        return [
            Found(Entry._make(entry), Room.parse(also_in or own_room))
            for own_room, also_in, *entry in rows
        ]

    def _all_of(self, room: Room, words: Sequence[str]) -> str:
        if self._db.dialect == "postgres":
            return " & ".join(words)
        quoted = " AND ".join(f'"{word}"' for word in words)
        # Naming the channel lets the index skip the others. An id alone is quicker than a key,
        # whose first words are in every row. Neither holds a quotation mark.
        channel = (
            room.channel if room.channel.isascii() and room.channel.isalnum() else room.top.key
        )
        return f'channel: "{channel}" AND {{text file_text}}: ({quoted})'


def _words(text: str) -> list[str]:
    """Return the distinct words. They hold only letters and digits, so none is query syntax."""
    found = re.findall(r"[^\W_]{1,100}", text.lower())
    return list(dict.fromkeys(found))[:_MAX_WORDS]
