"""The options that apply to one task alone."""

from typing import Any, TypedDict


class TaskOptions(TypedDict, total=False):
    """They are stored as JSON with the task, so a released key is never renamed."""

    instructions: str
    """Extra instructions for every agent, from the Python API."""
    tool_choice: str | dict[str, Any]
    """Which tool the first agent must call, from the Python API."""
    wait: bool
    """Whether every consult waits for its answer. If it is absent, the calling agent chooses."""
    once: bool
    """The owner's speaker function picks one agent, and the discussion ends after that turn."""
    follow: bool
    """The task goes to the agent that spoke last when its discussion starts."""
    summary: bool
    """The task asks for a summary of the room, which the manager's model writes."""
    max_turns: int
    """A lower limit on turns than the team's. Another bot's tasks share one limit."""
    told_of_cap: bool
    """The room has already been told that the shared limit on turns was reached."""
