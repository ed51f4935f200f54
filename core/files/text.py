"""Reads a text file."""

import re

from panelist.core.files.errors import Unreadable
from panelist.core.support.text import encoding_of

# Tabs, line ends and the escape that starts a colour code are not among these.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_text(data: bytes) -> tuple[str, str]:
    """Return the text, and the name of its encoding if that is a guess at a legacy one.

    The file is refused if more than 2% of its characters are not text.
    """
    encoding = encoding_of(data)
    text = data.decode(encoding, "replace")
    not_text = len(_CONTROL_CHARACTER.findall(text)) + text.count("\ufffd")
    if not_text > max(1, len(text) // 50):
        raise Unreadable("The file is not text. Send it as plain text, CSV or PDF.")
    is_certain = encoding.startswith("utf") or data.isascii()
    return text, "" if is_certain else encoding


def normalise(text: str) -> str:
    """Remove control characters, and end every line with `\\n`."""
    return _CONTROL_CHARACTER.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
