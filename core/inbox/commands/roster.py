"""`/panel agent add|edit|remove`, by form or as `NAME key=value ...`."""

import re
import shlex
from typing import Any

from panelist.core.chat.controls import Button, CommandReply, Field, Form
from panelist.core.inbox.commands.call import Call, Mistake
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import storable
from panelist.core.team import Agent

_MOST_AGENTS = 50
_FIRST_FIELD = re.compile(r"(?:^|\s)\w+=")
_LABELS = {
    "description": "What it is good at, for its teammates",
    "prompt": "Its prompt",
    "avatar": "Avatar: an emoji or an image URL",
    "model": "Model, if not the team's",
}


async def add(call: Call) -> CommandReply:
    call.need_admin("change the agents")
    name, values = _read(call)
    if values is None:
        first = Field("name", "Name, as people will @mention it", name, required=True)
        return _form("Add an agent", "agent add", name or "NAME", (first, *_fields(None)))
    name = values.pop("name", name).removeprefix("@")
    if call.team.find(name):
        raise Mistake(f"There is an agent {name} already. Use `/panel agent edit {name}`.")
    if len(call.team.agents) >= _MOST_AGENTS:
        raise Mistake(f"A team has at most {_MOST_AGENTS} agents. Remove one first.")
    await _save(call, name, {key: value for key, value in values.items() if value})
    return CommandReply(f"{call.person.name} added `@{name}` to the team.", public=True)


async def edit(call: Call) -> CommandReply:
    call.need_admin("change the agents")
    name, values = _read(call)
    agent = call.agent(name)
    if values is None:
        return _form(f"Edit {agent.name}", f"agent edit {agent.name}", "", _fields(agent))
    # Only what differs is stored, so that the rest still follows the team file.
    shown = {field.name: field.value.strip() for field in _fields(agent)}
    await _save(call, agent.name, {k: v for k, v in values.items() if v != shown.get(k)})
    return CommandReply(f"{call.person.name} changed `@{agent.name}`.", public=True)


async def remove(call: Call) -> CommandReply:
    call.need_admin("change the agents")
    agent = call.agent(call.argument)
    await _save(call, agent.name, None)
    return CommandReply(f"{call.person.name} removed `@{agent.name}` from the team.", public=True)


def _read(call: Call) -> tuple[str, dict[str, Any] | None]:
    """The agent's name, and the values given for it if there are any."""
    if call.fields is not None:
        return call.argument, {k: storable(v or "").strip() for k, v in call.fields.items()}
    start = _FIRST_FIELD.search(call.argument)
    if start is None:
        return call.argument, None
    usage = 'Write each field as key=value, with quotes around spaces: `prompt="Be brief."`'
    words = shlex.shlex(re.sub("[“”]", '"', call.argument[start.start() :]), posix=True)
    words.whitespace_split, words.commenters, words.quotes = True, "", '"'
    try:
        pairs = [word.partition("=") for word in words]
    except ValueError:
        raise Mistake(usage) from None
    if not all(equals for _, equals, _ in pairs):
        raise Mistake(usage)
    return call.argument[: start.start()].strip(), {key.lower(): value for key, _, value in pairs}


def _fields(agent: Agent | None) -> tuple[Field, ...]:
    return tuple(
        Field(name, label, getattr(agent, name, None) or "", long=name == "prompt")
        for name, label in _LABELS.items()
    )


def _form(title: str, command: str, name: str, fields: tuple[Field, ...]) -> CommandReply:
    typed = f'`/panel {f"{command} {name}".strip()} description="..." prompt="..."`'
    return CommandReply(
        f"Fill in the form, or write {typed}.",
        buttons=(Button("Open the form", command),),
        form=Form(title, command, fields),
    )


async def _save(call: Call, name: str, values: dict[str, Any] | None) -> None:
    if values and "tools" in values:
        values["tools"] = values["tools"].replace(",", " ").split()
    try:
        await call.rosters.save(call.room, name, values)
    except ConfigError as error:
        raise Mistake(f"Nothing was changed: {error}.") from None
    call.store.db.after_commit(lambda: call.background.send("team", call.adapter.team_changed))
