"""What all the rooms of one engine share."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from panelist.core.adapter import Adapter
from panelist.core.background import Errands
from panelist.core.controls import Button
from panelist.core.events import Event, Listener
from panelist.core.messages import Room
from panelist.core.models.client import Models
from panelist.core.rosters import Rosters
from panelist.core.secrets import storable
from panelist.core.shared_files import SharedFiles
from panelist.core.store import Store
from panelist.core.store.spend import Amount
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.turns import Turn
from panelist.core.team import Agent
from panelist.core.tools.mcp import McpServers

log = logging.getLogger(__name__)

Settle = Callable[[Amount], Awaitable[None]]


@dataclass(slots=True)
class Services:
    store: Store
    rosters: Rosters
    wake: Callable[[Room], Awaitable[None]]
    """Have the room drained. Inside a transaction, this takes effect with its commit."""
    model_slots: asyncio.Semaphore
    files: SharedFiles = field(default_factory=SharedFiles)
    adapters: dict[str, Adapter] = field(default_factory=dict)
    listeners: list[Listener] = field(default_factory=list)
    models: Models = field(default_factory=Models)
    mcp: McpServers = field(default_factory=McpServers)
    errands: Errands = field(default_factory=Errands)
    holds: dict[str, tuple[asyncio.Event, float]] = field(default_factory=dict)
    """For a platform that is catching up: what its new discussions wait for, and until when."""
    closing: bool = False
    sponsor: Callable[[Agent, Amount], Awaitable[Settle]] | None = None
    """For a chat that runs inside another's discussion: reserves each call in its budgets."""

    def emit(self, event: Event) -> None:
        for listener in tuple(self.listeners):
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed")

    async def add_notice(
        self, room: Room, text: str, task: Task | None = None, buttons: tuple[Button, ...] = ()
    ) -> None:
        """Queue a message from the app. Call it in a transaction, then rouse the room's sender."""
        reply_room = task.reply_room if task else room
        position = await self.store.rooms.reserve(room, reply_room, 1) + 1
        notice = Turn(
            new_id(), task.id if task else "", room, reply_room, "notice", buttons,
            position=position, state="written", text=storable(text),
        )  # fmt: skip
        await self.store.turns.add(notice)
