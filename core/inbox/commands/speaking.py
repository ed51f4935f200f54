"""Commands that change who speaks in a room, and how."""

import re
from math import isfinite
from typing import Any

from panelist.core.chat.controls import CommandReply, Select
from panelist.core.inbox.commands.command import command, is_not_a_question, is_one_word, words_of
from panelist.core.inbox.commands.context import CommandContext, CommandError, quoted
from panelist.core.inbox.commands.permissions import (
    CHANGE_SPEAKERS,
    Permission,
    anyone_may_change_speakers,
    may_control_room,
)
from panelist.core.speakers import mode_of, state_key
from panelist.core.support.errors import did_you_mean
from panelist.core.team import Team
from panelist.core.team.modes import describe_mode, mode_name

_STRATEGIES = ("sequential", "parallel")
_WEIGHT = re.compile(r"([^\s=,][^=,]{0,63}?)\s*+=\s*+([^\s,]++)[\s,]*+")
_LONGEST_INSTRUCTIONS = 4000
_MOST_WORDS_IN_A_NAME = 6


def _may_mute(context: CommandContext) -> bool:
    return anyone_may_change_speakers(context) and may_control_room(context)


_MUTE = Permission("change who speaks here", also_if=_may_mute)


def _is_mode(argument: str, team: Team) -> bool:
    return is_one_word(argument, team) or mode_name(argument, team.modes) is not None


def _is_weights(argument: str, team: Team) -> bool:
    # Only the start is checked, so that a very long message costs little.
    other_text = _WEIGHT.sub("", argument[:2000]).strip(" ,")
    return "=" in argument and not other_text


def _is_agents(argument: str, team: Team) -> bool:
    if is_one_word(argument, team) or team.find(argument):
        return True
    return all(team.find(word) for word in words_of(argument))


@command(
    "speaker",
    "Show or set who speaks next in this room",
    option="mode",
    hint="MODE",
    permission=CHANGE_SPEAKERS,
    typed_if=_is_mode,
)
async def speaker(context: CommandContext) -> CommandReply:
    modes = context.team.modes
    choices = f"The modes are {', '.join(modes)}."
    if not context.argument:
        mode = mode_of(context.state.settings, context.team)
        return CommandReply(
            f"The speaker mode here is {mode}. {choices}\n\n{mode_list(context.team)}"
        )
    wanted = mode_name(context.argument, modes)
    if wanted is None:
        hint = did_you_mean(context.argument, modes)
        raise CommandError(f"{quoted(context.argument)} is no speaker mode.{hint} {choices}")
    await context.configure(speaker=wanted)
    return CommandReply(f"{context.person.name} set the speaker mode to {wanted}.", public=True)


@command(
    "strategy",
    "Set how dynamic mode follows hand-overs",
    option="strategy",
    hint="sequential|parallel",
    permission=CHANGE_SPEAKERS,
)
async def strategy(context: CommandContext) -> CommandReply:
    choices = f"The strategies are {' and '.join(_STRATEGIES)}."
    wanted = context.argument.lower()
    if not wanted:
        return CommandReply(f"The strategy here is {strategy_of(context)}. {choices}")
    if wanted not in _STRATEGIES:
        raise CommandError(
            f"{quoted(wanted)} is no strategy.{did_you_mean(wanted, _STRATEGIES)} {choices}"
        )
    remark = await _change_state(context, "dynamic", strategy=wanted)
    return CommandReply(f"{context.person.name} set the strategy to {wanted}.{remark}", public=True)


@command(
    "priority",
    "Set the weights for priority mode",
    option="weights",
    hint="NAME=NUMBER ...",
    permission=CHANGE_SPEAKERS,
    typed_if=_is_weights,
)
async def priority(context: CommandContext) -> CommandReply:
    example = f"`/panel priority {context.team.names[0]}=3`"
    if not context.argument:
        return CommandReply(
            f"The priorities here are {weights_of(context)}. Set one with {example}."
        )
    usage = f"Give each weight as NAME=NUMBER, 0 or more, as in {example}."
    usage += f" The agents are {', '.join(context.team.names)}."
    if _WEIGHT.sub("", context.argument).strip(" ,"):
        raise CommandError(usage)
    changes = {}
    for name, number in _WEIGHT.findall(context.argument):
        try:
            weight = float(number)
        except ValueError:
            weight = -1
        if weight < 0 or not isfinite(weight):
            raise CommandError(f"{quoted(number)} is no weight. {usage}")
        changes[context.agent(name).name] = weight
    merged = _mode_state(context, "priority").get("priorities", {}) | changes
    remark = await _change_state(context, "priority", priorities=merged)
    listed = ", ".join(f"{name}={weight:g}" for name, weight in changes.items())
    return CommandReply(f"{context.person.name} set the priority of {listed}.{remark}", public=True)


