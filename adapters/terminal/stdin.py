"""Chooses how to read stdin."""

import sys

from panelist.adapters.terminal.reader import Reader


def at_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def open_reader() -> Reader:
    if not at_keyboard():
        return Reader()
    # prompt_toolkit is slow to import, and a pipe does not need it.
    from panelist.adapters.terminal.keyboard import Keyboard

    return Keyboard()
