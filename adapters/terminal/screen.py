"""Writes replies and notices to a terminal or a pipe."""

import json
import os
import re
from pathlib import Path
from typing import TextIO
from zlib import crc32

from panelist.core.chat.decisions import Decision
from panelist.core.chat.posts import Persona

# This also matches a sequence that the end of the text cuts off, as happens during streaming.
_ESCAPES = re.compile(
    r"(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)?"
    r"|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"
    r"|\x1b[ -/]*[0-~]?"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)
_COLOURS = ("1;31", "1;32", "1;33", "1;34", "1;35", "1;36")
_DIM = "2"


def strip_escapes(text: str) -> str:
    """Remove escape sequences and control characters, except new lines and tabs."""
    return _ESCAPES.sub("", text)


class Screen:
    """The screen only appends, so its output reads the same in a pipe and in the scrollback."""

    def __init__(self, replies: TextIO, notices: TextIO, *, as_json: bool = False) -> None:
        self.broken = False
        """True once the program that reads the output has closed it, as `head` does."""
        self._replies = replies
        self._notices = notices
        self._json = as_json
        self._open_reply = ""
        """The id of the reply whose line is still open."""
        self._shown = ""

    def grow(self, message_id: str, persona: Persona, text: str) -> None:
        """Show a reply so far. Unless it continues the open reply, it is printed from its start."""
        text = strip_escapes(text).rstrip()
        if message_id != self._open_reply or not text.startswith(self._shown):
            self.close()
            self._open_reply = message_id
            self._write(self._replies, self._label(persona))
        self._write(self._replies, text[len(self._shown) :])
        self._shown = text

    def reply(
        self, message_id: str, persona: Persona, text: str, decision: Decision | None = None
    ) -> None:
        if self._json:
            line: dict[str, object] = {"agent": persona.name, "text": text}
            if decision:
                line["decision"] = {"choice": decision.choice, "votes": decision.votes}
            self._write(self._replies, json.dumps(line) + "\n")
        else:
            self.grow(message_id, persona, text)
            self.close()

    def file(self, persona: Persona, path: Path) -> None:
        """Say where an agent's file was saved."""
        text = f"Saved {path}"
        if self._json:
            line = {"agent": persona.name, "text": text, "file": str(path)}
            self._write(self._replies, json.dumps(line) + "\n")
        else:
            self.reply(str(path), persona, text)

    def notice(self, text: str) -> None:
        self.close()
        self._write(self._notices, _styled(self._notices, _DIM, strip_escapes(text)) + "\n")

    def answer(self, text: str) -> None:
        """Print a chat command's reply. It is not a turn, so it stays out of the JSON."""
        self.close()
        self._write(self._notices if self._json else self._replies, strip_escapes(text) + "\n")

    def close(self) -> None:
        """End the open reply, if there is one."""
        if self._open_reply:
            self._write(self._replies, "\n\n")
        self._open_reply = self._shown = ""

    def _label(self, persona: Persona) -> str:
        name = strip_escapes(persona.display_name)
        is_emoji = not persona.avatar.isascii() and "/" not in persona.avatar
        if is_emoji and self._replies.isatty():
            name = f"{strip_escapes(persona.avatar)} {name}"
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
