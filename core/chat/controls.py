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
    """The text is Markdown. Beside a form or a menu, it says how to do the same by typing."""
    public: bool = False
    failed: bool = False
    menu: tuple[Select, ...] = ()
    buttons: tuple[Button, ...] = ()
    form: Form | None = None
    """An adapter opens this if it can at that moment, and otherwise shows `text` and `buttons`."""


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
