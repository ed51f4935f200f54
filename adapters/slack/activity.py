"""Shows that the agents are at work: a reaction on the task, and a line that names their tools."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import LRUCache

from panelist.adapters.common.tool_line import ToolLine
from panelist.adapters.slack.api import FAILURES, Api
from panelist.adapters.slack.markup import render
from panelist.adapters.slack.sending import post_metadata, send_message
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Persona
from panelist.core.support.concurrency import BackgroundTasks

_REACTION = "eyes"


@dataclass(slots=True)
class _Shown:
    """What the room is shown for one task."""

    reacted: bool | None = None
    """None if another process stored the task, since that process may have reacted."""
    tool_line: ToolLine = field(default_factory=ToolLine)


class Activity:
    def __init__(self, api: Api, background: BackgroundTasks) -> None:
        self._api = api
        self._background = background
        self._shown: LRUCache[tuple[str, str], _Shown] = LRUCache(2000)
        """Keyed by the channel and the `ts` of the task's message."""

    async def show(self, room: Room, ts: str, persona: Persona | None, tool: str) -> None:
        shown = self._shown.setdefault((room.channel, ts), _Shown())
        with suppress(*FAILURES):
            if persona is None:
                await self._react(room, ts, shown)
            elif tool and shown.tool_line.add(tool, persona.display_name):
                await self._show_tools(room, ts, shown.tool_line)

    async def end(self, room: Room, ts: str) -> None:
        shown = self._shown.pop((room.channel, ts), _Shown())
        if self._api.rate_limits.has_room("reactions.remove"):
            if ts and shown.reacted is not False:
                await self._remove_reaction(room, ts)
        elif shown.reacted:
            self._background.start(self._remove_reaction(room, ts))

    async def _react(self, room: Room, ts: str, shown: _Shown) -> None:
        if shown.reacted or not ts:
            return
        has_room = self._api.rate_limits.has_room("reactions.add")
        shown.reacted = has_room and not self._api.me.lacks("reactions:write")
        if shown.reacted:
            await self._api.call(
                "reactions.add", channel=room.channel, timestamp=ts, name=_REACTION
            )

    async def _remove_reaction(self, room: Room, ts: str) -> None:
        while not self._api.rate_limits.has_room("reactions.remove"):
            await asyncio.sleep(3)
        with suppress(*FAILURES):
            await self._api.call(
                "reactions.remove", channel=room.channel, timestamp=ts, name=_REACTION
            )

    async def _show_tools(self, room: Room, ts: str, line: ToolLine) -> None:
        """The agents of a discussion share one line, which the app posts in its own name."""
        text = render(f"Tools: {line.markdown}", {})[0].text
        if not line.message_id:
            metadata = post_metadata(f"tools-{ts}")
            line.message_id = await send_message(self._api, room, metadata, {"text": text})
        elif self._api.rate_limits.has_room("chat.update"):
            await self._api.call(
                "chat.update", channel=room.channel, ts=line.message_id, text=text, parse="none"
            )
