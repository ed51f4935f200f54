"""Commands that give a room its own team, model and way of listening."""

from collections.abc import Sequence

from panelist.core.chat.controls import CommandReply
from panelist.core.inbox.commands.command import command
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import CHANGE_SPEAKERS, may_control_room
from panelist.core.inbox.listening import DESCRIPTIONS, listen_mode
from panelist.core.runtime.rosters import allowed_models
from panelist.core.support.errors import did_you_mean
from panelist.core.team import LISTEN_MODES, Team, fold

DEFAULT = "default"


def _among(argument: str, choices: Sequence[str]) -> str | None:
    wanted = fold(argument.removeprefix("@"))
    return next((choice for choice in choices if fold(choice) == wanted), None)


def _chosen(context: CommandContext, what: str, choices: Sequence[str]) -> str:
    if choice := _among(context.argument, choices):
        return choice
    raise CommandError(
        f"{quoted(context.argument)} is no {what} that can be chosen here."
        f"{did_you_mean(context.argument, choices)} The choices are {', '.join(choices)}."
    )


def _teams(team: Team) -> list[str]:
    return [*team.teams, DEFAULT]


def _models(team: Team) -> list[str]:
    return [*allowed_models(team), DEFAULT]


def setting_of(context: CommandContext, name: str) -> str:
    """Return the room's `team` or `model`, or "default" if it has none that still exists."""
    choices = _teams if name == "team" else _models
    value = context.state.settings.get(name)
    return str(value) if value in choices(context.workspace_team) else DEFAULT


@command(
    "listen",
    "Show or set which messages the agents answer here",
    option="mode",
    hint="|".join(LISTEN_MODES),
    permission=CHANGE_SPEAKERS,
    typed_if=lambda argument, team: _among(argument, LISTEN_MODES) is not None,
)
async def listen(context: CommandContext) -> CommandReply:
    if not context.argument:
        current = f"This room listens for: {listen_mode(context.state, context.team)}."
        modes = [f"- `{mode}`: {meaning}" for mode, meaning in DESCRIPTIONS.items()]
        return CommandReply("\n".join([current, "", *modes]))
    mode = _chosen(context, "way of listening", LISTEN_MODES)
    await context.configure(listen=mode)
    text = f"{context.person.name} set listening to {mode}: {DESCRIPTIONS[mode]}."
    return CommandReply(text, public=True)


@command(
    "team",
    "Show or set the named team that answers here",
    option="name",
    hint="NAME|default",
    permission=CHANGE_SPEAKERS,
    typed_if=lambda argument, team: _among(argument, _teams(team)) is not None,
    typed_alone=False,
)
async def team(context: CommandContext) -> CommandReply:
    whole = context.workspace_team
    if not context.argument:
        return CommandReply(
            f"The team here is {setting_of(context, 'team')}: {', '.join(context.team.names)}. "
            f"The choices are {', '.join(_teams(whole))}."
        )
    name = _chosen(context, "team", _teams(whole))
    chosen = whole if name == DEFAULT else whole.narrowed_to(name)
    if not any(agent.entry for agent in chosen.agents):
        raise CommandError(f"The agents of {name} take work only from other agents.")
    if may_control_room(context):
        # Empty values, unlike absent ones, also overrule what a thread inherits from its channel.
        await context.configure(muted=[], only=[])
    elif not context.state.addressable(chosen):
        raise CommandError(f"The agents of {name} are muted here, and only an admin can unmute.")
    await context.configure(team=name)
    if name != DEFAULT and whole.teams[name].speaker:
        await context.configure(speaker="")
    text = f"{context.person.name} set this room's team to {name}: {', '.join(chosen.names)}."
    return CommandReply(text, public=True)


@command(
    "model",
    "Show or set the model that every agent uses here",
    option="model",
    hint="MODEL|default",
    permission=CHANGE_SPEAKERS,
    typed_if=lambda argument, team: _among(argument, _models(team)) is not None,
    typed_alone=False,
)
async def model(context: CommandContext) -> CommandReply:
    choices = _models(context.workspace_team)
    if not context.argument:
        current = setting_of(context, "model")
        return CommandReply(f"The model here is {current}. The choices are {', '.join(choices)}.")
    name = _chosen(context, "model", choices)
    await context.configure(model="" if name == DEFAULT else name)
    told = "each agent's own" if name == DEFAULT else name
    return CommandReply(f"{context.person.name} set this room's model to {told}.", public=True)
