"""The people, channels and messages of the loopback workspace."""

import re
import time
from dataclasses import dataclass, field
from itertools import count

from panelist.core.support.clock import now

TEAM, APP, BOT, BOT_USER = "T0TEAM", "A0PANEL", "B0PANEL", "U0PANEL"
_PING = re.compile(
    r"<!(channel|here|everyone|group)[|>]|<(?:!subteam\^|@)(\w+)[|>]"
    r"|(?<![\w<|])@(channel|here|everyone)\b"
)


@dataclass
class StoredMessage:
    """A message: `wire` is what Slack's API shows of it."""

    channel: str
    wire: dict
    ours: bool = False
    readable_at: float = 0
    stream_closes_at: float = 0
    markdown: bool = False
    """Whether its text was sent as standard Markdown, and not as mrkdwn."""
    locked: bool = False
    """Whether its thread takes no more replies."""
    edits: int = 0
    pinged: int = 0

    @property
    def ts(self):
        return self.wire["ts"]

    @property
    def thread(self):
        return self.wire.get("thread_ts", "")

    @property
    def streaming(self):
        return time.monotonic() < self.stream_closes_at


@dataclass
class Channel:
    id: str
    name: str
    kind: str = "public_channel"
    member: bool = True
    archived: bool = False
    shared: bool = False
    """With another organisation."""
    topic: str = ""
    forbids_threads: bool = False
    messages: dict = field(default_factory=dict)

    @property
    def wire(self):
        return {
            "id": self.id,
            **({} if self.kind == "im" else {"name": self.name}),
            "is_im": self.kind == "im",
            "is_private": self.kind != "public_channel",
            "is_member": self.member,
            "is_archived": self.archived,
            "is_ext_shared": self.shared,
            "is_mpim": self.kind == "mpim",
            "topic": {"value": self.topic, "creator": "", "last_set": 0},
            **({"is_non_threadable": True} if self.forbids_threads else {}),
        }


class Workspace:
    def __init__(self):
        self.users, self.channels, self.groups, self.files, self.messages = {}, {}, {}, {}, {}
        self.ids = {"app": BOT_USER}
        self.pings = []
        self._serial = count(1)
        self._last_ts = 0
        self.users[BOT_USER] = {"id": BOT_USER, "name": "panel", "team_id": TEAM, "is_bot": True}

    def new_id(self, prefix):
        return f"{prefix}{next(self._serial):08d}"

    def new_ts(self):
        self._last_ts = max(self._last_ts + 1, now())
        return f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06d}"

    def add_user(self, name, **fields):
        id = self.ids[name] = self.new_id("U")
        profile = {"display_name": name, "real_name": name.title()}
        self.users[id] = {"id": id, "name": name, "team_id": TEAM, "profile": profile, **fields}
        return id

    def add_channel(self, name, kind="public_channel", **fields):
        id = self.ids[name] = self.new_id("D" if kind == "im" else "C")
        self.channels[id] = Channel(id, name, kind, **fields)
        return id

    def add_group(self, handle, name, created_by, **fields):
        id = self.new_id("S")
        group = {"id": id, "handle": handle, "name": name, "created_by": created_by}
        self.groups[id] = {**group, "description": "", "date_delete": 0, **fields}
        return self.groups[id]

    def add_message(self, channel, wire, **fields):
        message = StoredMessage(channel, {"type": "message", "ts": self.new_ts(), **wire}, **fields)
        self.messages[message.ts] = self.channels[channel].messages[message.ts] = message
        if parent := self.messages.get(message.thread):
            replies = parent.wire.get("reply_count", 0) + 1
            parent.wire.update(thread_ts=parent.ts, reply_count=replies, latest_reply=message.ts)
            writers = [*parent.wire.get("reply_users", ()), wire.get("user") or wire["bot_id"]]
            parent.wire["reply_users"] = list(dict.fromkeys(writers))[:5]
        return message

    def remove_message(self, message):
        del self.messages[message.ts], self.channels[message.channel].messages[message.ts]

    def pings_in(self, text, blocks=()):
        """List whom this would notify, assuming that every form which may ping does ping."""
        shown = "\n".join(b["text"]["text"] for b in blocks if b["type"] == "section") or text
        found = [next(filter(None, match.groups())) for match in _PING.finditer(shown)]
        if blocks:
            found += [name for name in self.pings_in(text) if name not in map(self._name, found)]
        return [self._name(target) for target in found]

    def _name(self, target):
        known = self.users.get(target) or self.groups.get(target) or {}
        return known.get("handle") or known.get("name") or target

    def notify(self, message):
        """Record the pings of a message of ours, judged on its joined text."""
        found = self.pings_in(message.wire["text"], message.wire.get("blocks", ()))
        self.pings += found[message.pinged :]
        message.pinged = max(message.pinged, len(found))
