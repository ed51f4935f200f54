"""Writes out the stored conversations as JSON lines or Markdown."""

import json
import re
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from panelist.core.chat.messages import Room
from panelist.core.store.drivers.database import Database, Row
from panelist.core.store.tables import pages
from panelist.core.store.turns import UNPRICED
from panelist.core.support.errors import ConfigError, did_you_mean

Record = dict[str, Any]

_SOURCE = """messages LEFT JOIN turns ON turns.id = messages.id AND messages.kind = 'agent'
             WHERE messages.kind <> 'gone'"""
_OWN = ("position", "id", "sent_at", "kind", "author", "name", "text", "files", "file_text")
_COLUMNS = [f"messages.{name}" for name in _OWN] + ["also_in", "model", "tokens", "micros"]
_ORDER = ["messages.position", "messages.id"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# These are HTML, a picture that a viewer would fetch, and a link definition, which would apply to
# other messages too.
_ACTIVE = re.compile(r"<[A-Za-z/!?]|!\[|\]:")


async def stored_rooms(db: Database) -> list[Room]:
    """Return each channel, followed by its threads."""
    rooms = (Room.parse(key) for (key,) in await db.query("SELECT key FROM rooms"))
    return sorted(rooms, key=lambda room: (room.top.key, room.thread))


def room_named(name: str, rooms: Sequence[Room]) -> Room:
    """Find a room by its key, or by a channel's or a thread's id if only one room has that id."""
    found = [room for room in rooms if name == room.key]
    found = found or [room for room in rooms if name == (room.thread or room.channel)]
    if len(found) > 1:
        keys = ", ".join(room.key for room in found)
        raise ConfigError(f"several rooms are called {name!r}; give one of {keys}")
    if not found:
        hint = did_you_mean(name, (room.channel for room in rooms))
        raise ConfigError(
            f"no room {name!r} is stored.{hint} Give a channel's or a thread's id, "
            "a terminal room's name, or the `room` field of `panelist export`"
        )
    return found[0]


async def records(db: Database, rooms: Sequence[Room], only: Room | None) -> AsyncIterator[Record]:
    """Yield the messages room by room, in the order that agents see them, without deleted ones.

    If `only` is a channel, its threads are included. If it is a thread, so are its first message
    and the channel's turns that were posted in it.
    """
    for room in rooms:
        which, values = "messages.room = :room", {"room": room.key}
        if only and only.thread and room == only.top:
            which += " AND (also_in = :thread OR messages.id = :first)"
            values |= {"thread": only.key, "first": only.thread}
        elif only and only not in (room, room.top):
            continue
        async for rows in pages(db, f"{_SOURCE} AND {which}", _COLUMNS, _ORDER, **values):
            for row in rows:
                yield _record(room, row)


def _record(room: Room, row: Row) -> Record:
    _, id_, sent_at, kind, author, name, text, files, file_text, *of_turn = row
    also_in, model, tokens, micros = of_turn
    return {
        "room": room.key,
        "platform": room.platform,
        "workspace": room.workspace,
        "channel": room.channel,
        "thread": Room.parse(also_in).thread if also_in else room.thread,
        "id": id_,
        "time": (_EPOCH + timedelta(microseconds=sent_at)).isoformat("T", "microseconds"),
        "kind": "person" if kind == "context" else kind,
        "author": author,
        "name": name,
        "text": text,
        "files": [file["name"] for file in json.loads(files or "[]")],
        "file_text": file_text,
        "model": model or None,
        "tokens": tokens,
        "dollars": None if micros in (None, UNPRICED) else micros / 1e6,
    }


def as_json(record: Record) -> str:
    line = json.dumps(record, ensure_ascii=False)
    # JSON allows these characters, but some readers end a line at them and terminals obey them.
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda m: f"\\u{ord(m[0]):04x}", line) + "\n"


class Markdown:
    """Formats records in order. No message can pass for a heading or for another speaker."""

    def __init__(self) -> None:
        self._room = ""

    def __call__(self, record: Record) -> str:
        blocks = []
        if record["room"] != self._room:
            self._room = record["room"]
            blocks.append(f"# {_plain(self._room)}")
        role = " (agent)" if record["kind"] == "agent" else ""
        time = record["time"][:19].replace("T", " ")
        blocks.append(f"**{_plain(record['name']) or 'someone'}**{role}, {time} UTC")
        blocks += [_quoted(text) for text in (record["text"], record["file_text"]) if text]
        if record["files"]:
            blocks.append(f"Files: {_plain(', '.join(record['files']))}")
        return "\n\n".join(blocks) + "\n\n"


def formatter(name: str) -> Callable[[Record], str]:
    return Markdown() if name == "markdown" else as_json


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~|]", r"\\\g<0>", _CONTROL.sub("", " ".join(text.split())))


def _quoted(text: str) -> str:
    text = _CONTROL.sub("", "\n".join(text.splitlines()))
    if _ACTIVE.search(text):
        longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
        fence = "`" * max(3, longest_run + 1)
        text = f"{fence}\n{text}\n{fence}"
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
