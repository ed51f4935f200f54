"""Keeps the typing indicator on while agents work. Discord ends it after ten seconds."""

import asyncio
from dataclasses import dataclass, field

from panelist.adapters.discord.directory import api_channel
from panelist.adapters.discord.rest import Rest
from panelist.core.chat.messages import Room
from panelist.core.support.concurrency import BackgroundTasks

_MOST_RENEWALS = 75
"""About ten minutes. It ends the sign of a turn whose end this process never hears of."""


@dataclass(slots=True)
class _Sign:
    renewing: asyncio.Task[None]
    renewals_left: int = _MOST_RENEWALS
    tasks: set[str] = field(default_factory=set)
    """The ids of the messages whose tasks are being worked on."""


class TypingSigns:
    def __init__(self, rest: Rest) -> None:
        self.seconds_between = 8.0
        self._rest = rest
        self._background = BackgroundTasks("Discord")
        self._signs: dict[Room, _Sign] = {}

    async def start(self, room: Room, message_id: str) -> None:
        self.resume(room, message_id)
        await self._show(room)

    def resume(self, room: Room, message_id: str) -> None:
        """Keep renewing the sign, without showing it at this moment."""
        if room not in self._signs:
            self._signs[room] = _Sign(self._background.start(self._renew(room)))
        self._signs[room].tasks.add(message_id)
        self._signs[room].renewals_left = _MOST_RENEWALS

    def stop(self, room: Room, message_id: str) -> None:
        if sign := self._signs.get(room):
            sign.tasks.discard(message_id)
            if not sign.tasks:
                self.stop_all(room)

    def stop_all(self, room: Room) -> None:
        if sign := self._signs.pop(room, None):
            sign.renewing.cancel()

    async def close(self) -> None:
        self._signs.clear()
        await self._background.close()

    async def _renew(self, room: Room) -> None:
        sign = self._signs[room]
        while sign.renewals_left:
            sign.renewals_left -= 1
            await asyncio.sleep(self.seconds_between)
            await self._show(room)
        del self._signs[room]

    async def _show(self, room: Room) -> None:
        path = f"/channels/{api_channel(room)}/typing"
        if self._rest.has_room("POST", path):
            await self._rest.try_send("POST", path)
