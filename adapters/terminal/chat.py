"""`panelist chat`: reads lines and runs each as a task or a command."""

import asyncio
import sys

from panelist.adapters.terminal.conversation import Conversation
from panelist.adapters.terminal.reader import PromptCancelled, Reader
from panelist.adapters.terminal.screen import Screen
from panelist.adapters.terminal.stdin import at_keyboard, open_reader
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import InteractiveGroupChatError, StoreError
from panelist.core.team import Team
from panelist.core.team.mentions import read_mentions, require_known

_HELP = """\
@NAME TEXT      address one agent or several; Tab completes the name
@panel TEXT     address the whole team
speaker         choose who speaks next, from a menu
help or ?       show this
Ctrl-C          stop the discussion
exit or quit    leave"""


async def chat(engine: Engine, room: Room) -> None:
    """Talk in `room` until `exit` or the end of stdin.

    This needs no signal handler, so it can run on any thread. It attaches its own adapter, in
    place of the one for the room's platform.
    """
    reader, screen = open_reader(), Screen(sys.stdout, sys.stdout)
    conversation = Conversation(engine, room, reader, screen, stream=True)
    await conversation.open()
    screen.answer(_roster(await engine.inbox.team_in(room)))
    if at_keyboard():
        screen.notice("Write to @NAME or to the whole team. Tab completes, ? helps, exit leaves.")
    schedules = asyncio.create_task(engine.scheduler.run([room.platform]))
    try:
        with reader.exclusive():
            await _read_lines(engine, room, conversation, reader, screen)
    finally:
        await cancel([schedules])


async def _read_lines(
    engine: Engine, room: Room, conversation: Conversation, reader: Reader, screen: Screen
) -> None:
    while not screen.broken:
        try:
            line = (await reader.line(await engine.inbox.team_in(room))).strip()
            if _keyword(line) in ("exit", "quit"):
                return
            if line:
                await _run_line(line, conversation, screen, await engine.inbox.team_in(room))
        except PromptCancelled:
            screen.notice("Type exit, or press Ctrl-D, to leave.")
        except EOFError:
            return
        except (InteractiveGroupChatError, StoreError) as error:
            screen.notice(str(error))


async def _run_line(line: str, conversation: Conversation, screen: Screen, team: Team) -> None:
    if _keyword(line) in ("help", "?"):
        screen.answer(f"{_roster(team)}\n{_HELP}\n")
        await conversation.run_command("help")
    elif _keyword(line) == "speaker":
        menu = (await conversation.command("menu")).menu
        modes = tuple(select for select in menu if select.command == "speaker")
        await conversation.show_reply(CommandReply("Speaker mode:", menu=modes))
    elif (command := await conversation.command_in(line)) is not None:
        await conversation.run_command(command)
    else:
        require_known(read_mentions(line, team), team)
        await conversation.discuss(line)


def _keyword(line: str) -> str:
    """Normalise a line, so that `EXIT` and `/exit` both match `exit`."""
    return line.casefold().removeprefix("/")


def _roster(team: Team) -> str:
    agents = [agent for agent in team.agents if agent.entry]
    width = max(len(agent.name) for agent in agents)
    lines = [f"@{agent.name:<{width}}  {agent.description}".rstrip() for agent in agents]
    return "\n".join(lines) + "\n"
