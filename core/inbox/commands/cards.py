"""`agent import`, which makes an agent of a character card."""

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError
from panelist.core.inbox.commands.permissions import Permission
from panelist.core.inbox.commands.roster import add_agent
from panelist.core.store.tasks import new_id
from panelist.core.store.turns import Turn
from panelist.core.support.clock import now
from panelist.core.team import Team
from panelist.core.team.cards import Character, fill_in, read_card
from panelist.core.team.names import RESERVED_NAMES, fold

_ANOTHER_NAME = "Give it a name of your own with `@panel agent import NAME`."


@command(
    "agent import",
    "Make an agent from an attached character card",
    option="name",
    hint="[NAME]",
    permission=Permission("import an agent"),
    file_reader=read_card,
)
async def import_card(context: CommandContext) -> CommandReply:
    character = context.file
    if not isinstance(character, Character):
        raise CommandError(
            "Send the message `@panel agent import` with the card attached, as PNG or JSON."
        )
    name = context.argument.removeprefix("@") or character.name
    if not name:
        raise CommandError(f"The card's name cannot be mentioned. {_ANOTHER_NAME}")
    settings = dict(character.settings)
    if not context.argument and _is_taken(name, context.workspace_team):
        raise CommandError(f"The name {name} is taken. {_ANOTHER_NAME}")
    if _is_taken(settings["display_name"], context.workspace_team):
        del settings["display_name"]
    await add_agent(context, name, settings)

    left_out = list(character.left_out)
    if settings["picture"] and not context.adapter.shows_pictures:
        left_out.append(
            "the picture, since an avatar here needs a public address, which "
            f"`/panel agent edit {name} avatar=URL` sets"
        )
    if character.greeting:
        await _greet(
            context, name, fill_in(character.greeting, char=name, user=context.person.name)
        )
    text = f"{context.person.name} added `@{name}` to the team, from a character card."
    if left_out:
        text += f" Left out: {'; '.join(left_out)}."
    return CommandReply(text, public=True)


def _is_taken(name: str, team: Team) -> bool:
    return bool(team.find(name) or team.find_team(name)) or fold(name) in RESERVED_NAMES


async def _greet(context: CommandContext, name: str, greeting: str) -> None:
    """Post the greeting as the agent's own first message, which the history then holds."""
    room, store = context.room, context.store
    turn = Turn(
        id=new_id(),
        task="",
        room=room,
        reply_room=room,
        kind="reply",
        agent=name,
        position=await store.rooms.reserve(room, room, 1) + 1,
        reason="its card's greeting",
        state="written",
        text=greeting,
        ended_at=now(),
    )
    await store.turns.add(turn)
    await store.history.add_turn(turn)
    await context.wake(room)
