"""Reads a settings file however the owner's editor saved it."""

import codecs
import re
from pathlib import Path

from panelist.core.support.errors import ConfigError

DOUBLE_CURLY = "“”„‟«»"
SINGLE_CURLY = "‘’‚‛"
# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    """The file's text, with `\\n` line ends and no byte-order mark."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"{path}: cannot be read ({error.strerror}); check its path, owner and mode"
        ) from None
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # Legacy code pages cannot be told apart, and a wrong guess would garble a prompt.
        line = _plain_lines(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise ConfigError(
            f"{path}, line {line}: the text is not {encoding.upper()}; save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise ConfigError(f"{path}: holds NUL bytes or mixed encodings; save it as UTF-8 text")
    # Files that were joined together have a mark inside; DOS tools end a file with Ctrl-Z.
    return _plain_lines(text.replace("\ufeff", "").rstrip("\x1a"))


def plain_spaces(text: str) -> str:
    """`text` without the invisible characters that come along from web pages and chat."""
    return re.sub(r"[^\S\n\t]", " ", re.sub("[\u200b\u2060]", "", text))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def _plain_lines(text: str) -> str:
    return re.sub(r"\r*\n|\r", "\n", text)
