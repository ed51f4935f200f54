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
_KEPT = {
    "note": """SELECT number, created_at, author, name, text, '' FROM notes
               WHERE room = :room ORDER BY number""",
    "schedule": """SELECT name, created_at, author, '', task, cron FROM schedules
                   WHERE channel = :channel AND room = :room ORDER BY created_at""",
}
"""The queries for the simple kinds of record that are not messages."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# These are HTML, a picture that a viewer would fetch, and a link definition, which would apply to
# other messages too.
_ACTIVE = re.compile(r"<[A-Za-z/!?]|!\[|\]:")


async def stored_rooms(db: Database) -> list[Room]:
    """Return each channel, followed by its threads."""
    keys = "SELECT key FROM rooms UNION SELECT room FROM notes UNION SELECT room FROM schedules"
    rooms = (Room.parse(key) for (key,) in await db.query(keys))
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
    """Yield each room's messages in the order that agents see them, and then what else it keeps.

    If `only` is a channel, its threads are included. If it is a thread, so are its first message
    and the channel's turns that were posted in it.
    """
    channel = None
    for room in rooms:
        which, values = "messages.room = :room", {"room": room.key}
        if only and only.thread and room == only.top:
            which += " AND (also_in = :thread OR messages.id = :first)"
            values |= {"thread": only.key, "first": only.thread}
        elif only and only not in (room, room.top):
            continue
        if room.top != channel:
            channel = room.top
            with_documents, made_files = await _files_in(db, channel)
        async for rows in pages(db, f"{_SOURCE} AND {which}", _COLUMNS, _ORDER, **values):
            for row in rows:
                record = _message_record(room, row)
                if record["id"] in with_documents:
                    record["documents"] = await _documents(db, room, record["id"])
                record["files"] += made_files.get(record["id"], [])
                yield record
        if only is None or only in (room, room.top):
            async for record in _kept_records(db, room):
                yield record


async def _files_in(db: Database, channel: Room) -> tuple[set[str], dict[str, list[str]]]:
    """Return the ids of the messages with documents, and the names of each turn's own files."""
    with_documents = await db.query(
        "SELECT message FROM attachments WHERE channel = :channel", channel=channel.key
    )
    made_files: dict[str, list[str]] = {}
    for turn, name in await db.query(
        "SELECT turn, name FROM files WHERE channel = :channel ORDER BY created_at",
        channel=channel.key,
    ):
        made_files.setdefault(turn, []).append(name)
    return {message_id for (message_id,) in with_documents}, made_files


async def _documents(db: Database, room: Room, message_id: str) -> list[dict[str, str]]:
    rows = await db.query(
        """SELECT name, text FROM attachments WHERE channel = :channel AND message = :message
           ORDER BY number""",
        channel=room.top.key,
        message=message_id,
    )
    return [{"name": name, "text": text} for name, text in rows]


async def _kept_records(db: Database, room: Room) -> AsyncIterator[Record]:
    for kind, query in _KEPT.items():
        for row in await db.query(query, room=room.key, channel=room.top.key):
            record_id, created_at, author, name, text, cron = row
            record = _record(room, str(record_id), created_at, kind, author, name, text)
            yield record | {"cron": cron} if cron else record
    # A vote that is still open is sealed, even from the owner.
    decisions = await db.query(
        """SELECT id, created_at, author, record FROM decisions
           WHERE channel = :channel AND reply_room = :room AND state NOT IN ('open', 'voting')
           ORDER BY created_at""",
        room=room.key,
        channel=room.top.key,
    )
    for decision_id, created_at, author, stored in decisions:
        votes = await db.query(
            "SELECT author, choice, note FROM votes WHERE decision = :id ORDER BY author",
            id=decision_id,
        )
        yield _record(room, decision_id, created_at, "decision", author, "", "") | {
            "decision": json.loads(stored),
            "votes": [{"author": by, "choice": choice, "note": note} for by, choice, note in votes],
        }


def _message_record(room: Room, row: Row) -> Record:
    _, message_id, sent_at, kind, author, name, text, files, file_text, *of_turn = row
    also_in, model, tokens, micros = of_turn
    kind = "person" if kind == "context" else kind
    return _record(room, message_id, sent_at, kind, author, name, text) | {
        "thread": Room.parse(also_in).thread if also_in else room.thread,
        "files": [file["name"] for file in json.loads(files or "[]")],
        "file_text": file_text,
        "model": model or None,
        "tokens": tokens,
        "dollars": None if micros in (None, UNPRICED) else micros / 1e6,
    }


def _record(
    room: Room, record_id: str, time: int, kind: str, author: str, name: str, text: str
) -> Record:
    """Return a record with every field, so that a reader can treat all kinds alike."""
    return {
        "room": room.key,
        "platform": room.platform,
        "workspace": room.workspace,
        "channel": room.channel,
        "thread": room.thread,
        "id": record_id,
        "time": (_EPOCH + timedelta(microseconds=time)).isoformat("T", "microseconds"),
        "kind": kind,
        "author": author,
        "name": name,
        "text": text,
        "files": [],
        "file_text": "",
        "documents": [],
        "model": None,
        "tokens": None,
        "dollars": None,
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
        role = "" if record["kind"] in ("person", "command") else f" ({record['kind']})"
        time = record["time"][:19].replace("T", " ")
        blocks.append(f"**{_plain(record['name']) or 'someone'}**{role}, {time} UTC")
        blocks += [_quoted(text) for text in (record["text"], record["file_text"]) if text]
        for document in record["documents"]:
            blocks += [f"All of {_plain(document['name'])}:", _quoted(document["text"])]
        if record["kind"] == "decision":
            details = {"decision": record["decision"], "votes": record["votes"]}
            blocks.append(_quoted(json.dumps(details, ensure_ascii=False, indent=2), as_code=True))
        if record["files"]:
            blocks.append(f"Files: {_plain(', '.join(record['files']))}")
        return "\n\n".join(blocks) + "\n\n"


def formatter(name: str) -> Callable[[Record], str]:
    return Markdown() if name == "markdown" else as_json


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~|]", r"\\\g<0>", _CONTROL.sub("", " ".join(text.split())))


def _quoted(text: str, *, as_code: bool = False) -> str:
    text = _CONTROL.sub("", "\n".join(text.splitlines()))
    if as_code or _ACTIVE.search(text):
        longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
        fence = "`" * max(3, longest_run + 1)
        text = f"{fence}\n{text}\n{fence}"
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
