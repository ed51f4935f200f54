"""Defines `/panel` and its subcommands, completes their options, and reads a call of one."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from panelist.adapters.discord.errors import Rejected
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.chat.controls import Usage
from panelist.core.inbox.commands import USAGES
from panelist.core.team import APP_NAME, Team, fold

ASK = "Ask the panel"
_CHAT_INPUT, MESSAGE_COMMAND = 1, 3
_SUBCOMMAND, _GROUP, _TEXT = 1, 2, 3
_AGENT_LISTS = ("mute", "unmute", "only", "priority")
_COMPLETED = (
    *("speaker", "strategy", "agent edit", "agent remove", "listen", "team", "model", "retry"),
    *_AGENT_LISTS,
)
_MORE = "more"
_DIRECT = (
    *("speaker", "strategy", "priority", "agents", "status", "stop", "reset", "why", "summary"),
    *("usage", "menu", "mute", "unmute", "only", "instructions", "budget", "approve", "deny"),
    *("erase", "help", "remember", "schedule", "decide"),
)
"""Discord allows 25 subcommands and groups, and released ones never move. All other commands are in
the group `more`."""
_COMPARED = ("type", "name", "description", "required", "autocomplete")


def _choices(command: str, team: Team) -> Sequence[str]:
    choices: dict[str, Sequence[str]] = {
        "speaker": team.modes,
        "strategy": ("sequential", "parallel"),
        "priority": [f"{name}=" for name in team.names],
        "listen": ("mentions", "names", "all", "relevant"),
        "team": list(team.teams),
        "model": team.access.models,
    }
    return choices.get(command, team.names)


def _subcommand(usage: Usage) -> Json:
    option = {"type": _TEXT, "name": usage.option, "description": usage.hint[:100]}
    option |= {"required": usage.required, "autocomplete": usage.name in _COMPLETED}
    return {
        "type": _SUBCOMMAND,
        "name": usage.name.split()[-1],
        "description": usage.summary[:100],
        "options": [option] if usage.option else [],
    }


def definitions() -> list[Json]:
    """Return `/panel`, and the command in a message's menu."""
    options: dict[str, Json] = {}
    for usage in USAGES:
        first, _, second = usage.name.partition(" ")
        if first in _DIRECT and not second:
            options[first] = _subcommand(usage)
            continue
        name, about = (first, f"Change the {first}s") if second else (_MORE, "More commands")
        group = {"type": _GROUP, "name": name, "description": about, "options": []}
        options.setdefault(name, group)["options"].append(_subcommand(usage))
    panel = {"type": _CHAT_INPUT, "name": APP_NAME, "description": "Run the team of agents"}
    return [{**panel, "options": [*options.values()]}, {"type": MESSAGE_COMMAND, "name": ASK}]


async def sync(rest: Rest, application_id: str) -> None:
    """Register the commands if Discord's copies differ. It allows only 200 creations a day."""
    path, ours = f"/applications/{application_id}/commands", definitions()
    try:
        registered = await rest.get(path)
    except Rejected:
        registered = []
    outlines = [_outline(command) for command in registered]
    if any(_outline(command) not in outlines for command in ours):
        others = [command for command in registered if command["name"] not in (APP_NAME, ASK)]
        await rest.send_with_retries("PUT", path, [*others, *ours])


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
    return " ".join(_words(data.get("options") or ())).removeprefix(f"{_MORE} ")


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
