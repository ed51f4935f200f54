"""The interactive chat."""

import sys

from panelist.adapters.terminal.conversation import Conversation, command_line
from panelist.adapters.terminal.reader import Cancelled, at_keyboard, owners_reader
from panelist.adapters.terminal.screen import Screen
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Room
from panelist.core.engine import Engine
from panelist.core.support.errors import InteractiveGroupChatError, StoreError
from panelist.core.team import Team
from panelist.core.team.mentions import read_mentions, require_known

_KEYS = """\
@NAME TEXT      address one agent or several; Tab completes the name
@panel TEXT     address the whole team
speaker         choose who speaks next, from a menu
help or ?       show this
Ctrl-C          stop the discussion
exit or quit    leave"""


async def chat(engine: Engine, room: Room) -> None:
    """Talk in `room` until `exit` or the end of stdin. It needs no signal handler, so it runs
    on any thread. Its adapter replaces the one attached for the room's platform."""
    reader, screen = owners_reader(), Screen(sys.stdout, sys.stdout)
    conversation = Conversation(engine, room, reader, screen, stream=True)
    await conversation.open()
    screen.answer(_roster(await engine.inbox.team_in(room)))
    if at_keyboard():
        screen.notice("Write to @NAME or to the whole team. Tab completes, ? helps, exit leaves.")
    with reader.holding():
        while not screen.broken:
            try:
                line = (await reader.line(await engine.inbox.team_in(room))).strip()
                if _word(line) in ("exit", "quit"):
                    return
                if line:
                    await _run(line, conversation, screen, await engine.inbox.team_in(room))
            except Cancelled:
                screen.notice("Type exit, or press Ctrl-D, to leave.")
            except EOFError:
                return
            except (InteractiveGroupChatError, StoreError) as error:
                screen.notice(str(error))


async def _run(line: str, conversation: Conversation, screen: Screen, team: Team) -> None:
    if _word(line) in ("help", "?"):
        screen.answer(f"{_roster(team)}\n{_KEYS}\n")
        await conversation.obey("help")
    elif _word(line) == "speaker":
        menu = (await conversation.command("menu")).menu
        modes = tuple(select for select in menu if select.command == "speaker")
        await conversation.follow(CommandReply("Speaker mode:", menu=modes))
    elif (command := command_line(line, team)) is not None:
        await conversation.obey(command)
    else:
        require_known(read_mentions(line, team), team)
        await conversation.discuss(line)


def _word(line: str) -> str:
    """The line as one of the chat's own words, which people also type with a slash."""
    return line.casefold().removeprefix("/")


def _roster(team: Team) -> str:
    agents = [agent for agent in team.agents if agent.entry]
    width = max(len(agent.name) for agent in agents)
    return "".join(f"@{a.name:<{width}}  {a.description}".rstrip() + "\n" for a in agents)
