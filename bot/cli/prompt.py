"""`panelist prompt`: prints what an agent would be sent now, or was sent. No model is called."""

import argparse
import json
import os
import re
import sys
from contextlib import redirect_stdout
from datetime import UTC, datetime
from typing import NamedTuple

from panelist.adapters.terminal.adapter import terminal_room
from panelist.bot.cli.exit_status import SUCCESS
from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway.lifetime import opened_engine
from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.models.types import ChatTurn
from panelist.core.prompts.sizes import tokens
from panelist.core.store import Store
from panelist.core.store.maintenance.export import room_named, stored_rooms
from panelist.core.support.clock import SECOND
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import redact
from panelist.core.turn.preview import Preview

_DEFAULT_ROOM = "main"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Section(NamedTuple):
    name: str
    text: str


async def prompt(args: argparse.Namespace, settings: Settings) -> int:
    # Looking at a prompt should not leave a new database behind.
    has_data = settings.uses_postgres or os.path.isfile(settings.database)
    with redirect_stdout(sys.stderr):  # The team's own modules may print as they are imported.
        team = TeamFile(settings).load()
        async with opened_engine(team, settings.database if has_data else ":memory:") as engine:
            room = await _room(engine.store, args.room)
            if args.kept:
                lines = await _kept_requests(engine, room, args.agent, args.kept)
            else:
                lines = _described(await engine.prompt_for(args.agent, room))
    print(*lines, sep="\n")
    return SUCCESS


async def _kept_requests(engine: Engine, room: Room, name: str, count: int) -> list[str]:
    """Return a line of JSON for each of the agent's last requests, oldest first."""
    # The manager, and an agent that has left the team, have requests too.
    agent = (await engine.inbox.team_in(room)).find(name)
    kept = await engine.store.requests.latest(room.top.key, agent.name if agent else name, count)
    if not kept and not engine.team.limits.keep_requests_days:
        raise ConfigError("no requests are kept; set keep_requests_days under [limits]")
    if not kept:
        raise ConfigError(f"no request of {name!r} is kept in that room; check the name and --room")
    return [
        json.dumps(
            {
                "time": datetime.fromtimestamp(request.created_at / SECOND, UTC).isoformat(),
                "model": request.model,
                "request": json.loads(request.body),
            }
        )
        for request in reversed(kept)
    ]


def _described(preview: Preview) -> list[str]:
    sections, lines = _sections(preview), []
    for section in sections:
        lines.append(f"=== {section.name} ({_size(section.text)})")
        # The text is indented, so that nothing in a message can pass for a heading.
        for line in _CONTROL.sub("\ufffd", redact(section.text)).split("\n"):
            lines.append(f"    {line}" if line else "")
    return [*lines, f"=== total ({_size(''.join(section.text for section in sections))})"]


async def _room(store: Store, name: str | None) -> Room:
    if name in (None, _DEFAULT_ROOM):
        return terminal_room(_DEFAULT_ROOM)
    return room_named(str(name), await stored_rooms(store.db))


def _sections(preview: Preview) -> list[_Section]:
    request = preview.request
    sections = [_Section(f"system: {name}", text) for name, text in preview.system_sections.items()]
    sections += [
        _Section(message["role"], _text_of(message))
        for message in request.messages
        if message["role"] != "system"
    ]
    sections += [
        _Section(f"tool: {tool.name}", json.dumps(tool.declaration, ensure_ascii=False))
        for tool in request.tools
    ]
    return sections


def _text_of(message: ChatTurn) -> str:
    content = message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "(a picture)") for part in content)


def _size(text: str) -> str:
    return f"{len(text.encode(errors='replace')):,} bytes, about {tokens(text):,} tokens"
