"""Commands for the facts that a channel keeps for its agents."""

from datetime import datetime
from zoneinfo import ZoneInfo

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands.command import command, is_not_a_question
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import require_author_or_admin
from panelist.core.store.notes import NoteRefused
from panelist.core.support.clock import SECOND
from panelist.core.team import Team


def _is_number(argument: str, team: Team) -> bool:
    return argument.removeprefix("#").rstrip(".").isdecimal()


@command(
    "remember",
    "Keep a note that every agent in this channel sees",
    option="text",
    hint="TEXT",
    required=True,
    typed_if=is_not_a_question,
)
async def remember(context: CommandContext) -> CommandReply:
    person = context.person
    try:
        note = await context.store.notes.add(
            context.state, person.id, person.name, context.argument
        )
    except NoteRefused as refusal:
        raise CommandError(str(refusal)) from None
    return CommandReply(f"{person.name} saved note {note.number}: {note.text}", public=True)


@command("notes", "List this channel's notes")
async def notes(context: CommandContext) -> CommandReply:
    zone = ZoneInfo(context.team.timezone)
    lines = []
    for note in await context.store.notes.seen_from(context.state):
        day = datetime.fromtimestamp(note.created_at / SECOND, zone).date()
        where = "" if note.room == context.room.top.key else ", only in this thread"
        # A numbered Markdown list would be renumbered where a note was forgotten.
        lines.append(f"- **{note.number}.** {note.text} ({note.name}, {day}{where})")
    if not lines:
        return CommandReply("There are no notes here. Add one with `/panel remember TEXT`.")
    return CommandReply("\n".join([*lines, "", "`/panel forget NUMBER` removes one."]))


@command(
    "forget",
    "Remove a note",
    option="number",
    hint="NUMBER",
    required=True,
    typed_if=_is_number,
    typed_alone=False,
)
async def forget(context: CommandContext) -> CommandReply:
    number = context.argument.removeprefix("#").rstrip(".")
    known = await context.store.notes.seen_from(context.state)
    note = next((note for note in known if str(note.number) == number), None)
    if note is None:
        raise CommandError(f"There is no note {quoted(number)} here. `/panel notes` lists them.")
    require_author_or_admin(context, note.author, "forget a note")
    await context.store.notes.remove(note)
    return CommandReply(f"{context.person.name} removed note {note.number}.", public=True)
