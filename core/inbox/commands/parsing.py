"""Tells a message that is a command, or a misspelt one, from a message that is a task."""

import re

from panelist.core.inbox.commands.command import Command
from panelist.core.inbox.commands.table import COMMANDS
from panelist.core.support.errors import nearest
from panelist.core.team import APP_NAME, Team
from panelist.core.team.modes import mode_name

_TYPED = re.compile(rf"\s*[@/]{APP_NAME}[:,]?\s+(\S.*)", re.IGNORECASE | re.DOTALL)
_SLASH = re.compile(r"\s*/([a-z]+(?:\s.*)?)", re.IGNORECASE | re.DOTALL)
_LONGEST_MISSPELT = 100
# These are one letter away from a command, but people mean them as they are.
_ORDINARY_WORDS = ("helps", "state", "step", "steps", "top", "shop", "votes", "quotes", "use")


def typed_command(text: str, team: Team, *, direct: bool = False) -> str | None:
    """Return the command line in a message like `@panel stop`, if the whole message is one.

    In a `direct` message, `/stop` will do.
    """
    line = _line_in(text, direct)
    command, argument = split_line(line)
    return line if command and command.claims(argument, team) else None


def misspelt_command(text: str, team: Team, *, direct: bool = False) -> str:
    """Return a hint if the whole message is nearly a command, like `@panel statsu`."""
    line = _line_in(text, direct)
    if not line or len(line) > _LONGEST_MISSPELT or split_line(line)[0]:
        return ""
    word, _, argument = line.lower().partition(" ")
    if not word.isalpha() or word in _ORDINARY_WORDS:
        return ""
    if argument and not (team.find(argument) or mode_name(argument, team.modes)):
        return ""
    names = [
        command.usage.name
        for command in COMMANDS
        if command.claims(argument, team)
        and not command.typed_when
        and (argument or not command.usage.required)
    ]
    close = nearest(word, names, cutoff=0.75)
    if close is None:
        return ""
    meant = f"/panel {close} {argument}".strip()
    return f"`{word}` is no command. Did you mean `{meant}`? To ask the agents, add a few words."


def _line_in(text: str, direct: bool) -> str:
    typed = _TYPED.fullmatch(text) or (_SLASH.fullmatch(text) if direct else None)
    line = typed[1].strip() if typed else ""
    unpunctuated = line.rstrip(".!")
    return unpunctuated if unpunctuated.isalpha() else line


def split_line(line: str) -> tuple[Command | None, str]:
    """Return the command that the line starts with, and the rest of the line."""
    for command in COMMANDS:
        name = command.usage.name
        length = len(name.split())
        words = line.split(maxsplit=length)
        if " ".join(words[:length]).lower() == name:
            return command, "".join(words[length:]).strip()
    return None, line
