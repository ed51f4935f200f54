"""`panelist prompt`: prints what an agent would be sent in a room now. No model is called."""

import argparse
import json
import os
import re
import sys
from contextlib import redirect_stdout
from typing import NamedTuple

from panelist.adapters.terminal.adapter import terminal_room
from panelist.bot.cli.exit_status import SUCCESS
from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway.lifetime import opened_engine
from panelist.core.chat.messages import Room
from panelist.core.models.types import ChatTurn
from panelist.core.prompts.sizes import tokens
from panelist.core.store import Store
from panelist.core.store.maintenance.export import room_named, stored_rooms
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
            preview = await engine.prompt_for(args.agent, await _room(engine.store, args.room))
    sections = _sections(preview)
    for section in sections:
        print(f"=== {section.name} ({_size(section.text)})")
        # The text is indented, so that nothing in a message can pass for a heading.
        for line in _CONTROL.sub("\ufffd", redact(section.text)).split("\n"):
            print(f"    {line}" if line else "")
    print(f"=== total ({_size(''.join(section.text for section in sections))})")
    return SUCCESS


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
