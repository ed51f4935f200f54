"""Reads from a real terminal. Ctrl-C arrives as a key and not a signal, so any thread can read."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.filters import has_completions
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead, store_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from panelist.adapters.terminal.completion import ChatCompleter
from panelist.adapters.terminal.reader import PromptCancelled, Reader
from panelist.core.team import Team

_KEYS = KeyBindings()


@_KEYS.add("tab", filter=~has_completions)
def _complete(event: KeyPressEvent) -> None:
    """Complete at once. prompt_toolkit would do it later, and give up if another key came first."""
    buffer = event.current_buffer
    found = list(buffer.completer.get_completions(buffer.document, CompleteEvent()))
    if len(found) == 1:
        buffer.apply_completion(found[0])
    else:
        buffer.start_completion(insert_common_part=True)


class Keyboard(Reader):
    def __init__(self) -> None:
        self._input = create_input()
        self._output = create_output(always_prefer_tty=True)
        if isinstance(self._output, Vt100_Output):
            # Some terminals never report the cursor's position, and asking would delay each prompt.
            self._output.enable_cpr = False
        self._history = InMemoryHistory()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._input.raw_mode():
            yield

    async def line(self, team: Team) -> str:
        return await self._read(
            PromptSession(
                "> ",
                completer=ChatCompleter(team),
                complete_while_typing=False,
                key_bindings=_KEYS,
                history=self._history,
                reserve_space_for_menu=5,
                input=self._input,
                output=self._output,
                interrupt_exception=PromptCancelled,
            )
        )

    async def answer(self, question: str) -> str:
        # What was typed before the question appeared must not approve a tool call.
        clear_typeahead(self._input)
        return await self._read(
            PromptSession(
                question,
                input=self._input,
                output=self._output,
                interrupt_exception=PromptCancelled,
            )
        )

    async def interruption(self) -> None:
        pressed = asyncio.Event()

        def read_keys() -> None:
            for key in self._input.read_keys():
                if key.key == Keys.ControlC:
                    clear_typeahead(self._input)
                    pressed.set()
                else:
                    store_typeahead(self._input, [key])
            if self._input.closed:
                pressed.set()

        with self._input.attach(read_keys):
            await pressed.wait()

    async def _read(self, session: PromptSession[str]) -> str:
        return await session.prompt_async(handle_sigint=False, set_exception_handler=False)
