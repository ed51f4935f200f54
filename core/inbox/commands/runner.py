"""Finds the command in a line or a message, checks it, and runs it."""

import re
from collections.abc import Mapping

from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Person, Room
from panelist.core.inbox.commands.command import Command
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.table import COMMANDS, USAGES
from panelist.core.inbox.enqueue import Overloaded, TaskQueue
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.support.errors import did_you_mean
from panelist.core.support.secrets import storable
from panelist.core.team import APP_NAME, Team

_TYPED = re.compile(rf"\s*[@/]{APP_NAME}[:,]?\s+(\S.*)", re.IGNORECASE | re.DOTALL)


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

    async def run(
        self, room: Room, person: Person, line: str, fields: Mapping[str, str] | None
    ) -> CommandReply:
        """Run the line that follows `/panel`, in one transaction."""
        line = storable(line).strip()
        command, argument = _split(line or "menu")
        if command is None:
            names = [usage.name for usage in USAGES]
            hint = did_you_mean(line.split()[0], names)
            text = f"{quoted(line)} is no command.{hint} The commands are {', '.join(names)}."
            return CommandReply(text, failed=True)
        if (argument and not command.usage.option) or (command.usage.required and not argument):
            return CommandReply(f"Write it as `{command.synopsis}`.", failed=True)
        async with self._store.db.transaction(room.top.key, durable=True):
            context = CommandContext(
                room=room,
                person=person,
                argument=argument,
                fields=fields,
                team=await self._rosters.team_in(room),
                state=await self._store.rooms.ensure(room),
                store=self._store,
                rosters=self._rosters,
                adapter=self._adapters[room.platform],
                queue=self._queue,
                wake=self._wake,
                background=self._background,
            )
            try:
                if command.permission:
                    command.permission.check(context)
                return await command.handler(context)
            except (CommandError, Overloaded) as error:
                return CommandReply(str(error), failed=True)


def typed_command(text: str, team: Team) -> str | None:
    """Return the command line in a message like `@panel stop`, if the whole message is one."""
    typed = _TYPED.fullmatch(text)
    if typed is None:
        return None
    line = typed[1].strip()
    unpunctuated = line.rstrip(".!")
    if unpunctuated.isalpha():
        line = unpunctuated
    command, argument = _split(line)
    return line if command and command.claims(argument, team) else None


def _split(line: str) -> tuple[Command | None, str]:
    """Return the command that the line starts with, and the rest of the line."""
    for command in COMMANDS:
        name = command.usage.name
        length = len(name.split())
        words = line.split(maxsplit=length)
        if " ".join(words[:length]).lower() == name:
            return command, "".join(words[length:]).strip()
    return None, line
