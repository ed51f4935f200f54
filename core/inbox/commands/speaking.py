"""Commands that change who speaks in a room, and how."""

import re
from math import isfinite
from typing import Any

from panelist.core.chat.controls import CommandReply, Select
from panelist.core.inbox.commands.call import Call, Mistake, quoted
from panelist.core.speakers import mode_of, state_key
from panelist.core.support.errors import did_you_mean
from panelist.core.team.modes import mode_name

STRATEGIES = ("sequential", "parallel")
WEIGHT = re.compile(r"([^\s=,][^=,]{0,63}?)\s*+=\s*+([^\s,]++)[\s,]*+")
_LONGEST_BRIEF = 4000


async def speaker(call: Call) -> CommandReply:
    modes = call.team.modes
    choices = f"The modes are {', '.join(modes)}."
    if not call.argument:
        mode = mode_of(call.state.settings, call.team)
        return CommandReply(f"The speaker mode here is {mode}. {choices}")
    wanted = mode_name(call.argument, modes)
    if wanted is None:
        hint = did_you_mean(call.argument, modes)
        raise Mistake(f"{quoted(call.argument)} is no speaker mode.{hint} {choices}")
    _may_change(call)
    await call.configure(speaker=wanted)
    return CommandReply(f"{call.person.name} set the speaker mode to {wanted}.", public=True)


async def strategy(call: Call) -> CommandReply:
    choices = f"The strategies are {' and '.join(STRATEGIES)}."
    wanted = call.argument.lower()
    if not wanted:
        return CommandReply(f"The strategy here is {strategy_of(call)}. {choices}")
    if wanted not in STRATEGIES:
        raise Mistake(
            f"{quoted(wanted)} is no strategy.{did_you_mean(wanted, STRATEGIES)} {choices}"
        )
    unused = await _change_state(call, "dynamic", strategy=wanted)
    return CommandReply(f"{call.person.name} set the strategy to {wanted}.{unused}", public=True)


async def priority(call: Call) -> CommandReply:
    example = f"`/panel priority {call.team.names[0]}=3`"
    if not call.argument:
        return CommandReply(f"The priorities here are {weights_of(call)}. Set one with {example}.")
    usage = f"Give each weight as NAME=NUMBER, 0 or more, as in {example}."
    usage += f" The agents are {', '.join(call.team.names)}."
    if WEIGHT.sub("", call.argument).strip(" ,"):
        raise Mistake(usage)
    changes = {}
    for name, number in WEIGHT.findall(call.argument):
        try:
            weight = float(number)
        except ValueError:
            weight = -1
        if weight < 0 or not isfinite(weight):
            raise Mistake(f"{quoted(number)} is no weight. {usage}")
        changes[call.agent(name).name] = weight
    merged = _state(call, "priority").get("priorities", {}) | changes
    unused = await _change_state(call, "priority", priorities=merged)
    told = ", ".join(f"{name}={weight:g}" for name, weight in changes.items())
    return CommandReply(f"{call.person.name} set the priority of {told}.{unused}", public=True)


async def mute(call: Call) -> CommandReply:
    return await _set_muted(call, {*muted_in(call), *_named(call)})


async def unmute(call: Call) -> CommandReply:
    return await _set_muted(call, {*muted_in(call)} - _named(call))


async def only(call: Call) -> CommandReply:
    return await _set_muted(call, {*call.team.names} - _named(call))


async def instructions(call: Call) -> CommandReply:
    text = call.argument
    if not text:
        brief = call.state.settings.get("instructions")
        return CommandReply(f"The brief here:\n\n{brief}" if brief else "This room has no brief.")
    call.need_admin("change the instructions")
    if len(text) > _LONGEST_BRIEF:
        raise Mistake(f"A brief has at most {_LONGEST_BRIEF:,} characters; that is {len(text):,}.")
    if text.lower() == "clear":
        await call.configure(instructions="", instructions_by=None)
        return CommandReply(f"{call.person.name} cleared this room's brief.", public=True)
    await call.configure(instructions=text, instructions_by=call.person.id)
    return CommandReply(f"{call.person.name} set this room's brief:\n\n{text}", public=True)


async def menu(call: Call) -> CommandReply:
    team, mode = call.team, mode_of(call.state.settings, call.team)
    present = tuple(name for name in team.names if name not in muted_in(call))
    return CommandReply(
        f"Mode {mode}, strategy {strategy_of(call)}. In this room: {', '.join(present)}. "
        "`/panel help` lists every command.",
        menu=(
            Select("Speaker mode", "speaker", tuple(team.modes), (mode,)),
            Select("Strategy", "strategy", STRATEGIES, (strategy_of(call),)),
            Select("Who is in this room", "only", tuple(team.names), present, multiple=True),
        ),
    )


def strategy_of(call: Call) -> str:
    return str(_state(call, "dynamic").get("strategy", call.team.strategy))


def weights_of(call: Call) -> str:
    own = _state(call, "priority").get("priorities", {})
    return ", ".join(f"{a.name}={own.get(a.name, a.priority):g}" for a in call.team.agents)


def muted_in(call: Call) -> list[str]:
    return [name for name in call.team.names if name in call.state.muted]


def _state(call: Call, mode: str) -> dict[str, Any]:
    return dict(call.state.settings.get(state_key(mode), {}))


async def _change_state(call: Call, mode: str, **changes: Any) -> str:
    """Returns a remark for when the room is in another mode."""
    _may_change(call)
    await call.configure(**{state_key(mode): _state(call, mode) | changes})
    in_use = mode_of(call.state.settings, call.team) == mode
    return "" if in_use else f" It applies after `/panel speaker {mode}`."


def _may_change(call: Call) -> None:
    if call.team.access.speaker_changes == "admins":
        call.need_admin("change who speaks here")


def _named(call: Call) -> set[str]:
    """The agents in the argument, where a name may itself hold spaces."""
    words, names = call.argument.replace(",", " ").split(), set()
    while words:
        sizes = range(min(len(words), 6), 1, -1)
        size = next((n for n in sizes if call.team.find(" ".join(words[:n]))), 1)
        names.add(call.agent(" ".join(words[:size])).name)
        del words[:size]
    return names


async def _set_muted(call: Call, muted: set[str]) -> CommandReply:
    _may_change(call)
    if not any(agent.entry and agent.name not in muted for agent in call.team.agents):
        raise Mistake("At least one agent must stay in the room to answer.")
    await call.configure(muted=sorted(muted))
    present = ", ".join(name for name in call.team.names if name not in muted)
    silent = f" Muted: {', '.join(sorted(muted))}." if muted else ""
    text = f"{call.person.name} changed who is in this room: {present}.{silent}"
    return CommandReply(text, public=True)