@command(
    "mute",
    "Silence agents in this room",
    option="agents",
    hint="NAME ...",
    required=True,
    permission=_MUTE,
    typed_if=_is_agents,
)
async def mute(context: CommandContext) -> CommandReply:
    return await _set_muted(context, {*muted_in(context), *_named_agents(context)})


@command(
    "unmute",
    "Let muted agents speak again",
    option="agents",
    hint="NAME ...",
    required=True,
    permission=_MUTE,
    typed_if=_is_agents,
)
async def unmute(context: CommandContext) -> CommandReply:
    return await _set_muted(context, {*muted_in(context)} - _named_agents(context))


@command(
    "only",
    "Mute every agent but these",
    option="agents",
    hint="NAME ...",
    required=True,
    permission=_MUTE,
    typed_if=_is_agents,
)
async def only(context: CommandContext) -> CommandReply:
    return await _set_muted(context, {*context.team.names} - _named_agents(context), closed=True)


@command(
    "instructions",
    "Show or set this room's standing brief",
    option="text",
    hint="TEXT|clear",
    permission=Permission("change the instructions", anyone_may_show=True),
    typed_if=is_not_a_question,
)
async def instructions(context: CommandContext) -> CommandReply:
    text = context.argument
    if not text:
        current = context.state.settings.get("instructions")
        return CommandReply(
            f"The brief here:\n\n{current}" if current else "This room has no brief."
        )
    if len(text) > _LONGEST_INSTRUCTIONS:
        raise CommandError(
            f"A brief has at most {_LONGEST_INSTRUCTIONS:,} characters; that is {len(text):,}."
        )
    if text.lower() == "clear":
        await context.configure(instructions="", instructions_by=None)
        return CommandReply(f"{context.person.name} cleared this room's brief.", public=True)
    await context.configure(instructions=text, instructions_by=context.person.id)
    return CommandReply(f"{context.person.name} set this room's brief:\n\n{text}", public=True)


@command("menu", "Open the control panel")
async def menu(context: CommandContext) -> CommandReply:
    team, mode = context.team, mode_of(context.state.settings, context.team)
    present = tuple(name for name in team.names if name not in muted_in(context))
    return CommandReply(
        f"Mode {mode}, strategy {strategy_of(context)}. In this room: {', '.join(present)}. "
        f"`/panel help` lists every command.\n\n{mode_list(team)}",
        menu=(
            Select("Speaker mode", "speaker", tuple(team.modes), (mode,)),
            Select("Strategy", "strategy", _STRATEGIES, (strategy_of(context),)),
            Select("Who is in this room", "only", tuple(team.names), present, multiple=True),
        ),
    )


def mode_list(team: Team) -> str:
    return "\n".join(f"- `{mode}`: {describe_mode(mode, team.own_modes)}" for mode in team.modes)


def strategy_of(context: CommandContext) -> str:
    return str(_mode_state(context, "dynamic").get("strategy", context.team.strategy))


def weights_of(context: CommandContext) -> str:
    own = _mode_state(context, "priority").get("priorities", {})
    weights = {agent.name: own.get(agent.name, agent.priority) for agent in context.team.agents}
    return ", ".join(f"{name}={weight:g}" for name, weight in weights.items())


def muted_in(context: CommandContext) -> list[str]:
    return [name for name in context.team.names if context.state.is_muted(name)]


def _mode_state(context: CommandContext, mode: str) -> dict[str, Any]:
    return dict(context.state.settings.get(state_key(mode), {}))


async def _change_state(context: CommandContext, mode: str, **changes: Any) -> str:
    """Change the mode's state. If the room is in another mode, return a remark that says so."""
    await context.configure(**{state_key(mode): _mode_state(context, mode) | changes})
    in_use = mode_of(context.state.settings, context.team) == mode
    return "" if in_use else f" It applies after `/panel speaker {mode}`."


def _named_agents(context: CommandContext) -> set[str]:
    """Return the agents in the argument. A name may hold spaces, so the longest match wins."""
    words = words_of(context.argument)
    names = set()
    while words:
        sizes = range(min(len(words), _MOST_WORDS_IN_A_NAME), 1, -1)
        size = next((n for n in sizes if context.team.find(" ".join(words[:n]))), 1)
        names.add(context.agent(" ".join(words[:size])).name)
        del words[:size]
    return names


async def _set_muted(
    context: CommandContext, muted: set[str], *, closed: bool = False
) -> CommandReply:
    """`closed` keeps out the agents that are added later, until the last one is unmuted."""
    if not any(agent.entry and agent.name not in muted for agent in context.team.agents):
        raise CommandError("At least one agent must stay in the room to answer.")
    present = [name for name in context.team.names if name not in muted]
    keeps_out = closed or (muted and context.state.settings.get("only"))
    await context.configure(muted=sorted(muted), only=present if keeps_out else [])
    silent = f" Muted: {', '.join(sorted(muted))}." if muted else ""
    text = f"{context.person.name} changed who is in this room: {', '.join(present)}.{silent}"
    return CommandReply(text, public=True)
