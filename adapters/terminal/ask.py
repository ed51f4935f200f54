"""`panelist ask`: runs one task or command, and returns how it ended."""

import sys
from collections.abc import Awaitable, Callable
from typing import TextIO

from panelist.adapters.terminal.conversation import Conversation, Outcome, command_line
from panelist.adapters.terminal.reader import NoReader
from panelist.adapters.terminal.screen import Screen
from panelist.adapters.terminal.stdin import at_keyboard, open_reader
from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.team.mentions import read_mentions, require_known


async def ask(
    engine: Engine,
    room: Room,
    text: str,
    *,
    replies: TextIO,
    as_json: bool,
    prepare: Callable[[], Awaitable[None]],
) -> Outcome:
    """Run `text` in `room`. `prepare` loads the models, so it is called only for a valid task."""
    screen = Screen(replies, sys.stderr, as_json=as_json)
    reader = open_reader() if at_keyboard() else NoReader()
    # A pipe gets only finished replies, because half of a failed reply could not be taken back.
    stream = replies.isatty() and not as_json
    conversation = Conversation(engine, room, reader, screen, stream=stream)
    await conversation.open()
    team = await engine.inbox.team_in(room)
    if (command := command_line(text, team)) is not None:
        return await conversation.run_command(command)
    mentions = read_mentions(text, team)
    require_known(mentions, team)
    await prepare()
    outcome = await conversation.discuss(text, whole_team=not mentions.agents)
    return Outcome.FAILED if screen.broken else outcome
