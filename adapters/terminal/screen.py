"""Writes replies and notices to a terminal or a pipe."""

import json
import os
import re
from typing import TextIO
from zlib import crc32

from panelist.core.chat.posts import Persona

# A sequence that is cut off by the end of the text goes too: it may be half of a streamed one.
_ESCAPES = re.compile(
    r"(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)?"
    r"|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"
    r"|\x1b[ -/]*[0-~]?"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)
_COLOURS = ("1;31", "1;32", "1;33", "1;34", "1;35", "1;36")
_DIM = "2"


def inert(text: str) -> str:
    """`text` without anything that a terminal would obey, new lines and tabs aside."""
    return _ESCAPES.sub("", text)


class Screen:
    """Only ever appends, so what it wrote reads the same in a pipe and in the scrollback."""

    def __init__(self, replies: TextIO, notices: TextIO, *, as_json: bool = False) -> None:
        self.broken = False
        """The reader has gone, as `head` does."""
        self._replies = replies
        self._notices = notices
        self._json = as_json
        self._growing = ""
        """The id of the reply whose line is still open."""
        self._shown = ""

    def grow(self, message_id: str, persona: Persona, text: str) -> None:
        """Show a reply so far. If it is not the open one continued, it starts again in full."""
        text = inert(text).rstrip()
        if message_id != self._growing or not text.startswith(self._shown):
            self.close()
            self._growing = message_id
            self._write(self._replies, self._label(persona))
        self._write(self._replies, text[len(self._shown) :])
        self._shown = text

    def reply(self, message_id: str, persona: Persona, text: str) -> None:
        if self._json:
            self._write(self._replies, json.dumps({"agent": persona.name, "text": text}) + "\n")
        else:
            self.grow(message_id, persona, text)
            self.close()

    def notice(self, text: str) -> None:
        self.close()
        self._write(self._notices, _styled(self._notices, _DIM, inert(text)) + "\n")

    def answer(self, text: str) -> None:
        """What a chat command answered. It is no turn, so it stays out of the JSON."""
        self.close()
        self._write(self._notices if self._json else self._replies, inert(text) + "\n")

    def close(self) -> None:
        if self._growing:
            self._write(self._replies, "\n\n")
        self._growing = self._shown = ""

    def _label(self, persona: Persona) -> str:
        name = inert(persona.display_name)
        if self._replies.isatty() and not persona.avatar.isascii() and "/" not in persona.avatar:
            name = f"{inert(persona.avatar)} {name}"
        colour = _COLOURS[crc32(persona.name.encode()) % len(_COLOURS)]
        return _styled(self._replies, colour, f"{name}:") + " "

    def _write(self, stream: TextIO, text: str) -> None:
        encoding = stream.encoding or "utf-8"
        try:
            stream.write(text.encode(encoding, "replace").decode(encoding))
            stream.flush()
        except OSError:
            self.broken = True


def _styled(stream: TextIO, code: str, text: str) -> str:
    if stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        return f"\x1b[{code}m{text}\x1b[0m"
    return text
