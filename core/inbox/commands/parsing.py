"""Tells a message that is a command, or a misspelt one, from a message that is a task."""

import re

from panelist.core.inbox.commands.command import Command, is_not_a_question
from panelist.core.inbox.commands.table import COMMANDS
from panelist.core.support.errors import nearest
from panelist.core.team import APP_NAME, Team
from panelist.core.team.modes import mode_name

_TYPED = re.compile(rf"\s*[@/]{APP_NAME}[:,]?\s+(\S.*)", re.IGNORECASE | re.DOTALL)
_SLASH = re.compile(r"\s*/([a-z]+(?:\s.*)?)", re.IGNORECASE | re.DOTALL)
_LONGEST_MISSPELT = 600
_REMEMBER_WITH_COLON = re.compile(r"^(remember)[:,]\s*", re.IGNORECASE)
# These are close to a command, but people mean them as they are.
_ORDINARY_WORDS = (
    *("helps", "state", "step", "steps", "top", "shop", "votes", "quotes", "use", "retro"),
    *("entry", "member", "remembered", "remembers", "scheduled", "reschedule", "continued"),
)


def typed_command(text: str, team: Team, *, direct: bool = False) -> str | None:
    """Return the command line in a message like `@panel stop`, if the whole message is one.

    In a `direct` message, `/stop` will do.
    """
    line = _line_in(text, direct)
    command = _claimant(line, team)
    return line if command and not command.typed_mode else None


def typed_mode(text: str, team: Team, *, direct: bool = False) -> str:
    """Return the speaker mode that a message like `@panel decide ...` asks for, if any."""
    command = _claimant(_line_in(text, direct), team)
    return command.typed_mode if command else ""


def _claimant(line: str, team: Team) -> Command | None:
    command, argument = split_line(line)
    return command if command and command.claims(argument, team) else None


def misspelt_command(text: str, team: Team, *, direct: bool = False) -> str:
    """Return a hint if the whole message is nearly a command, like `@panel statsu`."""
    line = _line_in(text, direct)
    if not line or len(line) > _LONGEST_MISSPELT or split_line(line)[0]:
        return ""
    word, _, argument = line.partition(" ")
    word = word.lower()
    if not word.isalpha() or word in _ORDINARY_WORDS or team.find(word):
        return ""
    names = [command.usage.name for command in COMMANDS if _is_meant_for(command, argument, team)]
    close = nearest(word, names, cutoff=0.75)
    # `remember` takes any text, so only its name is evidence, and that must be closer.
    if not close and argument and is_not_a_question(argument, team):
        close = nearest(word, ["remember"], cutoff=0.85)
    if close is None:
        return ""
    meant = f"/panel {close} {argument}".strip().replace("`", "")
    advice = "" if argument else " To ask the agents, add a few words."
    return f"`{word}` is no command. Did you mean `{meant}`?{advice}"


def _is_meant_for(command: Command, argument: str, team: Team) -> bool:
    """Whether the command would clearly take this argument, as `summary` takes `7d`."""
    if not command.claims(argument, team):
        return False
    if not argument:
        return not command.usage.required
    takes_any_word = command.claims("anything", team)
    return not takes_any_word or bool(team.find(argument) or mode_name(argument, team.modes))


def _line_in(text: str, direct: bool) -> str:
    typed = _TYPED.fullmatch(text) or (_SLASH.fullmatch(text) if direct else None)
    line = _REMEMBER_WITH_COLON.sub(r"\1 ", typed[1]).strip() if typed else ""
    # A phone may add a full stop. In a longer line it belongs to the argument.
    return line.rstrip(".!") if len(line.split(maxsplit=2)) <= 2 else line


def split_line(line: str) -> tuple[Command | None, str]:
    """Return the command that the line starts with, and the rest of the line."""
    for command in COMMANDS:
        name = command.usage.name
        length = len(name.split())
        words = line.split(maxsplit=length)
        if " ".join(words[:length]).lower() == name:
            return command, "".join(words[length:]).strip()
    return None, line
