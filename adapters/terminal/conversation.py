"""Runs a line in a terminal room, as a command or as a task, and waits until it is over."""

import asyncio
from collections.abc import Coroutine, Sequence
from enum import IntEnum
from typing import Any
from uuid import uuid4

from panelist.adapters.common.local import OWNER, slash_command
from panelist.adapters.terminal.adapter import TerminalAdapter
from panelist.adapters.terminal.questions import Questions
from panelist.adapters.terminal.reader import PromptCancelled, Reader
from panelist.adapters.terminal.screen import Screen
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Message, Room
from panelist.core.engine import Engine
from panelist.core.events import DiscussionStarted, Event, TurnEnded
from panelist.core.inbox.commands import typed_command
from panelist.core.store.tasks import Task
from panelist.core.support.concurrency import wait
from panelist.core.support.errors import PanelistError, StoreError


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
        self._adapter = TerminalAdapter(room.platform, screen, stream=stream, store=engine.store)
        self._outcome = Outcome.DONE

    async def open(self) -> None:
        # Open tasks are not resumed: another terminal may be running them on the same database.
        await self._engine.attach(self._adapter, resume=False)

    async def command_in(self, text: str) -> str | None:
        """Return the command line in `text`, or None if it is a task.

        Anything after `/panel` is a command. After `@panel`, the rules for a message in a chat
        apply, so `@panel continue` is a task unless a reply was cut short.
        """
        if line := slash_command(text):
            return line
        inbox = self._engine.inbox
        line = typed_command(text, await inbox.team_in(self._room))
        if line and await inbox.commands.prepare_typed(self._message(text), line):
            return line
        return None

    async def command(self, line: str, fields: dict[str, str] | None = None) -> CommandReply:
        return await self._engine.inbox.command(self._room, OWNER, line, fields)

    async def run_command(self, line: str) -> Outcome:
        """Run a chat command, with any questions or discussion that it leads to."""
        earlier_tasks = await self._open_tasks()
        started: set[str] = set()

        def record_start(event: Event) -> None:
            if isinstance(event, DiscussionStarted) and event.room == self._room:
                started.add(event.task)

        self._engine.listeners.append(record_start)
        try:
            reply = await self.command(line)
            started |= await self._open_tasks() - earlier_tasks
        finally:
            self._engine.listeners.remove(record_start)
        if reply.failed:
            self._screen.notice(reply.text)
            return Outcome.REFUSED
        if started:  # Commands such as `summary` and `retry` start a discussion.
            return await self._wait_for_discussion(self._until_idle())
        await self.show_reply(reply)
        return Outcome.DONE

    async def show_reply(self, reply: CommandReply) -> None:
        """Show a command's reply. If it has buttons, a menu or a form, ask the owner about them."""
        while True:
            if reply.text and not (reply.form and self._reader.can_answer):
                self._screen.answer(reply.text)
            try:
                choice = await self._questions.ask(reply) if self._reader.can_answer else None
            except (PromptCancelled, EOFError):
                return
            if choice is None:
                return
            reply = await self.command(choice.line, choice.fields)

    async def discuss(
        self, text: str, files: Sequence[Attachment] = (), *, whole_team: bool = False
    ) -> Outcome:
        """Send a task, and wait until its discussion is over."""
        message = self._message(text, files)
        self._adapter.whispered.clear()
        try:
            return await self._wait_for_discussion(
                self._engine.ask(message, () if whole_team else None)
            )
        except StoreError:
            raise
        except PanelistError as refusal:
            # The engine usually whispers the same reason. It is printed here only if not.
            if not await wait(self._adapter.whispered, 1):
                self._screen.notice(str(refusal))
            return Outcome.REFUSED

    def _message(self, text: str, files: Sequence[Attachment] = ()) -> Message:
        return Message(self._room, uuid4().hex, OWNER, text, direct=True, attachments=tuple(files))

    async def _open_tasks(self) -> set[str]:
        return {task.id for task in await self._engine.store.tasks.open_in(self._room)}

    async def _until_idle(self) -> None:
        while self._room in await self._engine.store.tasks.busy_rooms(self._room.platform):
            await asyncio.sleep(0.05)

    async def _wait_for_discussion(self, discussion: Coroutine[Any, Any, object]) -> Outcome:
        self._outcome = Outcome.DONE
        self._engine.listeners.append(self._record_failure)
        running = asyncio.ensure_future(discussion)
        try:
            while not running.done():
                await self._handle_next_event(running)
        except asyncio.CancelledError:
            # If the task stayed open, it would be answered at the next start, before any new one.
            await self.command("stop")
            raise
        finally:
            running.cancel()
            self._engine.listeners.remove(self._record_failure)
            self._screen.close()
        running.result()
        task = await self._engine.store.tasks.last_in(self._room)
        if task and task.mode == "decide":
            await self._finish_decision(task)
        return self._outcome

    async def _finish_decision(self, task: Task) -> None:
        """Count a decision on which no agent spoke as refused, and say how a review is given."""
        store = self._engine.store
        spoke = any(turn.kind == "reply" for turn in await store.turns.of(task.id))
        if self._outcome == Outcome.DONE and not spoke:
            self._outcome = Outcome.REFUSED
        decision = await store.decisions.made_by(task)
        if decision and decision.review_seconds:
            options = "; ".join(f"{n} for {name}" for n, name in enumerate(decision.options, 1))
            self._screen.notice(
                "The terminal will not ask for this decision's review. When you know what was "
                f"right, write `/outcome {task.id} NUMBER` in the room {self._room.channel}: "
                f"{options}; 0 for none."
            )

    def _record_failure(self, event: Event) -> None:
        match event:
            case TurnEnded(state="failed", caller="") if event.room == self._room:
                self._outcome = Outcome.FAILED

    async def _handle_next_event(self, running: asyncio.Future[Any]) -> None:
        """Wait until the discussion ends, Ctrl-C is pressed or buttons are posted, and react."""
        offered = asyncio.ensure_future(self._adapter.open_buttons.get())
        interrupted = asyncio.ensure_future(self._reader.interruption())
        await _wait_for_first(running, offered, interrupted)
        if not interrupted.cancelled():
            await self._stop()
        elif not offered.cancelled():
            # An approval can run out of time while its question is on the screen.
            await _wait_for_first(
                running, asyncio.ensure_future(self._ask_about_buttons(offered.result()))
            )

    async def _ask_about_buttons(self, offer: CommandReply) -> None:
        try:
            choice = await self._questions.ask(offer) if self._reader.can_answer else None
        except PromptCancelled:
            await self._stop()
            return
        except EOFError:
            choice = None
        # Nobody else can press a button here, so giving no answer denies the tool call.
        denials = [button.command for button in offer.buttons if button.command.startswith("deny ")]
        line = choice.line if choice else next(iter(denials), "")
        if not line:
            return
        reply = await self.command(line)
        # A request for approval is printed again with its outcome, so the reply would repeat it.
        if reply.failed or not denials:
            await self.show_reply(reply)

    async def _stop(self) -> None:
        self._outcome = Outcome.STOPPED
        self._screen.notice((await self.command("stop")).text)


async def _wait_for_first(kept: asyncio.Future[Any], *others: asyncio.Future[Any]) -> None:
    """Wait until any future is done. Then cancel the `others`, which may hold the keyboard."""
    try:
        await asyncio.wait([kept, *others], return_when=asyncio.FIRST_COMPLETED)
    finally:
        for other in others:
            other.cancel()
        await asyncio.wait(others)
    for other in others:
        if not other.cancelled():
            other.result()
