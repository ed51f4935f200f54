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
    origin: str
    """What started the task, if it was not a person's message or command: `schedule`, `trigger`,
    `webhook`, or `shortcut` for "Ask the panel"."""
    source: str
    """The name of the schedule or trigger that started the task."""
    request: str
    """What the agents are asked to do. The task's message is then outside text to work on."""
    unposted: bool
    """The task's message is only in the history, so the platform does not know its id."""
    fetch_hosts: list[str]
    """The hosts whose addresses in a trigger's event `web_fetch` may open."""
    expects_preview: bool
    """The message has a link whose preview the platform is likely to add in a moment."""
    team: str
    """The named team that was addressed."""
    mode: str
    """The speaker mode for this task alone."""
    listening: bool
    """Nobody was addressed. A cheap call picks one agent or nobody, and a failure is silent."""
    since: int
    """For a summary: the time at which its period begins."""
    retry: str
    """The id of the turn that this task's only turn replaces."""
    resume: str
    """The id of the cut turn that this task's only turn continues."""
    closes: str
    """The id of the decision whose vote has closed, and which this task counts."""
