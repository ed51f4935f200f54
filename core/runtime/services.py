"""What all the rooms of one engine share."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Room
from panelist.core.events import Event, Listeners
from panelist.core.files.shared import SharedFiles
from panelist.core.models.client import Models
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.runtime.catch_up import CatchUpHolds
from panelist.core.runtime.rosters import Rosters
from panelist.core.store import Store
from panelist.core.store.spend import Amount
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
    listeners: Listeners = field(default_factory=Listeners)
    models: Models = field(default_factory=Models)
    mcp: McpServers = field(default_factory=McpServers)
    errands: BackgroundCalls = field(default_factory=BackgroundCalls)
    holds: CatchUpHolds = field(default_factory=CatchUpHolds)
    """For a platform that is catching up: what its new discussions wait for, and until when."""
    closing: bool = False
    sponsor: Callable[[Agent, Amount], Awaitable[Settle]] | None = None
    """For a chat that runs inside another's discussion: reserves each call in its budgets."""

    def emit(self, event: Event) -> None:
        self.listeners.emit(event)
