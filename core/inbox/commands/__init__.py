"""The chat commands, written once for every platform. `controls.USAGES` lists them."""

import re
from collections.abc import Awaitable, Callable, Mapping

from panelist.core.adapter import Adapter
from panelist.core.chat.controls import USAGES, CommandReply, Usage
from panelist.core.chat.messages import Person, Room
from panelist.core.inbox.commands import discussions, reports, roster, speaking
from panelist.core.inbox.commands.call import Call, Mistake, quoted
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake
from panelist.core.store import Store
from panelist.core.support.errors import did_you_mean
from panelist.core.support.secrets import storable
from panelist.core.team import APP_NAME, Team
from panelist.core.team.modes import mode_name

__all__ = ["USAGES", "CommandRunner", "typed_command"]

_HANDLERS: dict[str, Callable[[Call], Awaitable[CommandReply]]] = {
    "speaker": speaking.speaker,
    "strategy": speaking.strategy,
    "priority": speaking.priority,
    "mute": speaking.mute,
    "unmute": speaking.unmute,
    "only": speaking.only,
    "instructions": speaking.instructions,
    "menu": speaking.menu,
    "stop": discussions.stop,
    "reset": discussions.reset,
    "summary": discussions.summary,
    "approve": discussions.approve,
    "deny": discussions.deny,
    "erase": discussions.erase,
    "agent add": roster.add,
    "agent edit": roster.edit,
    "agent remove": roster.remove,
    "agents": reports.agents,
    "status": reports.status,
    "why": reports.why,
    "usage": reports.usage,
    "budget": reports.budget,
    "help": reports.help_,
}
_TYPED = re.compile(rf"\s*[@/]{APP_NAME}[:,]?\s+(\S.*)", re.IGNORECASE | re.DOTALL)


class CommandRunner:
    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        adapters: Mapping[str, Adapter],
        wake: Wake,
        background: BackgroundCalls,
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._adapters = adapters
        self._wake = wake
        self._background = background

    async def run(
        self, room: Room, person: Person, line: str, fields: Mapping[str, str] | None
    ) -> CommandReply:
        """Run what follows `/panel`, in one transaction."""
        line = storable(line).strip()
        usage, argument = _split(line or "menu")
        if usage is None:
            names = [usage.name for usage in USAGES]
            hint = did_you_mean(line.split()[0], names)
            text = f"{quoted(line)} is no command.{hint} The commands are {', '.join(names)}."
            return CommandReply(text, failed=True)
        if (argument and not usage.option) or (usage.required and not argument):
            text = f"Write it as `/panel {f'{usage.name} {usage.hint}'.strip()}`."
            return CommandReply(text, failed=True)
        async with self._store.db.transaction(room.top.key, durable=True):
            team, state = await self._rosters.team_in(room), await self._store.rooms.ensure(room)
            try:
                return await _HANDLERS[usage.name](
                    Call(
                        self._store,
                        self._rosters,
                        self._adapters[room.platform],
                        self._wake,
                        self._background,
                        room,
                        person,
                        team,
                        state,
                        argument,
                        fields,
                    )
                )
            except Mistake as mistake:
                return CommandReply(str(mistake), failed=True)


def typed_command(text: str, team: Team) -> str | None:
    """The command line in `@panel stop` and its like; None unless the whole message is one."""
    typed = _TYPED.fullmatch(text)
    if typed is None:
        return None
    line = typed[1].strip()
    line = line.rstrip(".!") if line.rstrip(".!").isalpha() else line
    usage, argument = _split(line)
    return line if usage and _fits(usage, argument, team) else None


def _split(line: str) -> tuple[Usage | None, str]:
    for usage in USAGES:
        count = usage.name.count(" ") + 1
        words = line.split(maxsplit=count)
        if " ".join(words[:count]).lower() == usage.name:
            return usage, "".join(words[count:]).strip()
    return None, line


def _fits(usage: Usage, argument: str, team: Team) -> bool:
    """Whether these words are meant for the command, if wrongly, rather than for the agents."""
    words = argument.replace(",", " ").split()
    if not usage.option or not words:
        return not words
    match usage.name:
        case "instructions":
            return not argument.endswith("?")
        case "speaker":
            return len(words) == 1 or mode_name(argument, team.modes) is not None
        case "priority":
            return "=" in argument and not speaking.WEIGHT.sub("", argument[:2000]).strip(" ,")
        case "erase":
            return words[0].lower() in ("room", "person") and len(words) <= 3
        case "mute" | "unmute" | "only":
            return len(words) == 1 or bool(team.find(argument)) or all(map(team.find, words))
        case "agent add" | "agent edit" | "agent remove":
            return len(words) == 1 or "=" in argument or bool(team.find(argument))
    return len(words) == 1
