"""What goes out to a platform: a reply, in parts, under a persona."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from panelist.core.chat.controls import Button
from panelist.core.chat.messages import Room


@dataclass(frozen=True, slots=True)
class Persona:
    """How an agent appears."""

    name: str
    display_name: str
    avatar: str
    """One emoji, a `:shortcode:` or an image URL."""
    picture: str = field(default="", repr=False)
    """A small PNG in Base64, shown in place of `avatar` where the platform can."""


@dataclass(frozen=True, slots=True)
class OutgoingFile:
    """A file that a tool has made for the room."""

    name: str
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Part:
    """As much of a reply as fits in one platform message."""

    text: str
    """The text in the platform's markup. Nothing in it can notify a group."""
    file: str = ""
    """The whole reply as Markdown, to attach when it is too long to post."""
    file_id: str = ""
    """The stored file that this part is. Only the outbox sets this, and gives `Post.file`."""
    markdown: bool = False
    """The text is standard Markdown, not the platform's own markup."""


@dataclass(frozen=True, slots=True)
class Post:
    """One platform message to be made."""

    room: Room
    key: str
    """A unique marker of at most 25 characters. It is the same on every attempt."""
    persona: Persona | None
    """This is None for a notice, which comes from the app."""
    part: Part
    markdown: str = ""
    """The whole reply before rendering. In a preview, it is the reply so far."""
    index: int = 0
    count: int = 1
    """How many parts the reply has."""
    asker: str = ""
    """The id of the person whose task this answers."""
    people: Mapping[str, str] = field(default_factory=dict)
    """The ids, by name, of the people whom this reply may notify."""
    buttons: tuple[Button, ...] = ()
    file: OutgoingFile | None = None
    """If this is set, the post is this file under the persona, and `part` has no text."""
    turn: str = ""
    """The id of the stored turn that this post shows."""
