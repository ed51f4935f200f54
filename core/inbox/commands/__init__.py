"""The chat commands, written once for every platform.

To add one, decorate its handler with `command.command` and list it in `table.COMMANDS`.
"""

from panelist.core.inbox.commands.parsing import typed_command
from panelist.core.inbox.commands.runner import CommandRunner
from panelist.core.inbox.commands.table import USAGES

__all__ = ["USAGES", "CommandRunner", "typed_command"]
