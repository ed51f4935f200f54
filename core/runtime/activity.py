"""Shows a room that its task is being worked on. Nothing waits for these calls."""

from functools import partial

from panelist.core.adapter import Adapter
from panelist.core.chat.posts import Persona
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.store.tasks import Task


class ActivitySigns:
    def __init__(self, adapter: Adapter, background: BackgroundCalls) -> None:
        self._adapter = adapter
        self._background = background

    def show(self, task: Task, persona: Persona, tool: str = "") -> None:
        """Show that this agent is thinking, or that it has started a tool."""
        show = partial(
            self._adapter.activity, task.reply_room, task.platform_message, persona, tool
        )
        self._background.send(task.id, show)

    def end(self, task: Task) -> None:
        end = partial(self._adapter.idle, task.reply_room, task.platform_message)
        self._background.send(task.id, end)
