import io
import sys

import pytest

from panelist.adapters.terminal.reader import MAX_INPUT_BYTES, Reader
from panelist.adapters.terminal.stdin import read_task
from panelist.core.support.errors import ConfigError


class Endless(io.RawIOBase):
    given = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        buffer[:] = b"x" * len(buffer)
        self.given += len(buffer)
        return len(buffer)


def as_stdin(raw):
    return io.TextIOWrapper(io.BufferedReader(raw), encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_task_is_read_as_its_file_was_saved(encoding):
    text = "Grüße aus Köln, und schöne Ferien.\n"
    assert read_task(as_stdin(io.BytesIO(text.encode(encoding)))) == text


def test_an_endless_task_is_refused_at_the_limit():
    source = Endless()
    with pytest.raises(ConfigError, match="limit of 2 MB"):
        read_task(as_stdin(source))
    assert source.given < 2 * MAX_INPUT_BYTES


async def test_an_endless_line_of_a_chat_is_refused_at_the_limit(monkeypatch):
    source = Endless()
    monkeypatch.setattr(sys, "stdin", as_stdin(source))
    with pytest.raises(ConfigError, match="limit of 2 MB"):
        await Reader().answer("")
    assert source.given < 2 * MAX_INPUT_BYTES
