"""What Slack allows: scopes, rate limits, sizes, and the behaviours that nobody has verified."""

import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import groupby

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt().enable("table")

# Method: (the scope that it needs, calls a minute). `*` is the kind of channel.
METHODS = {
    "agents.sessions.setStatus": ("chat:write", 50),
    "apps.connections.open": (None, 50),
    "assistant.threads.setStatus": ("chat:write", 600),
    "auth.test": (None, 600),
    "chat.appendStream": ("chat:write", 100),
    "chat.delete": ("chat:write", 50),
    "chat.postEphemeral": ("chat:write", 100),
    "chat.postMessage": ("chat:write", 600),
    "chat.startStream": ("chat:write", 20),
    "chat.stopStream": ("chat:write", 20),
    "chat.update": ("chat:write", 50),
    "conversations.history": ("*:history", 50),
    "conversations.info": ("*:read", 50),
    "conversations.replies": ("*:history", 50),
    "files.completeUploadExternal": ("files:write", 100),
    "files.delete": ("files:write", 50),
    "files.getUploadURLExternal": ("files:write", 100),
    "files.info": ("files:read", 100),
    "reactions.add": ("reactions:write", 50),
    "reactions.remove": ("reactions:write", 20),
    "usergroups.create": ("usergroups:write", 20),
    "usergroups.disable": ("usergroups:write", 20),
    "usergroups.enable": ("usergroups:write", 20),
    "usergroups.list": ("usergroups:read", 20),
    "usergroups.update": ("usergroups:write", 20),
    "usergroups.users.list": ("usergroups:read", 20),
    "users.conversations": ("*:read", 20),
    "users.info": ("users:read", 100),
    "views.open": (None, 100),
}
KINDS = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}


class Refusal(Exception):
    def __init__(self, error, status=200, **fields):
        self.error, self.status, self.fields = error, status, fields


def is_true(argument):
    return argument in (True, 1, "1", "true")


def refuse(condition, error, **fields):
    if condition:
        raise Refusal(error, **fields)


@dataclass
class Quirks:
    """One switch for each behaviour that Slack does not document. The defaults assume the worst."""

    edit_keeps_persona: bool = False
    persona_can_be_deleted: bool = False
    stop_keeps_metadata: bool = False
    """Whether the metadata given to chat.stopStream can be read back."""
    open_stream_shows_text: bool = False
    """Whether history has the text of a stream that is still open."""
    replies_repeat_parent: bool = True
    """On every page, whatever `oldest` says."""
    redelivers_after_outage: bool = False
    """Whether events that found no client arrive as retries once one connects."""
    read_lag: float = 0.5
    """Seconds before history shows a post of ours."""
    page_size: int = 15
    """The most that a page of history holds, whatever `limit` asks for."""
    post_burst: int = 5
    """Posts that a channel takes at once, before one a second applies."""
    takes_markdown: bool = True
    """Whether posts and edits take `markdown_text`."""
    stream_bytes: int = 10_600
    stream_seconds: float = 300

    @classmethod
    def best_case(cls):
        return cls(
            edit_keeps_persona=True,
            persona_can_be_deleted=True,
            stop_keeps_metadata=True,
            open_stream_shows_text=True,
            replies_repeat_parent=False,
            redelivers_after_outage=True,
            read_lag=0,
            page_size=999,
            post_burst=20,
            stream_bytes=48_000,
            stream_seconds=600,
        )


class RateLimits:
    def __init__(self, quirks):
        self._quirks = quirks
        self._calls = defaultdict(deque)
        self._busy_until = defaultdict(float)

    def admit(self, method, channel):
        now, calls = time.monotonic(), self._calls[method]
        while calls and calls[0] <= now - 60:
            calls.popleft()
        if len(calls) >= METHODS[method][1]:
            raise Refusal("ratelimited", 429, wait=math.ceil(calls[0] + 60 - now))
        if method == "chat.postMessage":
            busy_until = max(self._busy_until[channel], now) + 1
            refuse(busy_until - now > self._quirks.post_burst, "ratelimited", status=429, wait=1)
            self._busy_until[channel] = busy_until
        calls.append(now)


def check_blocks(blocks, most=50, error="invalid_blocks"):
    refuse(len(blocks) > most, error)
    ids = [block["block_id"] for block in blocks if "block_id" in block]
    refuse(len(set(ids)) < len(ids) or any(len(id) > 255 for id in ids), error)
    for block in blocks:
        refuse(block["type"] not in ("section", "actions", "input", "context", "markdown"), error)
        if block["type"] == "markdown":
            check_markdown(block["text"])
        if block["type"] == "section":
            refuse(not 0 < len(block["text"]["text"]) <= 3000, error)
        if block["type"] == "actions":
            refuse(not 0 < len(block["elements"]) <= 25, error)
            refuse(any(e["type"].startswith("multi_") for e in block["elements"]), error)
        controls = controls_of([block])
        refuse(len({c["action_id"] for c in controls}) < len(controls), error)
        for control in controls:
            refuse(not _valid(control), error)


def check_markdown(text):
    """Slack makes a block of each heading, rule, table and fence, and of each run between them."""
    refuse(len(text) > 12_000, "msg_too_long")
    tops = [
        token.type for token in _MARKDOWN.parse(text) if token.level == 0 and token.nesting >= 0
    ]
    runs = groupby(tops, lambda kind: kind in ("heading_open", "hr", "table_open", "fence"))
    refuse(sum(len(list(run)) if own else 1 for own, run in runs) > 50, "invalid_blocks")


def _valid(control):
    if len(control["action_id"]) > 255:
        return False
    if control["type"] == "button":
        return 0 < len(control["text"]["text"]) <= 75 and len(control["value"]) <= 2000
    if control["type"] == "plain_text_input":
        return len(control.get("initial_value", "")) <= 3000
    options = control["options"]
    chosen = control.get("initial_options", [control.get("initial_option", options[0])])
    fits = all(len(o["text"]["text"]) <= 75 and len(o["value"]) <= 150 for o in options)
    return fits and len(options) <= 100 and chosen and all(o in options for o in chosen)


def controls_of(blocks):
    """The buttons, menus and inputs in these blocks, each with its block's id."""
    return [
        {**control, "block_id": block.get("block_id", "")}
        for block in blocks
        for control in (*block.get("elements", ()), block.get("accessory"), block.get("element"))
        if control and "action_id" in control
    ]
