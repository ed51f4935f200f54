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
    """In the platform's markup, with pings defused."""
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
    """The same on every attempt, unique, opaque, at most 25 characters: a nonce or a marker."""
    persona: Persona | None
    """None for a notice, which comes from the app."""
    part: Part
    markdown: str = ""
    """The whole reply, unrendered; in a preview, the reply so far."""
    index: int = 0
    count: int = 1
    """How many parts the reply has."""
    asker: str = ""
    """The id of the person whose task this answers."""
    people: Mapping[str, str] = field(default_factory=dict)
    """Name to id, of those who may be notified by this reply."""
    buttons: tuple[Button, ...] = ()
    file: OutgoingFile | None = None
    """If this is set, the post is this file under the persona, and `part` has no text."""
    turn: str = ""
    """The id of the stored turn that this post shows."""
