"""One task, for a script or a quick question."""

import sys
from collections.abc import Awaitable, Callable
from typing import TextIO

from panelist.adapters.terminal.conversation import Conversation, Outcome, command_line
from panelist.adapters.terminal.reader import Nobody, at_keyboard, owners_reader
from panelist.adapters.terminal.screen import Screen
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
    """`prepare` readies the models, which a command or a wrong task need not wait for."""
    screen = Screen(replies, sys.stderr, as_json=as_json)
    reader = owners_reader() if at_keyboard() else Nobody()
    # A pipe gets only finished replies: half of one that then fails cannot be taken back.
    stream = replies.isatty() and not as_json
    conversation = Conversation(engine, room, reader, screen, stream=stream)
    await conversation.open()
    team = await engine.inbox.team_in(room)
    if (command := command_line(text, team)) is not None:
        return await conversation.obey(command)
    mentions = read_mentions(text, team)
    require_known(mentions, team)
    await prepare()
    outcome = await conversation.discuss(text, whole_team=not mentions.agents)
    return Outcome.FAILED if screen.broken else outcome
