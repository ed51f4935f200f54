"""Who may use a command. The runner checks this before it calls the handler."""

from collections.abc import Callable
from dataclasses import dataclass

from panelist.core.inbox import gate
from panelist.core.inbox.commands.context import CommandContext, CommandError


def is_admin(context: CommandContext) -> bool:
    return gate.is_admin(context.adapter, context.team.access, context.person)


def is_approver(context: CommandContext) -> bool:
    return context.team.access.is_approver(context.person)


def anyone_may_change_speakers(context: CommandContext) -> bool:
    return context.team.access.speaker_changes == "anyone"


def may_control_room(context: CommandContext) -> bool:
    return gate.may_control_room(context.adapter, context.team.access, context.person)


def require_author_or_admin(context: CommandContext, author: str, action: str) -> None:
    """For a right that depends on a stored thing, which only the handler can look up."""
    if context.person.id != author and not is_admin(context):
        raise CommandError(f"Only its author or an admin can {action}.")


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
        raise CommandError(f"Only an admin can {self.action}.")


CHANGE_SPEAKERS = Permission(
    "change who speaks here", also_if=anyone_may_change_speakers, anyone_may_show=True
)
