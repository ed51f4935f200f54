"""Who may use a command. The runner checks this before it calls the handler."""

from collections.abc import Callable
from dataclasses import dataclass

from panelist.core.inbox.commands.context import CommandContext, CommandError


def is_admin(context: CommandContext) -> bool:
    """On a local platform, such as the terminal, the person is the owner and so an admin."""
    return context.adapter.local or context.team.access.is_admin(context.person)


def is_approver(context: CommandContext) -> bool:
    return context.person.id in context.team.access.approvers


def anyone_may_change_speakers(context: CommandContext) -> bool:
    return context.team.access.speaker_changes == "anyone"


@dataclass(frozen=True, slots=True)
class Permission:
    """Keeps a command to the admins, and to whoever else it names."""

    action: str
    """Completes the refusal "Only an admin can ..."."""
    also_if: Callable[[CommandContext], bool] | None = None
    """Lets in a person who is not an admin."""
    anyone_may_show: bool = False
    """Whether the command only shows a setting when it has no argument, and then needs no right."""

    def check(self, context: CommandContext) -> None:
        if self.anyone_may_show and not context.argument:
            return
        if is_admin(context) or (self.also_if and self.also_if(context)):
            return
        raise CommandError(
            f"Only an admin can {self.action}. The owner lists them in access.admins."
        )
