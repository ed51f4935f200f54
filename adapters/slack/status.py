"""The line under a thread that says who is thinking, with Slack's Stop button where it has one."""

import asyncio
import warnings
from contextlib import suppress
from dataclasses import dataclass, field

from panelist.adapters.slack.api import FAILURES, Api, Json
from panelist.adapters.slack.personas import persona_arguments
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Persona
from panelist.core.support.concurrency import BackgroundTasks, cancel, wait

_THREAD_STATUS = "assistant.threads.setStatus"
_SESSION_STATUS = "agents.sessions.setStatus"
_MOST_SECONDS = 3600
"""A process that has lost a room is never told that its discussion ended."""

# The SDK recommends sessions instead, which Slack gives only to an app declared as an agent.
warnings.filterwarnings("ignore", f"{_THREAD_STATUS} is deprecated")


@dataclass(slots=True)
class _Status:
    persona: Persona
    text: str
    was_sent: bool = False
    outdated: asyncio.Event = field(default_factory=asyncio.Event)
    renewing: asyncio.Task[None] = field(init=False)


class ThreadStatus:
    """Slack removes a status after two minutes and at each of our posts, so it is renewed."""

    show_after: float = 0.25
    """The model's request leaves first, and a reply that comes at once needs no status."""
    renew_after: float = 60

    def __init__(self, api: Api, background: BackgroundTasks) -> None:
        self._api = api
        self._background = background
        self._shown: dict[Room, _Status] = {}

    def show(self, room: Room, persona: Persona, tool: str) -> None:
        """Slack has no status outside threads."""
        if not room.thread:
            return
        text = f"is using {tool}…" if tool else "is thinking…"
        if status := self._shown.get(room):
            status.persona, status.text = persona, text
            status.outdated.set()
        else:
            status = self._shown[room] = _Status(persona, text)
            status.renewing = self._background.start(self._keep_showing(room, status))

    def note_post(self, room: Room) -> None:
        if status := self._shown.get(room):
            status.outdated.set()

    async def end(self, room: Room) -> None:
        status = self._shown.pop(room, None)
        if status:
            await cancel([status.renewing])
        # A session does not time out soon, so one that another process began is ended too.
        if (status and status.was_sent) or (room.thread and self._has_sessions):
            with suppress(*FAILURES):
                await self._set(room, None)

    @property
    def _has_sessions(self) -> bool:
        """Only an app that is declared as an agent has this scope, and may use sessions."""
        return "assistant:write" in (self._api.me.scopes or ())

    async def _keep_showing(self, room: Room, status: _Status) -> None:
        await asyncio.sleep(self.show_after)
        with suppress(TimeoutError):
            async with asyncio.timeout(_MOST_SECONDS):
                while True:
                    status.outdated.clear()
                    if self._api.rate_limits.has_room(self._method):
                        status.was_sent = True
                        with suppress(*FAILURES):
                            await self._set(room, status)
                    await wait(status.outdated, self.renew_after)
                    # After the last reply, the discussion ends before the status can come back.
                    await asyncio.sleep(0.3)
        self._shown.pop(room, None)

    @property
    def _method(self) -> str:
        return _SESSION_STATUS if self._has_sessions else _THREAD_STATUS

    async def _set(self, room: Room, status: _Status | None) -> None:
        arguments: Json = {"channel_id": room.channel, "thread_ts": room.thread}
        if self._has_sessions:
            arguments["status"] = "processing" if status else "active"
        else:
            arguments["status"] = status.text if status else ""
        if status and not self._api.me.lacks("chat:write.customize"):
            arguments |= persona_arguments(status.persona)
        await self._api.call(self._method, **arguments)
