"""Prepares a command outside any transaction, and then checks and runs it in one."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Message, Person, Room
from panelist.core.files.pool import run_in_child
from panelist.core.inbox.commands.command import Command, FileReader
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.parsing import split_line
from panelist.core.inbox.commands.table import USAGES
from panelist.core.inbox.enqueue import Overloaded, TaskQueue
from panelist.core.inbox.gate import access_problems, explain
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.rosters import Rosters, room_team
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.errors import PanelistError, describe_error, did_you_mean
from panelist.core.support.secrets import storable

_LONGEST_LINE = 50_000
_LARGEST_FILE = 10_000_000
_FILE_SECONDS = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Invocation:
    """A command line, with all that had to be fetched from the platform for it."""

    room: Room
    person: Person
    command: Command | None = None
    argument: str = ""
    typed: bool = False
    fields: Mapping[str, str] | None = None
    file: object = None
    problems: list[str] = field(default_factory=list)
    error: str = ""
    """Why it cannot run, if that is already known."""


class CommandRunner:
    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        adapters: Mapping[str, Adapter],
        queue: TaskQueue,
        wake: Wake,
        background: BackgroundCalls,
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._adapters = adapters
        self._queue = queue
        self._wake = wake
        self._background = background

    async def prepare(
        self, room: Room, person: Person, line: str, fields: Mapping[str, str] | None = None
    ) -> Invocation:
        """Read the line that follows `/panel`."""
        invocation = Invocation(room=room, person=person, fields=fields)
        if len(line) > _LONGEST_LINE:
            return replace(invocation, error=f"A command has at most {_LONGEST_LINE:,} characters.")
        line = storable(line).strip()
        command, argument = split_line(line or "menu")
        if command is None:
            names = [usage.name for usage in USAGES]
            hint = did_you_mean(line.split()[0], names)
            error = f"{quoted(line)} is no command.{hint} The commands are {', '.join(names)}."
            return replace(invocation, error=error)
        if (argument and not command.usage.option) or (command.usage.required and not argument):
            return replace(invocation, error=f"Write it as `{command.synopsis}`.")
        adapter = self._adapters[room.platform]
        problems = await access_problems(adapter, room) if command.checks_access else []
        return replace(invocation, command=command, argument=argument, problems=problems)

    async def prepare_typed(self, message: Message, line: str) -> Invocation | None:
        """Read the command in a message. Return None if, in this room, it is a task after all."""
        invocation = replace(await self.prepare(message.room, message.author, line), typed=True)
        command = invocation.command
        if command is None or not (command.typed_when or command.file_reader):
            return invocation
        context = await self._context(invocation, await self._store.rooms.get(message.room))
        if command.typed_when and not await command.typed_when(context):
            return None
        if not (command.file_reader and message.attachments):
            return invocation
        try:
            if command.permission:
                command.permission.check(context)
            file = await _read(context, message.attachments[0], command.file_reader)
        except CommandError as error:
            return replace(invocation, error=str(error))
        return replace(invocation, file=file)

    async def run(self, invocation: Invocation) -> CommandReply:
        command, room = invocation.command, invocation.room
        if command is None or invocation.error:
            return CommandReply(invocation.error, failed=True)
        async with self._store.db.transaction(room.top.key, durable=True):
            public = not self._adapters[room.platform].is_private_thread(room)
            context = await self._context(
                invocation, await self._store.rooms.ensure(room, public=public)
            )
            try:
                if command.permission:
                    command.permission.check(context)
                return await command.handler(context)
            except CommandError as error:
                return CommandReply(str(error), failed=True)
            except Overloaded as error:
                text = explain(error.refusal, context.team.access, context.person)
                return CommandReply(text, failed=True)

    async def _context(self, invocation: Invocation, state: RoomState) -> CommandContext:
        workspace_team = await self._rosters.team_in(invocation.room)
        return CommandContext(
            room=invocation.room,
            person=invocation.person,
            argument=invocation.argument,
            typed=invocation.typed,
            fields=invocation.fields,
            file=invocation.file,
            problems=invocation.problems,
            team=room_team(workspace_team, state),
            workspace_team=workspace_team,
            state=state,
            store=self._store,
            rosters=self._rosters,
            adapter=self._adapters[invocation.room.platform],
            queue=self._queue,
            wake=self._wake,
            background=self._background,
        )


async def _read(context: CommandContext, attachment: Attachment, reader: FileReader) -> object:
    try:
        async with asyncio.timeout(_FILE_SECONDS):
            data = await context.adapter.download(attachment, _LARGEST_FILE)
            return await run_in_child(reader, data, channel=context.room.top.key)
    except PanelistError as error:
        cause = str(error).rstrip(".")
    except TimeoutError:
        cause = f"that took over {_FILE_SECONDS} seconds; try again"
    except Exception as error:
        cause = describe_error(error)
    raise CommandError(f"{quoted(attachment.name)} could not be read: {cause}.")
