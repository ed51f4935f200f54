"""Where the owner's lines come from."""

import asyncio
import sys
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext

from panelist.core.team import Team


class Cancelled(Exception):
    """The owner pressed Ctrl-C at a prompt."""


class Reader:
    """Reads through `input()`: a pipe, or a notebook's box. `EOFError` is the end of the input."""

    present = True
    """Whether questions can be put."""
    _reading: Future[str] | None = None

    def holding(self) -> AbstractContextManager[None]:
        """Wraps the whole conversation."""
        return nullcontext()

    async def line(self, team: Team) -> str:
        """The next task or command."""
        return await self.answer("")

    async def answer(self, question: str) -> str:
        # A read cannot be called off, so the line of one that nobody awaits goes to the next.
        self._reading = self._reading or _start_reading(question)
        line = await asyncio.wrap_future(self._reading)
        self._reading = None
        return line

    async def interruption(self) -> None:
        """Returns when the owner wants the discussion stopped."""
        await asyncio.Future()


class Nobody(Reader):
    """For a script, which cannot answer a question."""

    present = False


def _start_reading(question: str) -> Future[str]:
    """Not on the loop's executor: the process could not exit while that waits for a line."""
    read: Future[str] = Future()
    read.set_running_or_notify_cancel()

    def ask(kept_open: object) -> None:
        try:
            read.set_result(input(question).removeprefix("\ufeff"))
        except (EOFError, KeyboardInterrupt, OSError, RuntimeError, StopIteration):
            read.set_exception(EOFError())
        except Exception as error:
            read.set_exception(error)

    # Python aborts if it closes stdin at exit while this thread reads; a reference prevents that.
    threading.Thread(target=ask, args=[sys.stdin], daemon=True).start()
    return read


def at_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def owners_reader() -> Reader:
    if not at_keyboard():
        return Reader()
    from panelist.adapters.terminal.keyboard import Keyboard

    return Keyboard()
