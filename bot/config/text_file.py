"""Reads a settings file however the owner's editor saved it."""

import codecs
import re
from pathlib import Path

from panelist.core.support.errors import ConfigError
from panelist.core.support.text import decode_text

DOUBLE_CURLY = "“”„‟«»"
SINGLE_CURLY = "‘’‚‛"
_UNDECODABLE = "\ufffd"


def read_text(path: Path) -> str:
    """Return the file's text, with `\\n` line ends and no byte-order mark."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"{path}: cannot be read ({error.strerror}); check its path, owner and mode"
        ) from None
    # If a legacy editor added to a UTF-8 file, its byte-order mark would be read as three letters.
    text = decode_text(data.removeprefix(codecs.BOM_UTF8))
    text = re.sub(r"\r*\n|\r", "\n", text)
    if "\0" in text:
        raise ConfigError(f"{path}: holds NUL bytes or mixed encodings; save it as UTF-8 text")
    # A sound UTF-8 file may hold the replacement character itself.
    if _UNDECODABLE in text and _UNDECODABLE.encode() not in data:
        line = text.partition(_UNDECODABLE)[0].count("\n") + 1
        raise ConfigError(f"{path}, line {line}: the text cannot be read; save the file as UTF-8")
    # Files that were joined have a byte-order mark inside. DOS tools end a file with Ctrl-Z.
    return text.replace("\ufeff", "").rstrip("\x1a")


def plain_spaces(text: str) -> str:
    """Remove zero-width characters and normalise spaces, as in text pasted from a web page."""
    without_zero_width = re.sub("[\u200b\u2060]", "", text)
    return re.sub(r"[^\S\n\t]", " ", without_zero_width)
