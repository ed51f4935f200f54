"""Who pays when an agent's function runs a chat of its own inside a discussion."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field

from panelist.core.events import Listeners
from panelist.core.runtime.rosters import Rosters
from panelist.core.store import Store
from panelist.core.store.spend import Amount
from panelist.core.store.tasks import Task
from panelist.core.team import Agent

Settle = Callable[[Amount], Awaitable[None]]
"""Replaces a reservation with what the call really cost."""

Sponsor = Callable[[Agent, Amount], Awaitable[Settle]]
"""Reserves a call's worst case in someone else's budgets."""


@dataclass(frozen=True, slots=True)
class Payer:
    """The discussion that is calling the owner's function. Use its store only on its `loop`."""

    task: Task
    store: Store
    rosters: Rosters
    listeners: Listeners
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)


current_payer: ContextVar[Payer | None] = ContextVar("current_payer", default=None)
