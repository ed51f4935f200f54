"""Signs of life: a reaction on the task, and a line that names the tools in use.

Slack has no typing indicator for apps, and its thread status is for apps declared as agents.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from panelist.adapters.common.recent import Recent
from panelist.adapters.slack.api import FAILURES, Api
from panelist.adapters.slack.markup import render
from panelist.adapters.slack.posts import marker, placed
from panelist.adapters.slack.upkeep import Background
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Persona

_HEARD = "eyes"
_TOOLS_SHOWN = 12


@dataclass(slots=True)
class _Signs:
    """What is showing for one task."""

    reacted: bool | None = None
    """None when the task was stored by another process, which may have reacted."""
    tools: list[str] = field(default_factory=list)
    tools_ts: str = ""


class Activity:
    def __init__(self, api: Api, background: Background) -> None:
        self._api, self._background = api, background
        self._tasks: Recent[tuple[str, str], _Signs] = Recent(2000)

    async def show(self, room: Room, ts: str, persona: Persona | None, tool: str) -> None:
        signs = self._tasks.setdefault((room.channel, ts), _Signs())
        with suppress(*FAILURES):
            if persona is None:
                await self._react(room, ts, signs)
            elif tool:
                await self._name_tool(room, ts, signs, f"{persona.display_name}: `{tool}`")

    async def _react(self, room: Room, ts: str, signs: _Signs) -> None:
        if signs.reacted or not ts:
            return
        spare = self._api.budget.spare("reactions.add")
        signs.reacted = spare and not self._api.me.lacks("reactions:write")
        if signs.reacted:
            await self._api.call("reactions.add", channel=room.channel, timestamp=ts, name=_HEARD)

    async def _name_tool(self, room: Room, ts: str, signs: _Signs, use: str) -> None:
        """One line from the app for each discussion. It stays, so a crash leaves nothing amiss."""
        if signs.tools[-1:] == [use]:
            return
        signs.tools = [*signs.tools[1 - _TOOLS_SHOWN :], use]
        text = render(f"Tools: {', '.join(signs.tools)}", {})[0].text
        if not signs.tools_ts:
            place = placed(room, marker(f"tools-{ts}"))
            made = await self._api.call("chat.postMessage", **place, text=text)
            signs.tools_ts = made.get("ts", "")
        elif self._api.budget.spare("chat.update"):
            where = {"channel": room.channel, "ts": signs.tools_ts}
            await self._api.call("chat.update", **where, text=text, parse="none")

    async def end(self, room: Room, ts: str) -> None:
        signs = self._tasks.pop((room.channel, ts), None) or _Signs()
        if self._api.budget.spare("reactions.remove"):
            if ts and signs.reacted is not False:
                await self._unreact(room, ts)
        elif signs.reacted:
            self._background.start(self._unreact(room, ts))

    async def _unreact(self, room: Room, ts: str) -> None:
        while not self._api.budget.spare("reactions.remove"):
            await asyncio.sleep(3)
        with suppress(*FAILURES):
            await self._api.call(
                "reactions.remove", channel=room.channel, timestamp=ts, name=_HEARD
            )
