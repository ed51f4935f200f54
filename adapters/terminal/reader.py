"""Reads the owner's lines, from a pipe, a notebook or a keyboard."""

import asyncio
import inspect
import io
import sys
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext

from panelist.core.support.errors import ConfigError
from panelist.core.team import Team

MAX_INPUT_BYTES = 2 * 2**20
TOO_LONG = (
    f"is longer than the limit of {MAX_INPUT_BYTES // 2**20} MB; send a part of it, or list the "
    "file in shared_files so that the agents can search it"
)


class PromptCancelled(Exception):
    """The owner pressed Ctrl-C at a prompt."""


class Reader:
    """Reads with `input()`, from a pipe or a notebook. It raises `EOFError` at the input's end."""

    can_answer = True
    """Whether somebody is there to answer questions."""
    _reading: Future[str] | None = None

    def exclusive(self) -> AbstractContextManager[None]:
        """Keep control of the input for the whole conversation, also between prompts."""
        return nullcontext()

    async def line(self, team: Team) -> str:
        """Read the next task or command."""
        return await self.answer("")

    async def answer(self, question: str) -> str:
        # `input()` cannot be cancelled, so the next caller takes over an abandoned read.
        self._reading = self._reading or _start_reading(question)
        line = await asyncio.wrap_future(self._reading)
        self._reading = None
        return line

    async def interruption(self) -> None:
        """Wait until the owner asks to stop the discussion."""
        await asyncio.Future()


class NoReader(Reader):
    """Stands in for the owner when a script is running, which cannot answer questions."""

    can_answer = False


def _read_line(question: str) -> str:
    """Work like `input`, but raise `ConfigError` for an endless line in a pipe."""
    if not isinstance(sys.stdin, io.TextIOWrapper) or not inspect.isbuiltin(input):
        return input(question)  # A notebook replaces `input` with its own box.
    print(question, end="", flush=True)
    line = sys.stdin.readline(MAX_INPUT_BYTES + 1)
    if not line:
        raise EOFError
    if len(line) > MAX_INPUT_BYTES:
        raise ConfigError(f"a line on stdin {TOO_LONG}")
    return line.removesuffix("\n")


def _start_reading(question: str) -> Future[str]:
    """Read on a daemon thread. A thread of the loop's executor would keep the process alive."""
    read: Future[str] = Future()
    read.set_running_or_notify_cancel()

    def ask(kept_open: object) -> None:
        try:
            read.set_result(_read_line(question).removeprefix("\ufeff"))
        except (EOFError, KeyboardInterrupt, OSError, RuntimeError, StopIteration):
            read.set_exception(EOFError())
        except Exception as error:
            read.set_exception(error)

    # Python aborts if it closes stdin at exit while this thread reads; a reference prevents that.
    threading.Thread(target=ask, args=[sys.stdin], daemon=True).start()
    return read
