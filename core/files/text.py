"""Reads a text file."""

import re

from panelist.core.files.errors import Unreadable
from panelist.core.support.text import decode_text

# Tabs, line ends and the escape that starts a colour code are not among these.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_text(data: bytes) -> str:
    """Decode a text file. Refuse it if more than 2% of its characters are not text."""
    text = decode_text(data)
    not_text = len(_CONTROL_CHARACTER.findall(text)) + text.count("\ufffd")
    if not_text > max(1, len(text) // 50):
        raise Unreadable("The file is not text. Send it as plain text, CSV or PDF.")
    return text


def normalise(text: str) -> str:
    """Remove control characters, and end every line with `\\n`."""
    return _CONTROL_CHARACTER.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
