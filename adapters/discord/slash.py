"""Defines `/panel` and its subcommands, completes their options, and reads a call of one."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from panelist.adapters.discord.errors import Rejected
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.chat.controls import Usage
from panelist.core.inbox.commands import USAGES
from panelist.core.team import APP_NAME, Team, fold

_SUBCOMMAND, _GROUP, _TEXT = 1, 2, 3
_AGENT_LISTS = ("mute", "unmute", "only", "priority")
_COMPARED = ("type", "name", "description", "required", "autocomplete")


def _choices(command: str, team: Team) -> Sequence[str]:
    if command == "speaker":
        return team.modes
    if command == "strategy":
        return ("sequential", "parallel")
    return [f"{name}=" for name in team.names] if command == "priority" else team.names


def _subcommand(usage: Usage) -> Json:
    completed = usage.name in ("speaker", "strategy", "agent edit", "agent remove", *_AGENT_LISTS)
    option = {"type": _TEXT, "name": usage.option, "description": usage.hint}
    option |= {"required": usage.required, "autocomplete": completed}
    return {
        "type": _SUBCOMMAND,
        "name": usage.name.split()[-1],
        "description": usage.summary[:100],
        "options": [option] if usage.option else [],
    }


def definition() -> Json:
    options: dict[str, Json] = {}
    for usage in USAGES:
        first, _, second = usage.name.partition(" ")
        if second:
            group = {"type": _GROUP, "name": first, "description": f"Change the {first}s"}
            options.setdefault(first, {**group, "options": []})["options"].append(
                _subcommand(usage)
            )
        else:
            options[first] = _subcommand(usage)
    description = "Run the team of agents"
    return {"type": 1, "name": APP_NAME, "description": description, "options": [*options.values()]}


async def sync(rest: Rest, application_id: str) -> None:
    """Register the command if Discord's copy differs: it allows 200 creations a day."""
    path, ours = f"/applications/{application_id}/commands", definition()
    try:
        registered = await rest.get(path)
    except Rejected:
        registered = []
    if _outline(ours) not in map(_outline, registered):
        others = [command for command in registered if command["name"] != APP_NAME]
        await rest.send_with_retries("PUT", path, [*others, ours])


def _outline(option: Json) -> list[Any]:
    """Reduce a definition to what can be compared. Discord adds fields and drops false ones."""
    fields = [option.get(key) or None for key in _COMPARED]
    return [fields, *map(_outline, option.get("options") or ())]


def _words(options: Sequence[Json]) -> Iterator[str]:
    for option in options:
        yield str(option["value"]) if "value" in option else option["name"]
        yield from _words(option.get("options") or ())


def line_of(data: Json) -> str:
    """Return the text that follows `/panel`.

    The options' names and types are ignored, because clients use an old definition for a while.
    """
    return " ".join(_words(data.get("options") or ()))


def completions(data: Json, team: Team) -> list[Json]:
    line = line_of(data)
    usage = next((usage for usage in USAGES if line.startswith(f"{usage.name} ")), None)
    if usage is None:
        return []
    typed = line[len(usage.name) + 1 :]
    done = re.sub(r"\S*$", "", typed) if usage.name in _AGENT_LISTS else ""
    word = fold(typed.removeprefix(done).removeprefix("@"))
    values = [done + choice for choice in _choices(usage.name, team) if word in fold(choice)]
    return [{"name": value, "value": value} for value in values if len(value) <= 100][:25]
