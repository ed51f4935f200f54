"""Every chat command, in the order in which help lists them."""

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands import (
    cards,
    decisions,
    discussions,
    notes,
    replies,
    reports,
    rooms,
    roster,
    schedules,
    speaking,
    spending,
)
from panelist.core.inbox.commands.command import Command, command
from panelist.core.inbox.commands.context import CommandContext


@command("help", "List these commands")
async def show_help(context: CommandContext) -> CommandReply:
    opening = (
        f"Mention agents to ask them, as in `@{context.team.names[0]} what do you think?`, or "
        "`@panel` for the whole team. In a thread, write `@panel stop` for `/panel stop`."
    )
    lines = [f"- `{entry.synopsis}`: {entry.usage.summary}" for entry in COMMANDS]
    modes = f"The speaker modes:\n\n{speaking.mode_list(context.team)}"
    return CommandReply("\n\n".join([opening, "\n".join(lines), modes]))


COMMANDS: tuple[Command, ...] = (
    speaking.speaker,
    speaking.strategy,
    speaking.priority,
    reports.agents,
    reports.status,
    discussions.stop,
    discussions.reset,
    reports.why,
    discussions.summary,
    spending.usage,
    speaking.menu,
    speaking.mute,
    speaking.unmute,
    speaking.only,
    speaking.instructions,
    roster.add,
    roster.edit,
    roster.remove,
    cards.import_card,
    spending.budget,
    discussions.approve,
    discussions.deny,
    discussions.erase,
    replies.retry,
    replies.resume,
    notes.remember,
    notes.notes,
    notes.forget,
    schedules.schedule,
    schedules.schedules,
    schedules.unschedule,
    rooms.listen,
    rooms.team,
    rooms.model,
    decisions.decide,
    decisions.decisions,
    decisions.vote,
    decisions.outcome,
    show_help,
)
USAGES = tuple(entry.usage for entry in COMMANDS)
"""What adapters need to offer the commands, as completions or as Discord's subcommands."""
