"""Command replies, menus, forms and buttons, described once for every platform.

Every control ends in a command line that the adapter hands to `Inbox.command`.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Button:
    """Runs `command` when pressed. It keeps no other state, so it outlives a restart."""

    label: str
    command: str
    danger: bool = False


@dataclass(frozen=True, slots=True)
class Select:
    """Runs `command` followed by the chosen options, with spaces between."""

    label: str
    command: str
    options: tuple[str, ...]
    chosen: tuple[str, ...]
    multiple: bool = False


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    label: str
    value: str = ""
    required: bool = False
    long: bool = False


@dataclass(frozen=True, slots=True)
class Form:
    """Runs `command` with the fields' values. It has at most five fields, as Discord demands."""

    title: str
    command: str
    fields: tuple[Field, ...]


@dataclass(frozen=True, slots=True)
class CommandReply:
    text: str
    """Markdown. Beside a form or a menu, it says how to do the same by typing."""
    public: bool = False
    failed: bool = False
    menu: tuple[Select, ...] = ()
    buttons: tuple[Button, ...] = ()
    form: Form | None = None
    """Open it if the platform can just now; otherwise show `text` and `buttons`."""


@dataclass(frozen=True, slots=True)
class Usage:
    """How a chat command is called: the source of help, completion and Discord's subcommands."""

    name: str
    """One word, or two for `agent add` and its like."""
    summary: str
    option: str = ""
    """The name of its one free-text argument, if it takes any."""
    hint: str = ""
    required: bool = False


USAGES = (
    Usage("speaker", "Show or set who speaks next in this room", "mode", "MODE"),
    Usage("strategy", "Set how dynamic mode follows hand-overs", "strategy", "sequential|parallel"),
    Usage("priority", "Set the weights for priority mode", "weights", "NAME=NUMBER ..."),
    Usage("agents", "List the team"),
    Usage("status", "Show this room's mode, history and queue"),
    Usage("stop", "Stop the discussion and drop the tasks that wait"),
    Usage("reset", "Start this room's context afresh; nothing is erased"),
    Usage("why", "Explain the last discussion, or why a message got no answer"),
    Usage("summary", "Post the decisions, disagreements and open questions so far"),
    Usage("usage", "Show today's tokens and cost against the budgets"),
    Usage("menu", "Open the control panel"),
    Usage("mute", "Silence agents in this room", "agents", "NAME ...", required=True),
    Usage("unmute", "Let muted agents speak again", "agents", "NAME ...", required=True),
    Usage("only", "Mute every agent but these", "agents", "NAME ...", required=True),
    Usage("instructions", "Show or set this room's standing brief", "text", "TEXT|clear"),
    Usage("agent add", "Make an agent", "name", "NAME"),
    Usage("agent edit", "Change an agent", "name", "NAME", required=True),
    Usage("agent remove", "Remove an agent", "name", "NAME", required=True),
    Usage("budget", "Show or set this channel's daily budget", "dollars", "DOLLARS|default"),
    Usage("approve", "Let a waiting tool call run", "call", "ID", required=True),
    Usage("deny", "Refuse a waiting tool call", "call", "ID", required=True),
    Usage("erase", "Erase this room or a person for good", "what", "room|person ID", required=True),
    Usage("help", "List these commands"),
)
