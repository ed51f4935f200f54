"""Chooses how to read stdin, and reads a whole task from it."""

import sys
from typing import TextIO

from panelist.adapters.terminal.reader import MAX_INPUT_BYTES, TOO_LONG, Reader
from panelist.core.support.errors import ConfigError
from panelist.core.support.text import decode_text


def read_task(stream: TextIO) -> str:
    """Read all of the stream. Past the limit, stop reading and raise `ConfigError`."""
    data: bytes | str = getattr(stream, "buffer", stream).read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise ConfigError(f"stdin {TOO_LONG}")
    return decode_text(data) if isinstance(data, bytes) else data.removeprefix("\ufeff")


def at_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def open_reader() -> Reader:
    if not at_keyboard():
        return Reader()
    # prompt_toolkit is slow to import, and a pipe does not need it.
    from panelist.adapters.terminal.keyboard import Keyboard

    return Keyboard()
