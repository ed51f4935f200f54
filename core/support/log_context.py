"""The room and task that the running code works for, for the log formatter to read."""

from contextvars import ContextVar

room: ContextVar[str] = ContextVar("room", default="")
task: ContextVar[str] = ContextVar("task", default="")
