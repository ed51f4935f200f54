"""`/panel agent add|edit|remove`, by form or as `NAME key=value ...`."""

import re
import shlex
from typing import Any

from panelist.core.chat.controls import Button, CommandReply, Field, Form
from panelist.core.inbox.commands.command import command, is_one_word, words_of
from panelist.core.inbox.commands.context import CommandContext, CommandError
from panelist.core.inbox.commands.permissions import Permission
from panelist.core.runtime.notices import add_notice
from panelist.core.runtime.rosters import CHAT_FIELDS
from panelist.core.runtime.waking import stop_tasks
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import storable
from panelist.core.team import Agent, Team

_MOST_AGENTS = 50
_FIRST_FIELD = re.compile(r"(?:^|\s)\w+=")
_LABELS = {
    "description": "What it is good at, for its teammates",
    "prompt": "Its prompt",
    "avatar": "Avatar: an emoji or an image URL",
    "model": "Model, if not the team's",
}
_CHANGE_AGENTS = Permission("change the agents")


def _is_name_or_fields(argument: str, team: Team) -> bool:
    return is_one_word(argument, team) or "=" in argument or bool(team.find(argument))


@command(
    "agent add",
    "Make an agent",
    option="name",
    hint="NAME",
    permission=_CHANGE_AGENTS,
    typed_if=_is_name_or_fields,
)
async def add(context: CommandContext) -> CommandReply:
    name, values = _name_and_values(context)
    if values is None:
        first = Field("name", "Name, as people will @mention it", name, required=True)
        return _form("Add an agent", "agent add", name or "NAME", (first, *_fields(None)))
    name = values.pop("name", name).removeprefix("@")
    await add_agent(
        context, name, _typed_fields({key: value for key, value in values.items() if value})
    )
    return CommandReply(f"{context.person.name} added `@{name}` to the team.", public=True)


@command(
    "agent edit",
    "Change an agent",
    option="name",
    hint="NAME",
    required=True,
    permission=_CHANGE_AGENTS,
    typed_if=_is_name_or_fields,
)
async def edit(context: CommandContext) -> CommandReply:
    name, values = _name_and_values(context)
    agent = context.agent(name, context.workspace_team)
    if values is None:
        return _form(f"Edit {agent.name}", f"agent edit {agent.name}", "", _fields(agent))
    # Only what differs is stored, so that the rest still follows the team file.
    shown = {field.name: field.value.strip() for field in _fields(agent)}
    changed = {key: value for key, value in values.items() if value != shown.get(key)}
    fields = _typed_fields(changed)
    if fields.get("avatar") and agent.picture:
        fields["picture"] = ""  # A card's picture would be shown in place of the new avatar.
    await _save(context, agent.name, fields)
    return CommandReply(f"{context.person.name} changed `@{agent.name}`.", public=True)


@command(
    "agent remove",
    "Remove an agent",
    option="name",
    hint="NAME",
    required=True,
    permission=_CHANGE_AGENTS,
    typed_if=_is_name_or_fields,
)
async def remove(context: CommandContext) -> CommandReply:
    agent = context.agent(context.argument, context.workspace_team)
    await _save(context, agent.name, None)
    await _stop_work_of(context, agent)
    return CommandReply(
        f"{context.person.name} removed `@{agent.name}` from the team.", public=True
    )


async def add_agent(context: CommandContext, name: str, fields: dict[str, Any]) -> None:
    """Add an agent to the workspace, or refuse. It also joins the room where it was made."""
    team = context.workspace_team
    if team.find(name):
        raise CommandError(f"There is an agent {name} already. Use `/panel agent edit {name}`.")
    if team.find_team(name):
        raise CommandError(f"There is a team {name} already. Choose another name.")
    if len(team.agents) >= _MOST_AGENTS:
        raise CommandError(f"A team has at most {_MOST_AGENTS} agents. Remove one first.")
    await _save(context, name, fields)
    if only := context.state.settings.get("only"):
        await context.configure(only=[*only, name])


async def _stop_work_of(context: CommandContext, agent: Agent) -> None:
    """Stop the workspace's discussions in which the agent is writing or has a call waiting."""
    store = context.store
    busy = await store.tasks.busy_rooms(context.room.platform)
    for channel in sorted({room.top for room in busy if room.home == context.room.home}, key=str):
        for task in await store.tasks.open_in(channel):
            turns = await store.turns.of(task.id) if task.state == "running" else []
            if any(turn.agent == agent.name and turn.state == "planned" for turn in turns):
                await stop_tasks(store, context.wake, [task])
                if task.reply_room != context.room:
                    text = f"This discussion was stopped, as {agent.name} has left the team."
                    await add_notice(store, task.room, text, task)


def _typed_fields(values: dict[str, Any]) -> dict[str, Any]:
    for key in values:
        if key not in CHAT_FIELDS:
            raise CommandError(
                f"Nothing was changed: {key} cannot be set from chat; use {', '.join(CHAT_FIELDS)}."
            )
    return {**values, "tools": words_of(values["tools"])} if "tools" in values else values


def _name_and_values(context: CommandContext) -> tuple[str, dict[str, Any] | None]:
    """Return the agent's name, and the values given for it if there are any."""
    if context.fields is not None:
        values = {key: storable(value or "").strip() for key, value in context.fields.items()}
        return context.argument, values
    start = _FIRST_FIELD.search(context.argument)
    if start is None:
        return context.argument, None
    usage = 'Write each field as key=value, with quotes around spaces: `prompt="Be brief."`'
    words = shlex.shlex(re.sub("[“”]", '"', context.argument[start.start() :]), posix=True)
    words.whitespace_split = True
    words.commenters = ""
    words.quotes = '"'  # An apostrophe is ordinary text.
    try:
        pairs = [word.partition("=") for word in words]
    except ValueError:
        raise CommandError(usage) from None
    if not all(equals for _, equals, _ in pairs):
        raise CommandError(usage)
    name = context.argument[: start.start()].strip()
    return name, {key.lower(): value for key, _, value in pairs}


def _fields(agent: Agent | None) -> tuple[Field, ...]:
    return tuple(
        Field(name, label, getattr(agent, name, None) or "", long=name == "prompt")
        for name, label in _LABELS.items()
    )


def _form(title: str, line: str, name: str, fields: tuple[Field, ...]) -> CommandReply:
    start = f"/panel {line} {name}".strip()
    return CommandReply(
        f'Fill in the form, or write `{start} description="..." prompt="..."`.',
        buttons=(Button("Open the form", line),),
        form=Form(title, line, fields),
    )


async def _save(context: CommandContext, name: str, values: dict[str, Any] | None) -> None:
    try:
        await context.rosters.save(context.room, name, values)
    except ConfigError as error:
        raise CommandError(f"Nothing was changed: {error}.") from None
    context.store.db.after_commit(
        lambda: context.background.send("team", context.adapter.team_changed)
    )
