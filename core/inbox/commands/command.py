"""How a chat command is declared: one value with its help, permission, rule and handler."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from panelist.core.chat.controls import CommandReply, Usage
from panelist.core.inbox.commands.context import CommandContext
from panelist.core.inbox.commands.permissions import Permission
from panelist.core.team import Team

Handler = Callable[[CommandContext], Awaitable[CommandReply]]
Condition = Callable[[CommandContext], Awaitable[bool]]
FileReader = Callable[[bytes], object]
ArgumentRule = Callable[[str, Team], bool]
"""Decides whether the words after a command's name in a message are meant for the command, even
if they are wrong. Otherwise the message is a task, as `@panel speaker notes for my talk` is."""


def words_of(argument: str) -> list[str]:
    return argument.replace(",", " ").split()


def is_one_word(argument: str, team: Team) -> bool:
    return len(words_of(argument)) == 1


def is_not_a_question(argument: str, team: Team) -> bool:
    return not argument.rstrip("!").endswith(("?", "？", "؟"))


@dataclass(frozen=True, slots=True)
class Command:
    usage: Usage
    handler: Handler
    permission: Permission | None
    """If this is None, anyone who may use the team may use the command."""
    typed_if: ArgumentRule
    typed_alone: bool
    """Whether a message with only the command's name is the command."""
    typed_when: Condition | None
    """For a common word: a message is the command only when the room is in this state."""
    typed_mode: str
    """If this is set, a message with the command is an ordinary task in this speaker mode, so that
    it keeps its files and gets its thread. Only the slash command reaches the handler."""
    file_reader: FileReader | None
    """Makes `context.file` of a typed command's first attachment. It runs in a child process."""
    checks_access: bool
    """Whether the platform is asked for `context.problems`."""

    @property
    def synopsis(self) -> str:
        return f"/panel {self.usage.name} {self.usage.hint}".strip()

    def claims(self, argument: str, team: Team) -> bool:
        """Whether a message of this command's name and this argument is the command."""
        if not words_of(argument):
            return self.typed_alone
        return bool(self.usage.option) and self.typed_if(argument, team)


def command(
    name: str,
    summary: str,
    *,
    option: str = "",
    hint: str = "",
    required: bool = False,
    permission: Permission | None = None,
    typed_if: ArgumentRule = is_one_word,
    typed_alone: bool = True,
    typed_when: Condition | None = None,
    typed_mode: str = "",
    file_reader: FileReader | None = None,
    checks_access: bool = False,
) -> Callable[[Handler], Command]:
    """Turn a handler into a `Command`, to be listed in `table.COMMANDS`. See `Usage`."""
    usage = Usage(name, summary, option, hint, required)
    return lambda handler: Command(
        usage=usage,
        handler=handler,
        permission=permission,
        typed_if=typed_if,
        typed_alone=typed_alone,
        typed_when=typed_when,
        typed_mode=typed_mode,
        file_reader=file_reader,
        checks_access=checks_access,
    )
