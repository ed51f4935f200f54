"""One terminal room: runs a line as a command or a task, and waits for what follows."""

import asyncio
import re
from collections.abc import Coroutine
from enum import IntEnum
from typing import Any
from uuid import uuid4

from panelist.adapters.terminal.adapter import OWNER, TerminalAdapter
from panelist.adapters.terminal.questions import Questions
from panelist.adapters.terminal.reader import Cancelled, Reader
from panelist.adapters.terminal.screen import Screen
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Message, Room
from panelist.core.engine import Engine
from panelist.core.events import Event, TurnEnded
from panelist.core.inbox.commands import typed_command
from panelist.core.support.concurrency import wait
from panelist.core.support.errors import PanelistError, StoreError
from panelist.core.team import APP_NAME, Team


class Outcome(IntEnum):
    """How a line ended. The values are exit statuses."""

    DONE = 0
    FAILED = 1
    REFUSED = 2
    STOPPED = 130


class Conversation:
    def __init__(
        self, engine: Engine, room: Room, reader: Reader, screen: Screen, *, stream: bool
    ) -> None:
        self._engine = engine
        self._room = room
        self._reader = reader
        self._screen = screen
        self._questions = Questions(reader, screen)
        self._adapter = TerminalAdapter(room.platform, screen, stream=stream)
        self._outcome = Outcome.DONE

    async def open(self) -> None:
        # Another terminal may be in the middle of its own room on the same database.
        await self._engine.attach(self._adapter, resume=False)

    async def command(self, line: str, fields: dict[str, str] | None = None) -> CommandReply:
        return await self._engine.inbox.command(self._room, OWNER, line, fields)

    async def obey(self, line: str) -> Outcome:
        """Run a chat command to its end."""
        reply = await self.command(line)
        if reply.failed:
            self._screen.notice(reply.text)
            return Outcome.REFUSED
        if line.strip().lower() == "summary":  # the one command that starts a discussion
            return await self._sit_through(self._idle())
        await self.follow(reply)
        return Outcome.DONE

    async def follow(self, reply: CommandReply) -> None:
        """Show a command's reply, and ask what its controls ask."""
        while True:
            if reply.text and not (reply.form and self._reader.present):
                self._screen.answer(reply.text)
            try:
                choice = await self._questions.put(reply) if self._reader.present else None
            except (Cancelled, EOFError):
                return
            if choice is None:
                return
            reply = await self.command(*choice)

    async def discuss(self, text: str, *, whole_team: bool = False) -> Outcome:
        """Run a task to its end."""
        message = Message(self._room, uuid4().hex, OWNER, text, direct=True)
        self._adapter.whispered.clear()
        try:
            return await self._sit_through(self._engine.ask(message, () if whole_team else None))
        except StoreError:
            raise
        except PanelistError as refusal:
            # The engine whispers the same reason, and it should be read once.
            if not await wait(self._adapter.whispered, 1):
                self._screen.notice(str(refusal))
            return Outcome.REFUSED

    async def _idle(self) -> None:
        while self._room in await self._engine.store.tasks.busy_rooms(self._room.platform):
            await asyncio.sleep(0.05)

    async def _sit_through(self, discussion: Coroutine[Any, Any, object]) -> Outcome:
        self._outcome = Outcome.DONE
        self._engine.listeners.append(self._note)
        running = asyncio.ensure_future(discussion)
        try:
            while not running.done():
                await self._attend(running)
        except asyncio.CancelledError:
            # Left open, the task would be answered at the next start, ahead of the new one.
            await self.command("stop")
            raise
        finally:
            running.cancel()
            self._engine.listeners.remove(self._note)
            self._screen.close()
        running.result()
        return self._outcome

    def _note(self, event: Event) -> None:
        match event:
            case TurnEnded(state="failed", caller="") if event.room == self._room:
                self._outcome = Outcome.FAILED

    async def _attend(self, running: asyncio.Future[Any]) -> None:
        """Wait for the discussion's end, for Ctrl-C or for a question, and deal with it."""
        offered = asyncio.ensure_future(self._adapter.offers.get())
        interrupted = asyncio.ensure_future(self._reader.interruption())
        await _first(running, offered, interrupted)
        if not interrupted.cancelled():
            await self._stop()
        elif not offered.cancelled():
            # An approval can run out of time while its question is on the screen.
            await _first(running, asyncio.ensure_future(self._decide(offered.result())))

    async def _decide(self, offer: CommandReply) -> None:
        try:
            choice = await self._questions.put(offer) if self._reader.present else None
        except Cancelled:
            await self._stop()
            return
        except EOFError:
            choice = None
        # Nobody else can press a button here, so no answer is a no.
        refusals = [b.command for b in offer.buttons if b.command.startswith("deny ")]
        if line := choice[0] if choice else next(iter(refusals), ""):
            self._screen.notice((await self.command(line)).text)

    async def _stop(self) -> None:
        self._outcome = Outcome.STOPPED
        self._screen.notice((await self.command("stop")).text)


def command_line(text: str, team: Team) -> str | None:
    """What follows `/panel`, or `@panel` if the whole line parses as a command."""
    if found := re.fullmatch(rf"/{APP_NAME}(?:\s+(.*))?", text, re.IGNORECASE | re.DOTALL):
        return found[1] or "menu"
    return typed_command(text, team)


async def _first(kept: asyncio.Future[Any], *others: asyncio.Future[Any]) -> None:
    """Wait until any of them is done, then end the `others`, which may hold the keyboard."""
    try:
        await asyncio.wait([kept, *others], return_when=asyncio.FIRST_COMPLETED)
    finally:
        for other in others:
            other.cancel()
        await asyncio.wait(others)
    for other in others:
        if not other.cancelled():
            other.result()
