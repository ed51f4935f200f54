"""`panelist ask`: runs one task or command, and returns how it ended."""

import shlex
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TextIO

from panelist.adapters.terminal.conversation import Conversation, Outcome
from panelist.adapters.terminal.reader import NoReader
from panelist.adapters.terminal.screen import Screen
from panelist.adapters.terminal.stdin import at_keyboard, open_reader
from panelist.core.chat.messages import Attachment, Room
from panelist.core.engine import Engine
from panelist.core.support.errors import ConfigError
from panelist.core.team.mentions import read_mentions, require_known

_COMMANDS_THAT_ASK_AGENTS = ("continue", "decide", "retry", "summary")


async def ask(
    engine: Engine,
    room: Room,
    text: str,
    files: Sequence[Attachment] = (),
    *,
    replies: TextIO,
    as_json: bool,
    prepare: Callable[[], Awaitable[None]],
) -> Outcome:
    """Run `text` in `room`.

    `prepare` loads the models and the team's files, so it is called only if agents will answer.
    """
    screen = Screen(replies, sys.stderr, as_json=as_json)
    reader = open_reader() if at_keyboard() else NoReader()
    # A pipe gets only finished replies, because half of a failed reply could not be taken back.
    stream = replies.isatty() and not as_json
    conversation = Conversation(engine, room, reader, screen, stream=stream)
    await conversation.open()
    if (command := await conversation.command_in(text)) is not None:
        if files:
            raise ConfigError("--attach goes with a task, and this is a command; leave it out")
        name = command.split()[0].lower()
        if name in _COMMANDS_THAT_ASK_AGENTS:
            await prepare()
        outcome = await conversation.run_command(command)
        if name == "schedule" and outcome == Outcome.DONE:
            chat = shlex.join(["panelist", "chat", "--room", room.channel])
            screen.notice(f"A schedule in the terminal runs only while a chat is open: {chat}")
        return outcome
    team = await engine.inbox.team_in(room)
    mentions = read_mentions(text, team)
    require_known(mentions, team)
    await prepare()
    outcome = await conversation.discuss(text, files, whole_team=not mentions.anyone)
    return Outcome.FAILED if screen.broken else outcome
